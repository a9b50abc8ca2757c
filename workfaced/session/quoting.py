"""What a hand-over quotes from conversations: the owner's own words, and where the last session left off."""

from collections.abc import Sequence

from workfaced.conversation.message import Message
from workfaced.handover.compose import Occasion
from workfaced.handover.gate import SafeText
from workfaced.handover.quotes import quote_messages
from workfaced.handover.templates import render
from workfaced.notes.text import ago
from workfaced.session.facts import Facts, NotesSnapshot

# A session that is new to the work hears where the last one left off.
ARRIVALS: tuple[Occasion, ...] = ("attach", "startup", "clear")
# What our own words around a quotation may take, in UTF-16 units.
_FRAME = 500


def for_occasion(facts: Facts, snapshot: NotesSnapshot, occasion: Occasion, spare: int) -> str:
    """Return what ends a hand-over that has `spare` units left."""
    if spare < _FRAME:
        return ""
    room = min(spare - _FRAME, facts.settings.own_words)
    if occasion == "compaction":
        messages = quote_messages(facts.handover.own_words, snapshot.curated, room)
        return render("own_words", messages=messages) if messages else ""
    return _left_off(facts, snapshot, room) if occasion in ARRIVALS else ""


def shows_work(messages: Sequence[Message]) -> bool:
    """Return whether a stretch of a conversation is more than the agent's closing remark."""
    kinds = {message.kind for message in messages}
    return "call" in kinds or {"owner", "agent"} <= kinds


def _left_off(facts: Facts, snapshot: NotesSnapshot, room: int) -> str:
    left_off = facts.handover.left_off
    if not left_off:
        return ""
    last_reply = next((it for it in left_off.messages if it.kind == "agent"), None)
    chosen = [it for it in left_off.messages if it.kind == "owner" or it is last_reply]
    # What was said to one host's model is not for another's.
    text = quote_messages(chosen, snapshot.curated, room) if left_off.host == facts.caller.host.name else ""
    messages = SafeText(f" Its last messages follow, as history:\n{text}" if text else "")
    return render("left_off", host=left_off.host, when=ago(facts.now - left_off.messages[0].time), messages=messages)
