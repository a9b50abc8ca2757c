"""What a hand-over takes from transcripts: the owner's own words, and where the last session left off."""

from functools import partial
from itertools import takewhile

from workfaced.handover.gate import SafeText
from workfaced.handover.quotes import Utterance, quoted
from workfaced.handover.templates import render
from workfaced.notes.text import ago
from workfaced.session import visits
from workfaced.session.visits import Visit
from workfaced.session.workface import Workface

# What our own words around a quotation may take.
FRAME_UNITS = 500
_MOST_VISITS = 3


def own_words(workface: Workface, room: int) -> str:
    context = workface.context
    source = Visit("", context.host.name, context.transcript, 0, 0, None) if context.transcript else visits.own(context)
    if room <= 0 or not source or context.host.keeps_own_words:
        return ""
    said = context.hosts.conversation(context, source.host, source.transcript)
    lost = (it for it in said if it.speaker == "owner" and not it.is_kept and it.time < context.kept_since)
    return render("own_words", messages=text) if (text := quoted(lost, workface.curated, room)) else ""


def left_off(workface: Workface, room: int) -> str:
    """It is told once."""
    context = workface.context
    ended = visits.ended(context, workface.tranche.id)
    context.on_delivery += [partial(visits.forget, context, visit) for visit in ended]
    for visit in ended[:_MOST_VISITS]:
        stretch = _after_last_write(workface, visit)
        if any(it.speaker == "tool" for it in stretch) or {"owner", "agent"} <= {it.speaker for it in stretch}:
            reply = next((it for it in stretch if it.speaker == "agent"), None)
            chosen = [it for it in stretch if it.speaker == "owner" or it is reply]
            # What was said to one host's model is not for another's.
            text = quoted(chosen, workface.curated, room) if visit.host == context.host.name and room > 0 else ""
            messages = SafeText(f" Its last messages follow, as history:\n{text}" if text else "")
            return render("left_off", host=visit.host, when=ago(context.now - stretch[0].time), messages=messages)
    return ""


def _after_last_write(workface: Workface, visit: Visit) -> list[Utterance]:
    context, authors = workface.context, workface.history.authors()
    its = (
        version.written_at for version in workface.history.versions() if authors.get(version.number) == visit.session
    )
    start = max(visit.since, next(its, 0))
    said = context.hosts.conversation(context, visit.host, visit.transcript)
    return [it for it in takewhile(lambda it: it.time > start, said) if it.time < visit.end]
