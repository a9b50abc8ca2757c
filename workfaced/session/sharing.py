"""What a session is told of the others that work on its tranche."""

from workfaced.handover.templates import render
from workfaced.notes import live_states
from workfaced.session.facts import Facts, NotesSnapshot, OtherSession

_MOST_NAMED = 6


def about_others(facts: Facts, snapshot: NotesSnapshot) -> tuple[str, ...]:
    """Say who else is at work, which live state is the session's own, and which have nobody any more."""
    others = facts.others or ()
    here = facts.here
    lines = []
    if others:
        named = [_describe(it) for it in others[:_MOST_NAMED]]
        more = f"; and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        lines.append(render("others", sessions=snapshot.gate.clean("; ".join(named)).on_one_line() + more))
    if not here:
        return tuple(lines)
    own = live_states.label_for(here.worktree, here.branch)
    set_verb = facts.caller.host.format_verb("set")
    if any(it.worktree not in ("", here.worktree) for it in others):
        lines.append(render("own_live_state", set=set_verb, title=snapshot.gate.clean(live_states.title_for(own))))
    in_use = {own, *(live_states.label_for(it.worktree, it.branch) for it in others)}
    for label, section in live_states.by_label(snapshot.notes).items():
        if label not in in_use and section.start not in snapshot.curated.omitted:
            lines.append(
                render("fold_live_state", set=set_verb, title=snapshot.gate.clean(live_states.title_for(label)))
            )
    return tuple(lines)


def _describe(other: OtherSession) -> str:
    where = f" in {other.worktree}" if other.worktree else ""
    branch = f" on {other.branch}" if other.branch else ""
    return f"session {other.name} ({other.host}){where}{branch}"
