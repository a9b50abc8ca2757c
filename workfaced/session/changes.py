"""Works out who changed which lines over a run of versions, as one session should hear it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from workfaced.data.session_state import UpdateCursor
from workfaced.gate import gate_of
from workfaced.handover.templates import quote
from workfaced.notes import edits, live_states
from workfaced.notes.curated import Curated
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LOG, OWNER
from workfaced.notes.redacted_lines import earlier_forms
from workfaced.notes.secrets import masked
from workfaced.notes.text import counted, fold
from workfaced.session.caller import BY_OWNER, BY_SCRIPT, describe_author
from workfaced.session.facts import Version


class _Line(NamedTuple):
    section: str
    folded: str


class _CountedVersion(NamedTuple):
    author: str | None
    # How often each line stands in the version. A Counter keeps their order.
    lines: Counter[_Line]


class Changes:
    """It leaves out the session's own changes, omitted lines, and the owner's notes, which are told separately."""

    def __init__(
        self,
        versions: Sequence[Version],
        current: Curated,
        cursor: UpdateCursor,
        session: str | None,
        names: Mapping[str, str],
    ) -> None:
        self._names = names
        self._current = current
        self._session = session
        # Each line as it was typed.
        self._texts: dict[_Line, str] = {}
        notes = (*cursor.owner_notes, *cursor.unverified_notes, *current.owner_notes, *current.choices.unverified_notes)
        self._owner_lines = {fold(masked(note)) for note in notes} | {
            current.notes.folded[it] for it in current.note_lines
        }
        self._hidden_lines = {
            fold(masked_lines(it.curated.notes)[index]) for it in versions for index in it.curated.omitted
        }
        # A redaction on another machine may reach the notes before its sign does.
        earlier = (line for it in versions for line in masked_lines(it.curated.notes))
        self._hidden_lines |= {form.line for form in earlier_forms(earlier, masked_lines(current.notes))}
        self._versions = [_CountedVersion(version.author, self._count_lines(version.curated)) for version in versions]
        self.by_author = self._net_changes()

    def describe(self, most_log_lines: int) -> list[str]:
        """Say what has changed. Of each session's log lines, only that many of the last are given in full."""
        described = (self._describe(author, change, most_log_lines) for author, change in self.by_author.items())
        return [text for texts in described for text in texts]

    def reordered_sections(self) -> set[str]:
        """Return the keys of the sections in which someone else has made lines change places."""
        keys = set()
        for before, after in pairwise(self._versions):
            if after.author == self._session:
                continue
            old_order = sorted((line for line in before.lines if line in after.lines), key=lambda it: it.section)
            new_order = sorted((line for line in after.lines if line in before.lines), key=lambda it: it.section)
            keys |= {old.section for old, new in zip(old_order, new_order, strict=True) if old != new}
        return keys - {LOG}

    def _count_lines(self, curated: Curated) -> Counter[_Line]:
        notes = curated.notes
        texts = masked_lines(notes)
        skipped = {*curated.omitted, *edits.pointers(notes)}
        counts = Counter[_Line]()
        for part in notes.parts:
            for index in part.body if part.level else part.lines:
                line = _Line(part.key, fold(texts[index]))
                is_owners = line.section == OWNER and line.folded in self._owner_lines
                if line.folded and index not in skipped and line.folded not in self._hidden_lines and not is_owners:
                    counts[line] += 1
                    self._texts[line] = texts[index]
        return counts

    def _net_changes(self) -> dict[str | None, dict[_Line, int]]:
        """Return how many of each line each other author has added or removed, less what was changed back since."""
        changes = defaultdict[str | None, Counter[_Line]](Counter)
        known = self._versions[0].lines.copy()  # the lines that this session has had before it
        for before, after in pairwise(self._versions):
            if after.author == self._session:
                known |= after.lines
            else:
                changes[after.author].update(after.lines)
                changes[after.author].subtract(before.lines)
        present = self._versions[-1].lines

        def still_stands(line: _Line, count: int) -> bool:
            if count > 0:
                return line in present
            return count < 0 and known[line] > present[line]

        return {
            author: {line: count for line, count in _less_retitled(change).items() if still_stands(line, count)}
            for author, change in changes.items()
        }

    def _describe(self, author: str | None, change: dict[_Line, int], most_log_lines: int) -> Iterator[str]:
        who = gate_of(self._current).clean(describe_author(author, self._session, self._names))
        is_a_session = author not in (None, BY_OWNER, BY_SCRIPT)
        titles = {part.key: part.name for part in self._current.notes.parts}
        removed_first = sorted(change, key=lambda line: (line.section, change[line] > 0))
        rows = []
        left_out = 0
        for section, grouped in groupby(removed_first, key=lambda line: line.section):
            lines = list(grouped)
            # What a session removes from the log, it has archived.
            if section == LOG and is_a_session:
                lines = [line for line in lines if change[line] > 0]
                left_out = max(len(lines) - most_log_lines, 0)
                lines = lines[:most_log_lines] if self._current.notes.runs_newest_first else lines[left_out:]
            if lines:
                rows.append(f"@@ {titles.get(section, section)}")
            rows += (f"{'+' if change[line] > 0 else '-'} {self._texts[line]}" for line in lines)
        if rows:
            yield f"Changed by {who} (- removed, + added):"
            yield quote("diff", gate_of(self._current).clean("\n".join(rows)))
        if left_out:
            yield f"{counted(left_out, 'log line')} added by {who} did not fit here."


def _less_retitled(change: Counter[_Line]) -> Counter[_Line]:
    """Leave out the lines of a live state that has only been given its branch's name."""
    kept = change.copy()
    for line, count in change.items():
        plain = _Line(live_states.PLAIN, line.folded)
        if line.section.startswith(f"{live_states.PLAIN}: ") and count * kept[plain] < 0:
            kept[plain] += count
            del kept[line]
    return kept
