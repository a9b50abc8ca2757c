"""Claude Code's conversation reader."""

import os
import re
from collections.abc import Iterator

from msgspec import structs

from workfaced.conversation.message import OWN_WORDS, Message, Reading
from workfaced.gather.gatherer import Gatherer
from workfaced.handover.quotes import SHORT_ANSWER_LENGTH
from workfaced.hosts.claude_code.branch import leaf_after_rewind, read_link
from workfaced.hosts.claude_code.bulk import without_bulk
from workfaced.hosts.claude_code.rows import messages_in
from workfaced.hosts.transcripts.budget import Budget
from workfaced.hosts.transcripts.calls import with_saved_output
from workfaced.hosts.transcripts.lines import Line, LineFile
from workfaced.hosts.transcripts.tree import Cut, Link, Tree
from workfaced.store.local.records import Record

_SAVED_OUTPUTS = "tool-results"
_SAVED_TO = re.compile(rf"saved to:? .*/([\w-]+)/{_SAVED_OUTPUTS}/([\w-]+\.\w+)")
# A row names the file within this much of its start. A pattern finds that sooner than `in` does.
_SAVED_TO_BYTES = 4000
_NAMES_SAVED_OUTPUT = re.compile(f"/{_SAVED_OUTPUTS}/".encode())

# A row's offset and length.
Place = tuple[int, int]


class Shortcut(Record, frozen=True):
    """From one row back to the start, where the owner's rows are. It holds none of their text."""

    kind = "Shortcut"

    uuid: str = ""
    place: Place = (0, 0)
    earlier: tuple[Place, ...] = ()


def read(gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
    with LineFile(reading.transcript, Budget(gatherer.services.timeouts, reading.seconds), without_bulk) as file:
        tree = Tree(file, read_link)
        leaf = None if reading.tip is None else leaf_after_rewind(tree, reading.tip)
        if reading.is_compacting and reading.kinds == OWN_WORDS:
            yield from _owners_at_compaction(gatherer, reading, file, tree.branch(leaf))
            return
        is_kept = True
        for row in tree.branch(leaf):
            if isinstance(row, Cut):
                yield Message("cut", "", row.time)
                continue
            link, line = row
            if not (line.is_wanted_by(reading) or _NAMES_SAVED_OUTPUT.search(line.data, 0, _SAVED_TO_BYTES)):
                continue
            for message in _messages(link, line):
                is_kept &= message.kind != "summary"
                if message.kind == "result":
                    message = with_saved_output(message, _saved_output(message, reading.transcript))
                elif message.kind == "owner":
                    message = structs.replace(message, is_kept=is_kept)
                yield file.with_whole_text(message, line)


def _messages(link: Link, line: Line) -> list[Message]:
    return [] if link.copy_of else messages_in(link, line.data)


def _saved_output(result: Message, transcript: str) -> str | None:
    """Return the file that a result names. Its text is anyone's, so that must be among the project's saved outputs."""
    named = _SAVED_TO.search(result.text[:2000])
    return os.path.join(os.path.dirname(transcript), named[1], _SAVED_OUTPUTS, named[2]) if named else None


def _owners_at_compaction(
    gatherer: Gatherer, reading: Reading, file: LineFile, branch: Iterator[tuple[Link, Line] | Cut]
) -> Iterator[Message]:
    """Yield the owner's messages, and what each short one answers. We note where they are, for the next time."""
    session = gatherer.caller.session if reading.transcript == gatherer.caller.transcript else None
    known = gatherer.services.records.get(Shortcut, session)
    last_reply: tuple[str, Place] | None = None
    places: list[Place] = []
    is_after_short_answer = False
    for link, line in _with_shortcut(file, branch, known):
        messages = _messages(link, line)
        place = (line.offset, line.length)
        if not last_reply and any(message.kind in ("agent", "call") for message in messages):
            last_reply = (link.id, place)
        wanted = [it for it in messages if it.kind == "owner" or (it.kind == "agent" and is_after_short_answer)]
        if wanted:
            is_after_short_answer = wanted[-1].kind == "owner" and len(wanted[-1].text.strip()) <= SHORT_ANSWER_LENGTH
        # The host keeps its last reply across a compaction, and what has followed it.
        yield from (structs.replace(message, is_kept=not last_reply) for message in wanted)
        if wanted and last_reply and place != last_reply[1]:
            places.append(place)
    if session and last_reply and Shortcut(*last_reply, tuple(places)) != known:
        gatherer.upkeep.append(Shortcut(*last_reply, tuple(places)).saved_as(session))


def _with_shortcut(
    file: LineFile, branch: Iterator[tuple[Link, Line] | Cut], shortcut: Shortcut
) -> Iterator[tuple[Link, Line]]:
    for row in branch:
        if isinstance(row, Cut):
            continue
        yield row
        link, line = row
        # If the file has been rewritten or the conversation rewound, we never come here.
        if (link.id, (line.offset, line.length)) == (shortcut.uuid, shortcut.place):
            break
    else:
        return
    for place in shortcut.earlier:
        line = file.line_at(*place)
        earlier = read_link(line.data)
        if isinstance(earlier, Link):
            yield earlier, line
