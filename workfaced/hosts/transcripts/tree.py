"""Follows the live branch of a transcript in which each row names its parent, and nothing is ever deleted."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from workfaced.hosts.transcripts.lines import Line, LineFile

# As a parent, or as the leaf to start from: there is nothing before this.
START = "start"
# As a parent: the row does not name one, and yet is not the first. It follows whichever row stands before it.
PREVIOUS = "previous"

_PARENT = re.compile(rb'"parent(?:Uuid|Id)": ?"([\w-]+)"')


class Link(Struct, frozen=True, gc=False):
    """What a host's reader says of a row, for its place in the tree."""

    id: str
    parent: str
    time: float
    # Whether this row can be off the branch only because the owner went back. Results of parallel calls can be too.
    marks_a_cut: bool
    # The row that this one repeats. The next copy may name that as its parent.
    copy_of: str = ""


class Leaf(Struct, frozen=True):
    """A row that only says where the branch ends. With no id, it withdraws any earlier such row."""

    id: str | None
    # Whether that is the first row to have been taken back, and not the last to stay.
    is_taken_back: bool = False


class Cut(Struct, frozen=True):
    time: float


# It returns None for a row that is no part of the tree, and raises ValueError for one that it cannot read.
ReadLink = Callable[[bytes], Link | Leaf | None]


class Tree:
    def __init__(self, file: LineFile, read_link: ReadLink) -> None:
        self._file = file
        self._read_link = read_link

    def branch(self, leaf: str | None = None) -> Iterator[tuple[Link, Line] | Cut]:
        """Yield the rows of the live branch, the newest first, and a Cut wherever rows were taken back."""
        wanted = leaf or PREVIOUS
        is_end_known = leaf is not None
        follows_a_copy = False
        first_taken_back = None
        off_chain = _OffChain(is_cut=is_end_known)
        # The parent that the last unreadable row named.
        parent_of_unreadable = PREVIOUS
        for line in self._file.backwards():
            try:
                link = self._read_link(line.data)
            except ValueError:
                named = _PARENT.search(line.data)
                parent_of_unreadable = named[1].decode() if named else PREVIOUS
                continue
            if not isinstance(link, Link):
                if link and not is_end_known:
                    wanted = link.id or PREVIOUS
                    first_taken_back = link.id if link.is_taken_back else None
                    is_end_known = True
                    off_chain = _OffChain(is_cut=link.id is not None)
                continue

            is_wanted = wanted in (PREVIOUS, link.id) or (follows_a_copy and wanted == link.copy_of)
            if not is_wanted and off_chain.is_empty and wanted != START and not self._has(wanted, before=line.offset):
                # The parent is lost, which must not cost all that came before it.
                is_sound = parent_of_unreadable == link.id or self._has(parent_of_unreadable, before=line.offset)
                wanted = parent_of_unreadable if is_sound else PREVIOUS
                is_wanted = wanted in (PREVIOUS, link.id)
            if link.id == first_taken_back:
                wanted = link.parent
                is_wanted = False
            if not is_wanted:
                cut = off_chain.add(link, line)
                if cut:
                    yield cut
                if cut and wanted == START:
                    return
                continue

            for sibling, offset, length in off_chain.siblings:
                yield sibling, self._file.line_at(offset, length)
            yield link, line
            wanted = link.parent
            is_end_known = True
            follows_a_copy = bool(link.copy_of)
            parent_of_unreadable = PREVIOUS
            if not off_chain.is_empty or off_chain.is_cut:
                off_chain = _OffChain()

    def _has(self, row_id: str, before: int) -> bool:
        if row_id == PREVIOUS:
            return False
        quoted = f'"{row_id}"'.encode()
        for line in self._file.backwards(before):
            try:
                link = self._read_link(line.data) if quoted in line.data else None
            except ValueError:
                continue
            if isinstance(link, Link) and link.id == row_id:
                return True
        return False


class _OffChain:
    """The rows between a row and its parent. Unless they were taken back, they ran beside it and are live."""

    def __init__(self, is_cut: bool = False) -> None:
        self.is_cut = is_cut
        self.is_empty = True
        # Each with its offset and length.
        self.siblings: list[tuple[Link, int, int]] = []
        self._newest_time = 0.0
        self._is_reported = False

    def add(self, link: Link, line: Line) -> Cut | None:
        """Take the next row. Return a Cut the first time that one shows."""
        self.is_empty = False
        self.is_cut |= link.marks_a_cut
        self._newest_time = max(self._newest_time, link.time)
        if not self.is_cut:
            self.siblings.append((link, line.offset, line.length))
            return None
        self.siblings.clear()
        if self._is_reported:
            return None
        self._is_reported = True
        return Cut(self._newest_time)
