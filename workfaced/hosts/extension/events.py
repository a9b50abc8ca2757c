"""The events of a host that stores nothing that we give it.

Its adapter splices the hand-over into every request, so there is always exactly one. The text stays fixed until the
next hand-over, or the prompt cache would never hold.
"""

from typing import Any

import msgspec
from msgspec import Struct, structs

from workfaced.errors import Refusal
from workfaced.handover.brief import Brief, BriefComing, BriefFailed
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.quotes import PLACEHOLDER
from workfaced.hosts import slash, tool
from workfaced.hosts.base import Events
from workfaced.hosts.transcripts import notes_tag
from workfaced.notes.text import printable, utf16_len
from workfaced.protocol import Id, encode, is_id
from workfaced.session import compaction, conversation, view, visits
from workfaced.session.begin import Beginning, begin
from workfaced.session.context import Abilities, Context
from workfaced.session.delivery import Delivery, deliver
from workfaced.session.reminders import Fill, at_turn, for_subagent
from workfaced.session.workface import Workface
from workfaced.store.local.records import TrancheRecord

Effects = dict[str, Any]


class Fixed(TrancheRecord, frozen=True):
    """A session's hand-over, less what it quotes from a conversation."""

    kind = "Fixed"

    text: str = ""
    made_at: float = 0
    # A summary that is later than this has yet to be followed by a hand-over.
    current_to: float = 0
    # It follows the summary; or else the last message up to this time, which its first request sets.
    follows_summary: bool = False
    after: float | None = None
    # What it takes to make the same again with newer notes.
    brief: Brief | None = None
    kept_since: float = 0
    # For the next compaction's hand-over, and for the next prompt.
    next_brief: Brief | None = None
    pending: str = ""


class Event(Struct, tag_field="event", tag=lambda name: name.lower(), rename="camel", kw_only=True):
    session: Id
    cwd: str | None = None
    transcript: str = ""
    # For a subagent, `session` is its parent's.
    is_subagent: bool = False

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        raise NotImplementedError


class Begin(Event, kw_only=True):
    source: Beginning
    previous: str = ""

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        fixed, previous = _fixed(context), host.session_in(self.previous)
        held, context.kept_since = notes_tag(fixed.text.encode()), fixed.kept_since
        if held and fixed.follows_summary:
            delivery = deliver(context, "compaction", fixed.brief, held) if context.attached_quietly() else Delivery()
        else:
            delivery = begin(context, self.source, previous if is_id(previous) else None, held)
        effects = {**_told(delivery), **_status(context)}
        if not (text := delivery.for_agent):
            return effects
        if held and not notes_tag(text.encode()):
            context.remember(structs.replace(fixed, pending=text))
            return effects
        # After a resume, newer notes take the place of the old.
        return effects | _fix(context, text, structs.replace(fixed, after=None) if held else None)


class End(Event, kw_only=True):
    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        visits.leave(context)
        return {}


class Slash(Event, kw_only=True):
    arguments: str
    is_typed: bool = False

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        typist = slash.typist(context.pid)
        context.actor = "owner" if self.is_typed and typist != "agent" else typist
        result = slash.run(context, self.arguments.strip() or "status")
        return {
            "told": [result.text],
            **(_fix(context, result.handover) if result.handover else {}),
            **_status(context),
        }


class Tool(Event, kw_only=True):
    arguments: dict[str, Any]

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        try:
            result = tool.run(context, host.meant(self.arguments), self.is_subagent)
        except Refusal as refusal:
            return {"failure": str(refusal)}
        now = context.attached_quietly()
        is_joining = self.arguments.get("action") != "resume" or (now and now.id != _fixed(context).tranche)
        if context.has_handed_over and is_joining:
            return {"text": result.text, **_fix(context, result.handover)}
        return {"text": "\n\n".join(filter(None, (result.text, result.handover)))}


class Turn(Event, kw_only=True):
    is_prompt: bool = False
    tokens: int | None = None
    limits: dict[str, Any] = {}
    tool: str = ""
    file: Any = None

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        if self.is_subagent:
            return {"text": for_subagent(context) if self.is_prompt else ""}
        threshold = context.settings.compact_threshold or host.threshold(self.limits)
        fill = Fill(self.tokens, threshold) if self.tokens and threshold > 0 else None
        nudges = at_turn(context, lambda: fill, self.is_prompt, [str(self.file)] * (self.tool in ("edit", "write")))
        if pending := (fixed := _fixed(context)).pending:
            context.remember(structs.replace(fixed, pending=""))
        return {"text": "\n\n".join(filter(None, (pending, nudges.for_agent))), **_told(nudges), **_status(context)}


class _Written(Struct):
    text: str = ""
    failure: str = ""

    def as_brief(self, context: Context) -> Brief:
        return BriefFailed(self.failure[:200]) if self.failure else compaction.keep_brief(context, self.text)


class Compacting(Event, kw_only=True):
    """Answered with the summarizer's instructions, a brief to write, or both. After a brief alone, it comes again."""

    instructions: str | None = None
    characters: int = 0
    brief: _Written | None = None

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        plan = compaction.brief_prompt(context, self.characters) if context.host.forks and not self.brief else None
        fork = (
            {"prompt": plan, "timeoutMs": context.settings.brief_timeout_seconds * 1000}
            if isinstance(plan, str)
            else None
        )
        if fork and context.settings.brief_first:
            return {"fork": fork}
        brief = self.brief.as_brief(context) if self.brief else BriefComing() if fork else None
        text = compaction.instructions(context, Workface.attached(context), self.instructions or "", brief)
        return {"fork": fork, "instructions": text}


class Briefed(Event, kw_only=True):
    brief: _Written | None = None

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        context.remember(
            structs.replace(_fixed(context), next_brief=self.brief.as_brief(context) if self.brief else None)
        )
        return {}


class Splice(Event, kw_only=True):
    """A request is about to go out. Times are those of the host's messages."""

    summary: str = ""
    summarized_at: float = 0
    kept_since: float | None = None
    last_at: float = 0
    # When the text that the adapter holds was made.
    held: float = 0

    def answer(self, context: Context, host: "ExtensionEvents") -> Effects:
        fixed, tranche = _fixed(context), context.attached_quietly()
        context.kept_since = kept_since = min(self.kept_since or self.summarized_at, self.summarized_at)
        if self.summarized_at > fixed.current_to:
            delivery = deliver(context, "compaction", brief := fixed.next_brief)
            told = _told(
                delivery,
                compaction.leak_warning(context, self.summary),
                f"Handoff brief {brief.outcome}" if brief else "",
            )
            place = Fixed(current_to=self.summarized_at, follows_summary=True, brief=brief, kept_since=kept_since)
            return {**told, **_fix(context, delivery.for_agent, place), "followsSummary": True}
        if tranche and tranche.id != fixed.tranche:  # it was attached from outside
            delivery, place = deliver(context, "attach"), Fixed(current_to=context.now, after=self.last_at)
            return {**_told(delivery), **_fix(context, delivery.for_agent, place), "after": self.last_at}
        if fixed.after is None and fixed.text:
            context.remember(fixed := structs.replace(fixed, after=self.last_at))
        effects: Effects = {"followsSummary": fixed.follows_summary, "after": fixed.after}
        if self.held != fixed.made_at:
            effects["fixed"] = {"text": _requoted(context, fixed), "madeAt": fixed.made_at}
        return effects


_DECODER = msgspec.json.Decoder(Begin | End | Slash | Tool | Turn | Compacting | Briefed | Splice)


class ExtensionEvents(Events):
    ABILITIES: Abilities

    def threshold(self, limits: dict[str, Any]) -> int:
        """The fill at which the host compacts, from what its adapter says of the model and the settings."""
        raise NotImplementedError

    def meant(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    def session_in(self, previous: str) -> str:
        return previous

    def abilities(self, context: Context) -> Abilities:
        return self.ABILITIES

    def respond(self, context: Context, body: bytes) -> bytes:
        event: Event = _DECODER.decode(body)
        context.session, context.cwd, context.transcript = event.session, event.cwd, event.transcript
        context.host, context.pid = self.ABILITIES, context.envelope.parent
        return encode(event.answer(context, self))


def _fixed(context: Context) -> Fixed:
    return context.services.records.get(Fixed, context.session)


def _fix(context: Context, text: str, place: Fixed | None = None) -> Effects:
    """With no place given, it goes at the end of the next request."""
    tranche, stored = context.attached_quietly(), text.replace(context.quoted, PLACEHOLDER) if context.quoted else text
    place = place or Fixed(current_to=context.now)
    context.remember(structs.replace(place, tranche=tranche.id if tranche else "", text=stored, made_at=context.now))
    return {"fixed": {"text": text, "madeAt": context.now}}


def _requoted(context: Context, fixed: Fixed) -> str:
    """For a host that has been started again."""
    before, is_quoting, _ = fixed.text.rpartition(PLACEHOLDER)
    if not (is_quoting and fixed.follows_summary and (workface := Workface.attached(context))):
        return fixed.text
    room = min(MAX_UNITS - utf16_len(before) - conversation.FRAME_UNITS, context.settings.own_words)
    return before + conversation.own_words(workface, room)


def _told(delivery: Delivery, *more: str) -> Effects:
    return {"told": [printable(line) for line in (*delivery.for_owner, *more) if line]}


def _status(context: Context) -> Effects:
    return {"status": view.status_text(context) if context.settings.status_line else ""}
