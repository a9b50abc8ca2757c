"""What a hand-over quotes from conversations: what was done since the live state, and what was last said."""

from collections.abc import Sequence

from msgspec import Struct, structs

from workfaced.conversation.activity import activity
from workfaced.conversation.message import Message, Said
from workfaced.conversation.recap import Recap
from workfaced.data.session_state import QuoteRecipe, QuoteTerms
from workfaced.gate import Gate
from workfaced.handover.compose import Occasion
from workfaced.handover.quotes import owners_words, quote_messages, with_questions
from workfaced.handover.templates import render
from workfaced.handover.working_set import quote_activity, quote_working_set
from workfaced.notes.text import ago, utf16_len
from workfaced.safe_text import SafeText
from workfaced.session.facts import Facts, LeftOff
from workfaced.session.outcome import NOTHING, Outcome, tell_owner
from workfaced.settings import Settings

# A session that is new to the work hears where the last one left off.
ARRIVALS: tuple[Occasion, ...] = ("attach", "startup", "clear")
HOW_TO_ALLOW = 'To allow that, set `conversations = "all"` in config.toml.'
# What our own words around a quotation may take, in UTF-16 units.
_FRAME = 500
_ACTIVITY_UNITS = 1000
_NEWER = " The last is newer than the live state, and overrides that too."


def may_read(settings: Settings, reader_host: str, host: str) -> bool:
    """Return whether an agent may be given text from another session, which ran in `host`."""
    return settings.conversations == "all" or (settings.conversations == "host" and host == reader_host)


class Quotes(Struct, frozen=True):
    activity: str = ""
    working_set: str = ""
    messages: str = ""


class Quoter(Struct, frozen=True):
    """Words what a hand-over quotes. The same terms, gate and sources give the same bytes."""

    terms: QuoteTerms
    gate: Gate
    recap: Recap
    left_off: LeftOff | None

    def activity(self) -> str:
        """Say what this session, or else the last one, has done that the notes may lack."""
        terms = self.terms
        room = min(terms.work_room, _ACTIVITY_UNITS)
        if self.left_off:
            about = {"host": self.left_off.span.host, "when": ago(terms.now - self.left_off.time)}
            room -= utf16_len(render("left_off", activity="\n", **about))
            quoted = quote_activity(self.left_off.activity, self.gate, terms.cwd, room)
            return render("left_off", activity=SafeText(f"\n{quoted}" if quoted else ""), **about)
        if terms.live_state_at is None or terms.is_earlier_session:
            return ""
        done = activity(self.recap, terms.live_state_at, terms.notes_path)
        quoted = quote_activity(done, self.gate, terms.cwd, room - utf16_len(render("activity", activity="")))
        return render("activity", activity=quoted) if quoted else ""

    def with_spare(self, spare: int) -> "Quoter":
        return structs.replace(self, terms=structs.replace(self.terms, spare=spare))

    def quotes(self, done: str) -> Quotes:
        """Add the messages and the working set to what `activity` has returned."""
        terms = self.terms
        said = self._messages()
        paths = SafeText(f", from {self.gate.clean(terms.cwd).on_one_line()}" if terms.cwd else "")
        whose = "that" if terms.is_earlier_session else "this"
        room = min(terms.work_room - utf16_len(done), terms.spare - utf16_len(said) - 4)
        room -= utf16_len(render("working_set", whose=whose, paths=paths, items=""))
        quoted = quote_working_set(self.recap, self.gate, terms.cwd, room, said=done)
        return Quotes(done, render("working_set", whose=whose, paths=paths, items=quoted) if quoted else "", said)

    def _messages(self) -> str:
        """Quote the owner's own words, or else the end of the last session."""
        room = min(self.terms.spare - _FRAME, self.terms.message_room)
        if room <= 0:
            return ""
        if self.left_off:
            quoted = quote_messages(_closing_exchange(self.left_off), self.gate, room)
            return render("left_off_messages", messages=quoted) if quoted else ""
        if self.terms.is_earlier_session:
            words = owners_words([structs.replace(it, is_kept=False) for it in self.recap.exchanges])
            reply = [it for it in [self.recap.last_reply] if it]
            quoted = quote_messages(sorted((*reply, *words), key=lambda it: -it.time), self.gate, room)
            return render("earlier_words", messages=quoted) if quoted else ""
        words = owners_words(self.recap.exchanges)
        quoted = quote_messages(words, self.gate, room)
        is_newer = words and self.terms.live_state_at is not None and words[0].time > self.terms.live_state_at
        return render("own_words", messages=quoted, newer=_NEWER if is_newer else "") if quoted else ""


def quoter_for(facts: Facts) -> Quoter:
    settings = facts.settings
    snapshot = facts.snapshot
    left_off = facts.handover.left_off
    message_room = settings.own_words if not left_off or _may_quote(facts, left_off) else 0
    terms = QuoteTerms(
        now=facts.now,
        cwd=facts.handover.cwd,
        work_room=settings.working_set if message_room and settings.conversations != "none" else 0,
        message_room=message_room,
        live_state_at=facts.live_state_at,
        notes_path=snapshot.tranche.path if snapshot else "",
        is_earlier_session=facts.handover.is_earlier_session,
    )
    return Quoter(terms, facts.gate, facts.handover.recap, left_off)


def recipe_for(facts: Facts, spare: int) -> QuoteRecipe:
    about = facts.handover
    return QuoteRecipe(
        terms=quoter_for(facts).with_spare(spare).terms,
        span=about.left_off.span if about.left_off else about.span,
        omitted_lines=facts.gate.omitted_lines,
        gone_files=about.gone_files,
    )


def tell_of_withheld(facts: Facts) -> Outcome:
    left_off = facts.handover.withheld
    settings = facts.settings
    if not (left_off and settings.own_words and settings.conversations == "host"):
        return NOTHING
    return tell_owner(
        f"The last session ran in {left_off.span.host}, so this agent is not shown its messages. {HOW_TO_ALLOW}"
    )


def shows_work(said: Sequence[Message]) -> bool:
    """Return whether a stretch of a conversation is more than the agent's closing remark."""
    kinds = {message.kind for message in said}
    return "call" in kinds or {"owner", "agent"} <= kinds


def _may_quote(facts: Facts, left_off: LeftOff) -> bool:
    return bool(facts.settings.own_words) and may_read(facts.settings, facts.caller.host.name, left_off.span.host)


def _closing_exchange(left_off: LeftOff) -> list[Said]:
    """Return the owner's messages with what the short ones answer, and the agent's last reply."""
    said: list[Said] = [structs.replace(it, is_kept=False) for it in left_off.messages]
    chosen = list(with_questions(said))
    last_reply = next((it for it in said if it.kind == "agent"), None)
    if not last_reply:
        return chosen
    later = sum(it.kind == "owner" for it in said[: said.index(last_reply)])
    is_quoted = len(chosen) > later and chosen[later].kind == "question"
    return [*chosen[:later], last_reply, *chosen[later + is_quoted :]]
