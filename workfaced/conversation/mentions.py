"""Finds the files and ids that a text names."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from workfaced.gate import Gate
from workfaced.safe_text import SafeText

# With a folder before it any ending will do. A bare name needs one of these, or every `object.field` would count.
_ENDINGS = frozenset(
    """astro bash c cc cfg cjs clj conf cpp cs csproj css csv cts dart el erl ex exs fish go gradle graphql h hpp hs
    html ini ipynb java jl js json jsonc jsonl jsx kt less lock lua md mdx mjs ml mod mts nix php pl proto ps1 py pyi rb
    rs rst scala scss sh sql svelte swift tex tf toml ts tsx txt vue xml yaml yml zig zsh""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\w@~.\[\]()+/\\:-]+")
_FILE = re.compile(r"[\[(]*((?:[A-Za-z]:)?[\w@~.\[\]()+/-]*?[\w\]-]\.([A-Za-z][A-Za-z0-9]{0,7}))(?::\d+.*|[\]).:]*)")
# The last two are the end of a pattern, such as `_test.go`, and a product's name, such as Node.js.
_NOT_THE_WORK = re.compile(
    r"(?:^|/)(?:node_modules|\.git|__pycache__|site-packages|tool-results)/|^/(?:dev|proc)/|^[/._][^/]*$|^[A-Z]\w+\.js$"
)
_LONGEST_PATH = 200
_SHA = re.compile(r"(?<![\w/#-])(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{7,40}(?![\w-])")
_NUMBERED = re.compile(
    r"""(?: \b(?P<word>pr|mr|issue|run|job|pipeline|pull\ request)s?(?:\ [a-z]+)?\ \#?
          | /(?P<part>pull|issue|run|job|merge_request|pipeline)s?/
          | \b(?P<host>localhost|127\.0\.0\.1): )(?P<number>\d{2,})\b""",
    re.VERBOSE | re.IGNORECASE,
)
_KINDS = {"pr": "pull request", "pull": "pull request", "mr": "merge request", "merge_request": "merge request"}
# Of the line around a mention, this much is kept on either side for the gate.
_CONTEXT = 1000


class Excerpt(Struct, frozen=True):
    """A stretch of a text that has yet to pass the gate, with what stands around it."""

    text: str = ""
    start: int = 0
    end: int = 0

    def gated(self, gate: Gate) -> SafeText:
        return gate.clean_quotation(self.text, self.start, self.end)

    def is_hidden_by(self, gate: Gate) -> bool:
        return self.gated(gate) != self.text[self.start : self.end]


def in_its_line(text: str, start: int, end: int) -> Excerpt:
    first = max(text.rfind("\n", max(start - _CONTEXT, 0), start) + 1, start - _CONTEXT)
    last = text.find("\n", end, end + _CONTEXT)
    return Excerpt(text[first : end + _CONTEXT if last < 0 else last], start - first, end - first)


def files_in(text: str, end: int) -> Iterator[tuple[str, int, int]]:
    """Yield each path before that position, with its start and end."""
    for word in _WORD.finditer(text, 0, end):
        if "." not in word[0] or "//" in word[0] or len(word[0]) > _LONGEST_PATH or word.end() == end < len(text):
            continue
        found = _FILE.fullmatch(word[0].replace("\\", "/") if word[0][1:3] == ":\\" else word[0])
        path = found[1] if found else ""
        is_cut_off = word[0].startswith("...") or text[word.start() - 1 : word.start()] == "…"
        if not found or is_cut_off or path.count("(") != path.count(")") or _NOT_THE_WORK.search(path):
            continue
        is_dated_or_a_site = "." in path.partition("/")[0].lstrip(".")
        if found[2] in _ENDINGS or ("/" in path and found[2].islower() and not is_dated_or_a_site):
            # A diff puts a folder of its own before each path, and curl a sign.
            skipped = 2 if path.startswith(("a/", "b/")) else int(path.startswith("@/"))
            yield path[skipped:], word.start() + found.start(1) + skipped, word.start() + found.end(1)


def ids_in(text: str, end: int) -> Iterator[tuple[str, str, int, int]]:
    """Yield each id before that position: what kind it is if that is known, its value, its start and its end."""
    for found in _NUMBERED.finditer(text, 0, end):
        kind = (found["word"] or found["part"] or "port").lower()
        if found.end() < end or end >= len(text):
            yield _KINDS.get(kind, kind), found["number"], *found.span("number")
    for found in _SHA.finditer(text, 0, end):
        if found.end() < end or end >= len(text):
            yield "", found[0], *found.span()


def resolved(path: str, folder: str) -> str:
    """Return a path as an absolute one, if the folder that it starts from is known."""
    path = path.replace("\\", "/") if path[1:3] == ":\\" else path
    if path.startswith("~") or path[1:3] == ":/" or not folder:
        return posixpath.normpath(path)
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path))
