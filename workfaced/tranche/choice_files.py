"""Each machine's file of omissions and owner notes, a line for each, so that a damaged line costs only itself.

Anyone who can write the notes can write these files, so nothing in them counts as the owner's word.
"""

from functools import lru_cache

import msgspec
from msgspec import Struct, structs

from workfaced import files
from workfaced.notes.choices import Entries, Entry, Item, as_author, choice_from, key_of, latest_entries
from workfaced.notes.document import digest_of
from workfaced.notes.tranche import Tranche
from workfaced.tranche import folder
from workfaced.tranche.format_file import Revision

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class ChoiceFile(Struct, frozen=True):
    time: float = 0
    entries: Entries = {}
    # A digest of each line that cannot be read.
    damaged: tuple[str, ...] = ()
    # Who syncs from that machine, in their own words, if anyone does.
    author: str = ""


class _Line(Struct, omit_defaults=True):
    """One of: the time of writing, an omission, an owner note, or the key of a choice that has been taken back."""

    time: float = 0
    section: str = ""
    omit: str | None = None
    note: str | None = None
    taken_back: str | None = None
    revision: Revision = 1


def read_all(tranche: Tranche) -> dict[str, ChoiceFile]:
    """Return the files by their names. A sync tool's conflict copy of one counts too."""
    path = folder.path_of(tranche)
    return {
        name: _with_author(_read(f"{path}/{name}"), f"{path}/{name}")
        for name in folder.names_in(path)
        if name.endswith(".jsonl")
    }


def encode(file: ChoiceFile) -> bytes:
    lines = [_Line(time=file.time)]
    for key, entry in file.entries.items():
        match entry.choice:
            case Item(section, line):
                lines.append(_Line(section=section, omit=line, revision=entry.revision))
            case str(note):
                lines.append(_Line(note=note, revision=entry.revision))
            case None:
                lines.append(_Line(taken_back=key, revision=entry.revision))
    return msgspec.json.Encoder().encode_lines(lines)


@lru_cache(maxsize=64)
def decode(data: bytes) -> ChoiceFile:
    time = 0.0
    found = []
    damaged = []
    for text in data.removeprefix(b"\xef\xbb\xbf").splitlines():
        if not text.strip() or text.startswith(_CONFLICT_MARKERS):
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            damaged.append(digest_of(text))
            continue
        time = max(time, line.time)
        choice = choice_from(None, line.note or "") if line.omit is None else Item(line.section, line.omit)
        if choice:
            found.append((key_of(choice), Entry(choice, line.revision)))
        elif line.taken_back:
            found.append((line.taken_back, Entry(None, line.revision)))
    return ChoiceFile(time, latest_entries(found), tuple(damaged))


def _with_author(file: ChoiceFile, path: str) -> ChoiceFile:
    try:
        author = files.read_at_most(path.removesuffix(folder.CHOICES_SUFFIX) + folder.AUTHOR_SUFFIX, 400)
    except OSError:
        return file
    return structs.replace(file, author=as_author(author.decode(errors="replace")))


def _read(path: str) -> ChoiceFile:
    try:
        return decode(files.read_at_most(path, folder.MAX_FILE_BYTES))
    except FileNotFoundError:
        return ChoiceFile()
    except OSError:
        return ChoiceFile(damaged=(digest_of(path.encode(errors="replace")),))
