"""What others have changed in the notes since a working session last saw them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import dropwhile, groupby, pairwise
from operator import itemgetter

from workfaced.handover.gate import SafeText, sanitize
from workfaced.handover.templates import paragraphs, quote, render
from workfaced.notes import edits
from workfaced.notes.choices import Choices
from workfaced.notes.curated import Curated, curate
from workfaced.notes.damage import masked_lines
from workfaced.notes.document import LOG, OWNER, digest_of
from workfaced.notes.mark import OWNER_MARK
from workfaced.notes.secrets import masked
from workfaced.notes.text import counted, fold, utf16_len
from workfaced.session.context import Context
from workfaced.session.workface import Workface
from workfaced.store.local.history import BY_OWNER, BY_SCRIPT, author_named
from workfaced.store.local.records import TrancheRecord
from workfaced.store.shared.notes_file import parse

_MAX_DIFF_UNITS, _MAX_NOTES_UNITS = 3000, 4500
_MOST_VERSIONS, _MOST_VERSIONS_ON_THE_LOOP = 200, 12

# A section's key, and a folded line in it.
_Line = tuple[str, str]
_Author = str | None


class Told(TrancheRecord, frozen=True):
    kind = "Told"

    # Empty until a hand-over has announced one.
    token: str = ""
    digest: str = ""
    owner_notes: tuple[str, ...] = ()
    # Why the notes cannot be read, once the session has heard it.
    trouble: str = ""
    unverified_notes: tuple[str, ...] = ()


def token_for(context: Context) -> str:
    """The same for a session's life, so that a preview shows what is sent. A fork has its parent's."""
    if token := context.services.records.get(Told, context.session).token:
        return token
    return digest_of(f"{context.services.database.rows('SELECT value FROM secret')}{context.session}".encode())[:8]


def as_of_now(workface: Workface, token: str, heard: Collection[str] = ()) -> Told:
    """A note that is omitted has not been told, unless that was before."""
    curated = workface.curated
    notes = tuple(note for note in curated.owner_notes if note in heard or not curated.is_note_omitted(note))
    unverified = tuple(note for note in curated.choices.unverified_notes if not curated.is_note_omitted(note))
    return Told(workface.tranche.id, token, workface.notes.digest, notes, unverified_notes=unverified)


def update(workface: Workface, is_own_edit: bool) -> str:
    """`is_own_edit` says that the session has just written the file with a tool of its host's."""
    context, told = workface.context, workface.record(Told)
    if is_own_edit and context.session:
        workface.history.credit(workface.notes.digest, context.session)
        workface.move_home()
    if not (told.token and context.settings.updates):
        return ""
    if (now := as_of_now(workface, told.token, told.owner_notes)) == told:
        return ""
    if not context.services.database.flush() or context.services.database.problem:
        return ""  # it could not be marked as sent, and would come again with every tool call
    changes = [
        *_of_owner_notes(workface, told),
        *(_of_file(workface, told) if told.digest != now.digest else ()),
    ]
    context.remember(now)
    context.has_changed_state |= bool(changes)
    text = paragraphs(*changes, between="\n")
    return text and render("update", token=told.token, name=workface.tranche.name, changes=text)


def _of_owner_notes(workface: Workface, told: Told) -> Iterator[str]:
    curated = workface.curated

    def shown(notes: Collection[str], others: Collection[str]) -> list[str]:
        return [note for note in notes if note not in others and not curated.is_note_omitted(note)]

    added, withdrawn = shown(curated.owner_notes, told.owner_notes), shown(told.owner_notes, curated.owner_notes)
    unverified = shown(curated.choices.unverified_notes, told.owner_notes + told.unverified_notes)
    withdrawn = [note for note in withdrawn if note not in curated.choices.unverified_notes]
    dropped = shown(told.unverified_notes, curated.owner_notes + curated.choices.unverified_notes)
    if utf16_len("".join(added + withdrawn + unverified + dropped)) > _MAX_NOTES_UNITS:
        yield f"The owner has changed their notes at length. Read them with {workface.context.host.spell('resume')}."
        return
    if added:
        yield "The owner added, in their own words:"
        yield quote("added", SafeText("\n".join(sanitize(note) + OWNER_MARK for note in added)))
    if withdrawn:
        yield "The owner withdrew this, so it no longer holds:"
        yield quote("withdrawn", "\n".join(withdrawn))
    if unverified:
        yield render("unverified", notes=quote("unverified", "\n".join(unverified)))
    if dropped:
        yield "This unverified note has been taken back:"
        yield quote("withdrawn", "\n".join(dropped))


def _of_file(workface: Workface, told: Told) -> list[str]:
    session, resume = workface.context.session, workface.context.host.spell("resume")
    too_much = f"The notes have changed too much to show here. Read them again with {resume}."
    if not workface.notes.line_count:
        return ["The file has been emptied. `workface undo` brings the notes back; ask the owner whether it was meant."]
    if not (steps := _steps(workface, told.digest)):
        return [too_much]
    versions = [version for _, version in steps]
    choices = workface.curated.choices
    records = (*told.owner_notes, *told.unverified_notes, *choices.owner_notes, *choices.unverified_notes)
    owners = {fold(masked(note)) for note in records}
    owners |= {workface.notes.folded[index] for index in workface.curated.note_lines}
    omitted = {line for version in versions for line in version.omitted_text}
    states = [(author, _lines(version, owners, omitted)) for author, version in steps]
    changes = _changes_by_others(states, session)
    shown = {(section, fold(text)): text for version in versions for section, text in _texts(version)}
    said = [text for author, change in changes.items() for text in _described(workface, author, change, shown)]
    if utf16_len("".join(said)) > _MAX_DIFF_UNITS:
        return [f"{too_much} They were changed by {', '.join(author_named(author, session) for author in changes)}."]
    reordered = {
        key for (_, old), (author, new) in pairwise(states) if author != session for key in _reordered(old, new)
    }
    _take_as_seen(workface, versions, but=reordered)
    if names := ", ".join(f"'{part.name}'" for part in workface.notes.parts if part.key in reordered):
        said.append(f"Lines were put in another order in {names}; {resume} shows it.")
    return said


def _changes_by_others(
    states: list[tuple[_Author, Counter[_Line]]], session: str | None
) -> dict[_Author, dict[_Line, int]]:
    """How many of each line an author has added or removed, less what has been changed back since."""
    changes = defaultdict[_Author, Counter[_Line]](Counter)
    for (_, before), (author, after) in pairwise(states):
        if author != session:
            changes[author].update(after)
            changes[author].subtract(before)
    known = sum((lines for author, lines in states if author == session), states[0][1])
    now = states[-1][1]

    def stands(line: _Line, count: int) -> bool:
        return line in now if count > 0 else count < 0 and known[line] > now[line]

    return {author: {line: n for line, n in change.items() if stands(line, n)} for author, change in changes.items()}


def _reordered(before: Counter[_Line], after: Counter[_Line]) -> set[str]:
    """The sections in which the lines that stayed have changed places. A Counter keeps its order."""
    old, new = (
        sorted((line for line in one if line in other), key=itemgetter(0))
        for one, other in ((before, after), (after, before))
    )
    return {was[0] for was, now in zip(old, new, strict=True) if was != now and was[0] != LOG}


def _steps(workface: Workface, digest: str) -> list[tuple[_Author, Curated]]:
    """From the version with that digest to the present one, each with its author. Empty if history lacks them."""
    history, timeouts = workface.history, workface.context.services.timeouts
    versions = history.versions(_MOST_VERSIONS_ON_THE_LOOP)
    if len(versions) == _MOST_VERSIONS_ON_THE_LOOP and all(version.digest != digest for version in versions):
        timeouts.leave_loop()
        versions = history.versions(_MOST_VERSIONS)
    versions = list(dropwhile(lambda version: version.digest != workface.notes.digest, versions))
    if digest not in (digests := [version.digest for version in versions]):
        return []
    authors, omissions = history.authors(), workface.curated.omissions
    return [
        (authors.get(version.number), curate(parse(history.data(version.number) or b"", timeouts), Choices(omissions)))
        for version in reversed(versions[: digests.index(digest) + 1])
    ]


def _texts(curated: Curated) -> Iterator[tuple[str, str]]:
    notes = curated.notes
    texts = masked_lines(notes)
    skipped = {*curated.omitted, *edits.pointers(notes)}
    for part in notes.parts:
        lines = part.body if part.level else part.lines
        yield from ((part.key, texts[i]) for i in lines if texts[i].strip() and i not in skipped)


def _lines(curated: Curated, owners: Collection[str], omitted: Collection[str]) -> Counter[_Line]:
    folded = ((section, fold(text)) for section, text in _texts(curated))
    return Counter((key, line) for key, line in folded if line not in omitted and not (key == OWNER and line in owners))


def _described(workface: Workface, author: _Author, change: dict[_Line, int], shown: dict[_Line, str]) -> Iterator[str]:
    who, rows, logged = author_named(author, workface.context.session), [], 0
    titles = {part.key: part.name for part in workface.notes.parts}
    for key, lines in groupby(sorted(change.items(), key=lambda it: (it[0][0], it[1] > 0)), key=lambda it: it[0][0]):
        signed = [("+" if count > 0 else "-", shown[line]) for line, count in lines]
        if key == LOG and author not in (None, BY_OWNER, BY_SCRIPT):
            logged = sum(sign == "+" and not text[0].isspace() for sign, text in signed)
        else:
            rows += [f"@@ {titles.get(key, key)}", *(f"{sign} {text}" for sign, text in signed)]
    if rows:
        yield f"Changed by {who} (- removed, + added):"
        yield quote("diff", sanitize("\n".join(rows), [workface.curated]))
    if logged:
        yield f"{counted(logged, 'log line')} added by {who}."


def _take_as_seen(workface: Workface, versions: list[Curated], but: set[str]) -> None:
    """Each section that the session knew in some version, or that is new since."""
    sight, known = workface.sight, {part.key for part in versions[0].notes.parts}
    covered = {p.key for v in versions for p in v.notes.parts if sight.covers(v.notes, p, v.omitted)}
    for part in workface.notes.parts:
        if part.key not in but and (part.key in covered or part.key not in known):
            sight = sight.having_seen(workface.notes, part, workface.curated.omitted)
    if sight != workface.sight:
        workface.context.remember(sight)
