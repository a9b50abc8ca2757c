"""Finds private keys by their lines of base64, whatever a tool has put before, after or between those lines."""

import re
from collections.abc import Iterator

from workfaced.notes.secrets.values import Credential

_KIND = "a private key"
_BEGIN = re.compile(r"(?:-{4,5} ?)BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,9}-*|Private-Lines:")
_END = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-*|Private-MAC: \w+")
_RUN = re.compile(r"[A-Za-z0-9+/]{32,}={0,2}")
# How the body of a key begins: in OpenSSH's format, in PKCS #1 and #8, and for elliptic curves.
_FIRST_LINE = re.compile(r"b3BlbnNzaC1rZXktdjE|MII...IBAAK[BC]|MII...IBADANBgkq|MHcCAQEE|MIGHAgEAMBMG|MC4CAQAwBQYDK2V")
# Room for a line's number, a file's path or a log's stamp; and for the headers of an encrypted key.
_LONGEST_GAP = 400
_FULL_LINES = (64, 70, 76)


def find(text: str) -> Iterator[Credential]:
    for runs in _blocks(text):
        start = runs[0].start()
        end = runs[-1].end()
        openings = list(_BEGIN.finditer(text, max(start - 2 * _LONGEST_GAP, 0), end))
        closings = list(_END.finditer(text, start, end + _LONGEST_GAP))
        first_line = next((run for run in runs if _FIRST_LINE.search(run[0], 0, 24)), None)
        if openings or closings or first_line:
            opening = openings[0] if openings else first_line
            is_closed = closings and not (openings and openings[-1].start() > closings[-1].start())
            yield Credential(_KIND, opening.start() if opening else start, closings[-1].end() if is_closed else end)
        elif _is_a_body(runs):
            # A page from the middle of a key looks like one from any other encoded file.
            yield Credential(_KIND, start, end, is_sure=False)


def _blocks(text: str) -> Iterator[list[re.Match[str]]]:
    """Yield the runs of base64 in groups, each of those that stand close together."""
    block: list[re.Match[str]] = []
    for run in _RUN.finditer(text):
        if not _is_base64(run[0]):
            continue
        if block and run.start() - block[-1].end() > _LONGEST_GAP:
            yield block
            block = []
        block.append(run)
    if block:
        yield block


def _is_base64(run: str) -> bool:
    """Tell it from a sha, a path or a long name, which have few capitals or no digits."""
    sample = run[:80]
    share_of_capitals = sum(map(str.isupper, sample)) / len(sample)
    return share_of_capitals >= (0.3 if sample.isalpha() else 0.15) and not sample.isupper()


def _is_a_body(runs: list[re.Match[str]]) -> bool:
    # The `n` of an escaped line break, or a diff's plus, makes a line one longer.
    full_lines = [run for run in runs if len(run[0]) in _FULL_LINES or len(run[0]) - 1 in _FULL_LINES]
    return len(full_lines) >= 2 and len(full_lines) >= len(runs) - 2
