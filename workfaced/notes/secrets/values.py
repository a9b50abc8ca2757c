"""Judges a value by how it looks. The places that hold credentials also hold variables, examples and names."""

import re

from msgspec import Struct


class Credential(Struct, frozen=True):
    kind: str
    start: int
    end: int
    # If not, it is only suspected: worth masking in a quotation, but no reason to refuse a write or to mask the notes.
    is_sure: bool = True


_PLACEHOLDER = re.compile(
    r"(?i)example|placeholder|redacted|masked|\[credential|your[_-]|x{5}|0{12}|\.\.\.|…|\*\*\*|dummy|change_?me"
    r"|^[<{%\[(*]|(?-i:^\$([{(]|[A-Za-z_]+$|[A-Z_\d]+$|\d\d?$|env:)|^[A-Z_]+$)"
    r"|^(my|the|db|dev|test|local)?[_-]?(pass(word|wd)?|pwd?|secret|token|postgres|guest|root|admin|test|dev|x+)$"
    r"|^(true|false|none|null|unset|empty|required|optional|string|prompt)$"
)
# Where a credential is kept, or code that fetches it.
_REFERENCE = re.compile(
    r"^(?:[~.]{0,2}/[\w.-]+(?:/|$)|//|\w+://|(?:arn|vault|env|file|ssm):"
    r"|[a-z_][\w.]*[(\[]|\$[A-Z_]+/|\s?\+ ?\w)|\$[{(]|\{\{"
)
# The start of an expression or a type, such as `&Auth{`, `Key::new(` or `vault!.key`.
_CODE = re.compile(
    r"&?(?:[A-Za-z][a-z]{2}\w*|[A-Z]+_[A-Z_]+|JSON|ed25519\w*)(?:::|[(\[{<]|[!?]?\.[A-Za-z][a-z]\w*(?:$|\W))"
)
_NAMES_A_SECRET = re.compile("(?i)pass(?:word|wd)|secret|token|credential|env")
_WORD = re.compile(
    r"[a-z]*\d{0,4}|[A-Z]+\d{0,4}"
    r"|[A-Z]?[a-z]{2,}(?:[A-Z][a-z]{2,}|Id|[A-Z]{2,4}(?![a-z]))*\d{0,2}|(?i:[a-z]\d\d?[a-z])"
)
_SHA = "[0-9a-f]{7,40}"
# What notes are full of, and put after any label: a range or list of commits, a time, a version, a place in a file.
_ABOUT_THE_WORK = re.compile(
    rf"(?:{_SHA}|HEAD|main|master)(?:[~^]\d*|(?:\.\.\.?|,|->|→|[/+])(?:{_SHA}|HEAD|main|master))+"
    r"|\d{4}-\d\d-\d\d(?:T[\d:.+-]+Z?)?"
    rf"|(?:[\w@/-]{{1,60}}[@=]=?)?[\^~v]?\d+\.\d+\.\d+(?:[-+][\w.]{{1,20}}){{0,3}}|[\w./-]{{1,60}}@{_SHA}"
    r"|[\w./@-]{1,200}\.[a-z]{1,5}(?::|#L)\d+(?:[-:]L?\d+)?"
    r"|(?:PR|MR|[\w.-]{1,40}/[\w.-]{1,40})?[#!]\d+|\d+/\d+|\d+(?:-?(?:chars?|characters|bytes?|bits?|days))"
)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:120]))


def is_stand_in(value: str) -> bool:
    """Return whether the value stands for a credential, or says where one is, and is none itself."""
    is_a_name = _NAMES_A_SECRET.search(value) and re.search("[./_-]|[a-z][A-Z][a-z]+$", value) and is_wordy(value)
    return bool(is_placeholder(value) or _REFERENCE.search(value) or is_a_name or _ABOUT_THE_WORK.fullmatch(value))


def is_code(value: str) -> bool:
    """Return whether a value that stands without quotes is code that yields a credential."""
    return bool(_CODE.match(value))


def is_password(value: str) -> bool:
    return len(value) >= 6 and not value.isdigit()


def is_random(value: str) -> bool:
    is_token = len(value) >= 12 and re.fullmatch(r"[!-~]+", value) and not value.isdigit()
    return bool(is_token) and not is_wordy(value) and not is_placeholder(value)


def is_mixed(value: str) -> bool:
    """Return whether it has letters together with digits or signs, as few words have."""
    return bool(re.search("[A-Za-z]", value) and re.search(r"[\d!#$%^&*+@]", value))


def is_wordy(value: str) -> bool:
    """Return whether it is made of words and small numbers, as names and paths are."""
    return all(len(piece) <= 32 and _WORD.fullmatch(piece) for piece in re.split("[ ./:_-]", value))
