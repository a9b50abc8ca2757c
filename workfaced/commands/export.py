"""`export`: the notes for someone who does not use workface."""

import os
import re

from workfaced.commands.call import Call, TrancheName
from workfaced.commands.verb import Result, verb
from workfaced.gather import work_done, world
from workfaced.handover.placeholders import blanked
from workfaced.notes import edits
from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.mark import DEFUSED, OWNER_MARK
from workfaced.notes.text import fold, printable
from workfaced.notes.tranche import Location
from workfaced.session.facts import NotesSnapshot

_MOST_COMMITS = 200
_PATH_START = r"(?:file://|(?<![\w/.~-]))"
# What the skeleton put there.
_TITLES_END = re.compile(r"^(# .*) — workface\s*$")
_BARE_LABEL = re.compile(r"\W*(\w+:)?\s*")
_FIRST_ENTRY = re.compile(r"[-*+] [\d :-]+ — tranche started\s*")


@verb("export", "Finish", "anyone", is_verbatim=True, is_slow=True, example="orders > notes.md")
def export(call: Call, tranche: TrancheName = None) -> Result:
    """Print the notes and the work's commits as clean Markdown, without omitted lines or credentials."""
    snapshot = call.snapshot()
    observation = world.observe_notes(call.gatherer, snapshot)
    own = observation.own_checkout
    places = {it.path: Location(it.path, it.repo, head.branch) for it, head in observation.heads.items()}
    written_from = {it.worktree: it for it in snapshot.repos.own.locations if it.is_own and it.branch}
    places |= written_from
    main_repo = own.repo if own else next((it.repo for it in places.values()), "")
    text = _clean_notes(snapshot.curated)
    for machine in snapshot.repos.others:
        theirs = {it.worktree: it for it in machine.locations}
        text = _with_relative_paths(text, theirs, machine.current.repo if machine.current else "", machine.home)
    text = _with_relative_paths(text, places, main_repo, call.gatherer.request.home)
    for home in {call.gatherer.request.home, *(machine.home for machine in snapshot.repos.others)} - {"", "/"}:
        text = _with_path_replaced(text, home, "~")
    return Result("\n\n".join(filter(None, (text, _commits(call, snapshot, places, main_repo)))))


def _with_relative_paths(text: str, places: dict[str, Location], main_repo: str, home: str) -> str:
    """Make paths relative to their repo. Those of a second repo keep its name."""
    for worktree in sorted(places, key=len, reverse=True):
        repo = places[worktree].repo
        name = os.path.basename(repo)
        forms = [worktree, f"~{worktree.removeprefix(home)}"] if worktree.startswith(f"{home}/") else [worktree]
        for form in forms:
            if repo == main_repo:
                text = re.sub(rf"{_PATH_START}{re.escape(form)}/(?=[\w.*])", "", text)
            text = _with_path_replaced(text, form, name)
    return text


def _with_path_replaced(text: str, path: str, replacement: str) -> str:
    return re.sub(rf"{_PATH_START}{re.escape(path)}(?![\w-]|\.\w)", lambda _: replacement, text)


def _commits(call: Call, snapshot: NotesSnapshot, places: dict[str, Location], main_repo: str) -> str:
    lines: dict[str, str] = {}
    for location in places.values():
        repo = "" if location.repo == main_repo else f"{os.path.basename(location.repo)} "
        for commit in work_done.commits_of(call.gatherer, snapshot, location):
            lines[commit.sha] = f"- {repo}{commit.sha[:7]} {printable(fold(snapshot.gate.clean(commit.subject)))}"
    listed = list(lines.values())[-_MOST_COMMITS:]
    earlier = [f"- … and {len(lines) - len(listed)} or more before these"] if len(lines) > len(listed) else []
    return "\n".join(["## Commits", *earlier, *listed]) if lines else ""


def _clean_notes(as_stored: Curated) -> str:
    curated = _with_every_owner_note(as_stored)
    notes = curated.notes
    texts = masked_lines(notes)
    ours = {*edits.pointers(notes), *(index for index, text in enumerate(texts) if _is_the_skeletons(text))}

    lines: list[str] = []
    for part in notes.parts:
        kept = [index for index in curated.visible(part.lines) if index not in ours]
        has_lost_lines = len(kept) < len(part.lines)
        if part.level and has_lost_lines and not any(notes.folded[index] for index in kept if index in part.body):
            continue
        for index in kept:
            # The blank lines on both sides of what is gone become one.
            follows_a_gap = index - 1 in curated.omitted or index - 1 in ours
            if notes.folded[index] or not (follows_a_gap and not "".join(lines[-1:]).strip()):
                lines.append(_cleaned(texts[index]))
    return "\n".join(lines).strip("\n")


def _with_every_owner_note(curated: Curated) -> Curated:
    """Put back the owner's notes that have been deleted from the file, since they still hold."""
    for note in curated.deleted_notes:
        if not curated.is_note_omitted(note):
            curated = curate(edits.append_owner_note(curated.notes, note, curated.omitted), curated.choices)
    return curated


def _is_the_skeletons(line: str) -> bool:
    rest = blanked(line, "")
    return bool(_FIRST_ENTRY.fullmatch(line) or (rest != line and _BARE_LABEL.fullmatch(rest)))


def _cleaned(line: str) -> str:
    return _TITLES_END.sub(r"\1", blanked(line, "")).replace(OWNER_MARK, "").replace(DEFUSED, "")
