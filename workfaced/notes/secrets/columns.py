"""Credentials in a column whose heading names them: in a table, in CSV, or in SQL's INSERT."""

import re
from collections.abc import Generator, Iterator, Sequence

from workfaced.notes.secrets.names import judge_named
from workfaced.notes.secrets.values import Credential

_DELIMITERS = "|│\t,;"
_AROUND_A_CELL = " \r`*\"'"
_HEADING = re.compile(r"[\w ./()#-]{0,40}")
_LONGEST_HEADINGS = 400
_END_OF_CELL = re.compile(rf"[{_AROUND_A_CELL}]{{0,80}}[{_DELIMITERS}\n]")
_LINE = re.compile("^.*$", re.MULTILINE)
_RULE = re.compile(r"[-+|:=─┼├┤ \r]+")
_INSERT = re.compile(r"(?i)insert into [^\s(]{1,100} ?\((?P<names>[^()]{1,400})\)\s{0,40}values")
_TUPLE = re.compile(r"\s{0,40},?\s{0,40}\(((?:'[^']{0,500}'|\([^()]{0,100}\)|[^()']){1,2000}+)\)")
_ITEM = re.compile(r"(?:'[^']*'|\([^()]*\)|[^,])+")


def find(text: str, keywords: Sequence[tuple[int, int]]) -> Iterator[Credential]:
    position = 0
    for start, end in keywords:
        if start >= position and _END_OF_CELL.match(text, end):
            position = yield from _in_table(text, start)
    if keywords and ("INSERT" in text or "insert" in text):
        yield from _in_inserts(text)


def _in_table(text: str, position: int) -> Generator[Credential, None, int]:
    """Read the table whose headings are on the line at that position, if they are. Return where it ends."""
    lines = _LINE.finditer(text, text.rfind("\n", 0, position) + 1)
    line = next(lines)
    delimiter, headings = _as_headings(line[0])
    end = line.end()
    for line in lines if headings else ():
        cells = line[0].split(delimiter)
        # The rule below the headings may have other signs between its dashes.
        if len(cells) != len(headings) and not _RULE.fullmatch(line[0]):
            break
        yield from _in_row(headings, cells, line.start())
        end = line.end()
    return end


def _as_headings(line: str) -> tuple[str, list[str]]:
    """Return a line's delimiter and its cells, if they are headings."""
    delimiter = next((it for it in _DELIMITERS if it in line), "") if len(line) <= _LONGEST_HEADINGS else ""
    if not delimiter:
        return "", []
    headings = [cell.strip(_AROUND_A_CELL) for cell in line.split(delimiter)]
    # Code and prose put a space after a comma, and end a line with one.
    is_a_list = delimiter in ",;" and (f"{delimiter} " in line or not all(headings))
    is_a_row = sum(map(bool, headings)) > 1 and all(map(_HEADING.fullmatch, headings))
    return (delimiter, headings) if is_a_row and not is_a_list else ("", [])


def _in_row(headings: list[str], cells: list[str], start: int) -> Iterator[Credential]:
    for heading, cell in zip(headings, cells, strict=False):
        value = cell.strip(_AROUND_A_CELL)
        found = None if " " in value else judge_named(heading, value, start + cell.index(value), "label")
        if found:
            yield found
        start += len(cell) + 1


def _in_inserts(text: str) -> Iterator[Credential]:
    for statement in _INSERT.finditer(text):
        names = [name.strip(' \n`"[]') for name in statement["names"].split(",")]
        position = statement.end()
        while row := _TUPLE.match(text, position):
            position = row.end()
            for name, item in zip(names, _ITEM.finditer(text, *row.span(1)), strict=False):
                quoted = re.search("'([^']*)'", item[0])
                found = quoted and judge_named(name, quoted[1], item.start() + quoted.start(1), "literal")
                if found:
                    yield found
