"""Credentials that are told by what stands around them: an assignment, a header, a URL or a command's flag.

The same places hold variables, examples and names, so the value decides how sure we are.
"""

import re
from collections.abc import Iterator

from msgspec import Struct


class Credential(Struct, frozen=True):
    kind: str
    start: int
    end: int
    # If not, it is only suspected: worth masking in a quotation, but no reason to refuse a write or to mask the notes.
    is_sure: bool = True


_KEYWORD = re.compile("pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|credentials?|auth|sig(?:nature)?")
_KEYWORD_SIGNS = ("pass", "pwd", "secret", "token", "key", "credential", "auth", "sig")
_LONGEST_VALUE_TO_LOOK_INSIDE = 200
_ASSIGNED = re.compile(
    r"""[\\"'`*\]]{0,3}(?P<operator>[ \t]*(?:=>|:=|=|:)[ \t]*|[ \t]+(?:is[ \t]+)?)(?:\*\*[ \t]*)?(?:\\?["'`])?"""
    r"""(?P<value>(?<=")[^"\\\n]{4,200}(?=\\?")|(?<=')[^'\n]{4,200}(?=')"""
    r"""|(?:(?![&;,][\w ]{1,30}=)[^\s"'`\\]){4,500})"""
)
_NAME_BEFORE = re.compile(r"[\w.-]*\Z", re.ASCII)
_END_OF_TOKEN = re.compile(r"[)\]]|\*+$|#(?=[a-z-]+$)")
_CLOSING_PUNCTUATION = ".,;:)]}"
_KEY_THAT_IS_SECRET = re.compile(
    "(api|secret|access|private|signing|encryption|license|master|account|subscription|app|auth|client|admin|service"
    "|role|functions)[ _.-]?$"
)
_TOKEN_THAT_IS_NO_SECRET = re.compile("(page|next|continuation|cursor|sync|idempotency|resume|lock|update)[ _.-]?$")

_URL = re.compile(r"://(?P<user>[^\s/:@]{0,100}+)(?::(?P<password>[^\s@`]{1,200}+))?@(?!sha256:)(?P<host>[\w.\[-]+)")
_PORT_AND_PATH = re.compile(r"(?:\d+|\$\{?\w+\}?|[<{]\w+[>}]|[A-Z_]+|port)[/?#]")
_LOCAL_HOST = re.compile(r"[\w-]+|127\.[\d.]+|0\.0\.0\.0|\[|.*\.(?:local|localhost|test)|host\.docker\.internal")
_HEADER = re.compile(
    r"""(?i)(?:authorization\\?["']?\s*[:=]\s*\\?["']?(?:[a-z]+ )?|\bbearer |cookie: [\w-]*(?:sess|sid|auth)[\w-]*=)"""
    r"(?P<value>[\w.~+/=|:-]{8,2000})"
)
_FLAG = re.compile(
    r"""(?:\b(?:curl|wget)\b(?:(?!curl |wget )[^\n|;]|(?<=\\)\n){0,400}?\s(?:-u ?|--user[ =]|--proxy-user )["']?"""
    r"""(?P<user>[^\s:"']+):"""
    r"|\b(?:mysql\w*|mariadb)\b[^\n|;]{0,200}?\s-p"
    r"|\b(?:sshpass|(?:docker|podman|az) login|mongosh?)\b[^\n|;]{0,200}?\s-p ?"
    r"""|\bredis-cli\b[^\n|;]{0,200}?\s-a )["']?(?P<value>[^\s"'`]{0,200})"""
)
_FLAG_SIGNS = ("curl", "wget", "mysql", "mariadb", "sshpass", " login", "mongo", "redis-cli")

_PLACEHOLDER = re.compile(
    r"(?i)example|placeholder|redacted|masked|your[_-]|x{5}|0{12}|\.\.\.|…|\*\*\*|dummy|change_?me"
    r"|^[<{%\[(*]|(?-i:^\$([{(]|[A-Za-z_]+$|[A-Z_\d]+$)|^[A-Z_]+$)"
    r"|^(my|the|db|dev|test|local)?[_-]?(pass(word|wd)?|pwd?|secret|token|postgres|guest|root|admin|test|dev|x+)$"
    r"|^(true|false|none|null|unset|empty|required|optional|string|prompt)$"
)
# Where a credential is kept, or code that fetches it.
_REFERENCE = re.compile(r"^(?:[~.]{0,2}/[\w.-]+(?:/|$)|\w+://|(?:arn|vault|env|ssm):|[a-z_][\w.]*[(\[])|\$[{(]|\{\{")
_NAMES_A_SECRET = re.compile("(?i)pass(?:word|wd)|secret|token|credential|env")
_WORD = re.compile(r"[a-z]*\d{0,4}|[A-Z]+\d{0,4}|[A-Z]?[a-z]{2,}(?:[A-Z][a-z]{2,})*\d{0,2}")


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value[:120]))


def find(text: str) -> Iterator[Credential]:
    # Unlike str.lower, this keeps every character in its place.
    lowered = text.encode("ascii", errors="replace").lower().decode()
    if "://" in text and "@" in text:
        yield from _in_urls(text)
    if "authorization" in lowered or "bearer " in lowered or "cookie: " in lowered:
        yield from _in_headers(text)
    if any(sign in text for sign in _FLAG_SIGNS):
        yield from _after_flags(text)
    if any(sign in lowered for sign in _KEYWORD_SIGNS):
        yield from _in_assignments(text, lowered)


def _in_assignments(text: str, lowered: str) -> Iterator[Credential]:
    position = 0
    while keyword := _KEYWORD.search(lowered, position):
        position = keyword.end()
        assignment = _ASSIGNED.match(text, position)
        if not assignment:
            continue
        yield from _assigned(text, keyword, assignment)
        # A short value may itself be the next name. To look inside a long one would take quadratic time.
        if len(assignment["value"]) > _LONGEST_VALUE_TO_LOOK_INSIDE:
            position = assignment.end()


def _in_urls(text: str) -> Iterator[Credential]:
    for found in _URL.finditer(text):
        user = found["user"]
        password = found["password"]
        if password and not (_PORT_AND_PATH.match(password) or _is_stand_in(password) or password == user):
            is_remote = not _LOCAL_HOST.fullmatch(found["host"])
            is_sure = _is_password(password) if is_remote else _is_mixed(password) and not _is_wordy(password)
            yield Credential("a password in a URL", *found.span("password"), is_sure)
        elif len(user) >= 20 and _is_random(user):
            yield Credential("a token in a URL", *found.span("user"), is_sure="sentry" not in found["host"])


def _in_headers(text: str) -> Iterator[Credential]:
    for found in _HEADER.finditer(text):
        value = found["value"].rstrip(".:")
        if not (_is_stand_in(value) or _is_wordy(value)):
            start = found.start("value")
            yield Credential("an authorization header", start, start + len(value), is_sure=len(value) >= 12)


def _after_flags(text: str) -> Iterator[Credential]:
    for found in _FLAG.finditer(text):
        user = found["user"]
        value = found["value"]
        if user and not value and _is_random(user):
            yield Credential("a token on a command line", *found.span("user"))
        elif len(value) >= 4 and value != user and not _is_stand_in(value):
            yield Credential("a password on a command line", *found.span("value"), _is_password(value))


def _assigned(text: str, keyword: re.Match[str], assignment: re.Match[str]) -> Iterator[Credential]:
    """Judge `NAME = VALUE`, where the name ends in a word such as "password" or "token"."""
    before = text[max(keyword.start() - 40, 0) : keyword.start()]
    prefix = next(_NAME_BEFORE.finditer(before))[0]
    is_in_query = before.removesuffix(prefix).endswith(("?", "&"))
    value = assignment["value"]
    start = assignment.start("value")
    if text[start - 1] not in "\"'":
        value = value.rstrip(_CLOSING_PUNCTUATION)
    if len(value) < 4 or _is_stand_in(value):
        return

    operator = assignment["operator"].strip()
    is_in_prose = operator in ("", "is") and not prefix.startswith("--")
    if keyword[0] in ("password", "passwd", "passphrase", "pwd"):
        # `password: required` and "the password is wrong" are English; `PASSWORD=anything` is not.
        is_literal = assignment["operator"] == "=" or text[start - 1] in "\"'"
        is_sure = _is_password(value) and (is_literal or _is_mixed(value))
        is_sure = is_sure and not (is_in_prose and _is_wordy(value))
        if is_sure or not is_in_prose or _is_mixed(value):
            yield Credential("a password", start, start + len(value), is_sure)
    elif _may_name_a_secret(keyword[0], before.lower(), is_in_query):
        value = _END_OF_TOKEN.split(value, maxsplit=1)[0]
        is_random = _is_random(value)
        is_variable = assignment["operator"] == "=" and text[keyword.start() : keyword.end()].isupper()
        is_sure = (is_random and not _is_sha(value, operator)) or (is_variable and _is_chosen_secret(keyword[0], value))
        if is_random or (not is_in_prose and (is_variable or _is_mixed(value)) and len(value) >= 6):
            yield Credential("a secret key or token", start, start + len(value), is_sure and not is_in_prose)


def _may_name_a_secret(keyword: str, before: str, is_in_query: bool) -> bool:
    if keyword == "key":
        return bool(_KEY_THAT_IS_SECRET.search(before)) or before.endswith(("?", "&"))
    if keyword == "token":
        return not _TOKEN_THAT_IS_NO_SECRET.search(before)
    if keyword.startswith("sig"):
        return is_in_query
    if keyword == "pass":
        return before.endswith(("_", "-", "."))
    return True


def _is_stand_in(value: str) -> bool:
    """Return whether the value stands for a credential, or says where one is, and is none itself."""
    is_a_name = _is_wordy(value) and _NAMES_A_SECRET.search(value) and re.search("[._/-]", value)
    return bool(is_placeholder(value) or _REFERENCE.search(value) or is_a_name)


def _is_password(value: str) -> bool:
    return len(value) >= 6 and not value.isdigit()


def _is_chosen_secret(keyword: str, value: str) -> bool:
    """Return whether a variable such as DB_PASS or JWT_SECRET has a value that a person made up."""
    is_one_piece = not re.search("[./_ -]", value)
    return keyword in ("pass", "secret") and len(value) >= 7 and is_one_piece and _is_mixed(value)


def _is_sha(value: str, operator: str) -> bool:
    """Return whether it may be a commit after a label, as in "refresh the token: 4f2a91c0d3b7"."""
    return operator == ":" and len(value) < 32 and bool(re.fullmatch("[0-9a-f]+", value))


def _is_random(value: str) -> bool:
    is_token = len(value) >= 12 and re.fullmatch(r"[!-~]+", value) and not value.isdigit()
    return bool(is_token) and not _is_wordy(value) and not is_placeholder(value)


def _is_mixed(value: str) -> bool:
    """Return whether it has letters together with digits or signs, as few words have."""
    return bool(re.search("[A-Za-z]", value) and re.search(r"[\d!#$%^&*+@]", value))


def _is_wordy(value: str) -> bool:
    """Return whether it is made of words and small numbers, as names and paths are."""
    return all(len(piece) <= 24 and _WORD.fullmatch(piece) for piece in re.split("[ ./:_-]", value))
