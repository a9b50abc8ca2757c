"""Which words of a line deserve a colour."""

import re

from workfaced.notes.document import DATE

SHA = r"\b(?=[a-f]{0,39}\d)(?=\d{0,39}[a-f])[0-9a-f]{7,40}\b"

Span = tuple[str, str]
"""A piece of text and its role; plain text has none."""

_ROLES = re.compile(
    rf"(?P<code>`[^`]+`)|(?P<time>\b{DATE}(?:[ T]\d\d:\d\d(?::\d\d)?)?\b)|(?P<sha>{SHA})"
    r"|\b(?:(?P<warn>not\s+pushed|not\s+merged|predicted|unverified|unreviewed|blocked)"
    r"|(?P<good>passed|pushed|merged)|(?P<bad>fail|failed))\b",
    re.IGNORECASE,
)


def highlight(line: str) -> list[Span]:
    spans = []
    position = 0
    for found in _ROLES.finditer(line):
        spans += [(line[position : found.start()], ""), (found[0], found.lastgroup or "")]
        position = found.end()
    return [span for span in (*spans, (line[position:], "")) if span[0]]
