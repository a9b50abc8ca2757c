"""The steps of a compaction other than the hand-over itself."""

import re

from workfaced.handover import brief as briefs
from workfaced.handover import summarizer
from workfaced.handover.brief import Brief, BriefComing, BriefKept, BriefSkipped
from workfaced.handover.compose import MAX_UNITS
from workfaced.handover.fit import fit
from workfaced.handover.templates import render
from workfaced.notes.text import utf16_len
from workfaced.session.context import Context
from workfaced.session.delivery import prepare
from workfaced.session.workface import Workface
from workfaced.store.gate import for_the_record
from workfaced.store.local.redacted import EVERY_TRANCHE, Redacted

_SUMMARY = re.compile(r"<summary>(.*)</summary>", re.DOTALL)


def wants_brief(context: Context) -> bool:
    wanted = context.settings.brief
    return wanted == "always" or (wanted == "attached" and context.attached_quietly() is not None)


def brief_prompt(context: Context, conversation_characters: int) -> str | BriefSkipped | None:
    """What to ask the fork, why not to, or None where the settings want no brief."""
    workface = Workface.attached(context)
    if not wants_brief(context):
        return None
    if conversation_characters < briefs.MIN_CONVERSATION_CHARACTERS:
        return BriefSkipped("short conversation")
    if not workface:
        return briefs.prompt(context.settings.brief_prompt, "", "")
    notes = fit(workface.curated, MAX_UNITS - 2 * briefs.MAX_UNITS).text
    return briefs.prompt(context.settings.brief_prompt, notes, summarizer.leave_out(workface.curated))


def keep_brief(context: Context, answer: str) -> Brief:
    workface = Workface.attached(context)
    answer = Redacted(context.services.database, workface.tranche.id if workface else EVERY_TRANCHE).text(answer)
    return briefs.keep(for_the_record(answer), workface.curated if workface else None)


def instructions(
    context: Context,
    workface: Workface | None,
    owners_text: str = "",
    brief: Brief | None = None,
    room: int | None = None,
) -> str:
    """What the summarizer is told: in full if that fits in `room` units, and otherwise in outline."""
    room = context.host.summarizer_units if room is None else room
    details = _details(context, brief)
    if not workface:
        return summarizer.instructions(owners_text, brief, details)
    leave_out = "" if context.is_agent else summarizer.leave_out(workface.curated)
    whole = summarizer.whole(prepare(workface, "compaction", brief).text)
    text = summarizer.instructions(owners_text, brief, whole, details, leave_out)
    if room is None or utf16_len(text) <= room:
        return text
    shorter = (summarizer.outline(workface.curated), details, leave_out)
    text = summarizer.instructions(owners_text, brief, *shorter)
    is_too_long = utf16_len(text) > (context.host.summarizer_units or utf16_len(text))
    return summarizer.instructions(owners_text, None, *shorter) if is_too_long else text


def instructions_quoting_nothing(context: Context, workface: Workface | None, brief: Brief | None) -> str:
    """For where the instructions themselves will enter the new context."""
    coming = BriefComing() if isinstance(brief, BriefKept) else brief
    return summarizer.instructions("", coming, summarizer.outline(None) if workface else "", _details(context, brief))


def leak_warning(context: Context, summary: str) -> str:
    """It names lines by number only, since a host may show it to the model as well."""
    workface = Workface.attached(context)
    kept = found[1] if (found := _SUMMARY.search(summary)) else summary
    echoed = sorted(i for i in workface.curated.echoed_in(kept).values() if i is not None) if workface else []
    if not workface or not echoed:
        return ""
    numbers = ", ".join(str(index + 1) for index in echoed[:20])
    return f"The summary repeats what you omitted ({workface.tranche.name}, line {numbers}), so the agent still has it."


def _details(context: Context, brief: Brief | None) -> str:
    if isinstance(brief, BriefKept | BriefComing):
        return ""
    return render("summarizer_details") if not context.host.forks and wants_brief(context) else ""
