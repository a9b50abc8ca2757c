"""What a hand-over quotes from conversations: what was done since the live state, and what was last said."""

from collections.abc import Sequence

from msgspec import structs

from workfaced.conversation.message import Message
from workfaced.handover.compose import Occasion
from workfaced.handover.gate import SafeText
from workfaced.handover.quotes import quote_messages, with_questions
from workfaced.handover.templates import render
from workfaced.notes.text import ago, utf16_len
from workfaced.session.facts import Facts, LeftOff, NotesSnapshot
from workfaced.session.outcome import NOTHING, Outcome, tell_owner
from workfaced.session.unrecorded import quote_activity
from workfaced.settings import Settings

# A session that is new to the work hears where the last one left off.
ARRIVALS: tuple[Occasion, ...] = ("attach", "startup", "clear")
HOW_TO_ALLOW = 'To allow that, set `conversations = "all"` in config.toml.'
# What our own words around a quotation may take, in UTF-16 units.
_FRAME = 500
_NEWER = " The last is newer than the live state, and overrides that too."


def may_read(settings: Settings, reader_host: str, host: str) -> bool:
    """Return whether an agent may be given text from another of the tranche's sessions, which ran in `host`."""
    return settings.conversations == "all" or (settings.conversations == "host" and host == reader_host)


def activity(facts: Facts, snapshot: NotesSnapshot, room: int) -> str:
    """Say what this session, or else the last one, has done that the notes may lack."""
    cwd = facts.handover.cwd
    left_off = facts.handover.left_off
    if not left_off:
        room -= utf16_len(render("activity", activity=""))
        quoted = quote_activity(facts.handover.activity, snapshot.curated, cwd, room)
        return render("activity", activity=quoted) if quoted else ""

    when = ago(facts.now - left_off.time)
    room -= utf16_len(render("left_off", host=left_off.host, when=when, activity="\n"))
    quoted = quote_activity(left_off.activity, snapshot.curated, cwd, room) if _may_quote(facts, left_off) else ""
    return render("left_off", host=left_off.host, when=when, activity=SafeText(f"\n{quoted}" if quoted else ""))


def messages(facts: Facts, snapshot: NotesSnapshot, spare: int) -> str:
    """Quote the owner's own words, or else the end of the last session, in a hand-over that has `spare` units left."""
    if spare < _FRAME:
        return ""
    room = min(spare - _FRAME, facts.settings.own_words)
    left_off = facts.handover.left_off
    if not left_off:
        quoted = quote_messages(facts.handover.own_words, snapshot.curated, room)
        is_newer = any(message.time > snapshot.live_state_at for message in facts.handover.own_words[:1])
        return render("own_words", messages=quoted, newer=_NEWER if is_newer else "") if quoted else ""
    quoted = quote_messages(_closing_exchange(left_off), snapshot.curated, room) if _may_quote(facts, left_off) else ""
    return render("left_off_messages", messages=quoted) if quoted else ""


def tell_of_withheld(facts: Facts) -> Outcome:
    left_off = facts.handover.left_off
    settings = facts.settings
    if not (left_off and settings.own_words and settings.conversations == "host") or _may_quote(facts, left_off):
        return NOTHING
    return tell_owner(
        f"The last session ran in {left_off.host}, so this agent is not shown its messages. {HOW_TO_ALLOW}"
    )


def shows_work(said: Sequence[Message]) -> bool:
    """Return whether a stretch of a conversation is more than the agent's closing remark."""
    kinds = {message.kind for message in said}
    return "call" in kinds or {"owner", "agent"} <= kinds


def _may_quote(facts: Facts, left_off: LeftOff) -> bool:
    return bool(facts.settings.own_words) and may_read(facts.settings, facts.caller.host.name, left_off.host)


def _closing_exchange(left_off: LeftOff) -> list[Message]:
    """Return the owner's messages with what the short ones answer, and the agent's last reply."""
    said = [structs.replace(it, is_kept=False) for it in left_off.messages]
    chosen = list(with_questions(said))
    last_reply = next((it for it in said if it.kind == "agent"), None)
    if not last_reply:
        return chosen
    later = sum(it.kind == "owner" for it in said[: said.index(last_reply)])
    is_quoted = len(chosen) > later and chosen[later].kind == "question"
    return [*chosen[:later], last_reply, *chosen[later + is_quoted :]]
