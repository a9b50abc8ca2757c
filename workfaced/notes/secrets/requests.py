"""Credentials in a URL or in a header."""

import re
from collections.abc import Iterator

from workfaced.notes.secrets.values import Credential, is_mixed, is_password, is_random, is_stand_in, is_wordy

_URL = re.compile(r"://(?P<user>[^\s/:@]{0,100}+)(?::(?P<password>[^\s@`]{1,200}+))?@(?!sha256:)(?P<host>[\w.\[-]+)")
# An `@` that was not escaped leaves the rest of the password where the host should be.
_REST_OF_PASSWORD = re.compile(r"""[^\s/`"']{1,100}(?=@[\w-]+\.)""")
_PORT_AND_PATH = re.compile(r"(?:\d+|\$\{?\w+\}?|[<{]\w+[>}]|[A-Z_]+|port)[/?#]")
_LOCAL_HOST = re.compile(r"[\w-]+|127\.[\d.]+|0\.0\.0\.0|\[|.*\.(?:local|localhost|test)|host\.docker\.internal")
_HEADER = re.compile(
    r"""(?i)(?:authorization\\?["']?\s{0,9}[:=]\s{0,9}\\?["']?(?:[a-z]+ )?|\bbearer """
    r"|cookie: [\w-]{0,40}(?:sess|sid|auth)[\w-]{0,40}=)(?P<value>[\w.~+/=|:-]{8,2000})"
)
_HEADER_SIGNS = ("authorization", "bearer ", "cookie: ")


def find(text: str) -> Iterator[Credential]:
    if "://" in text and "@" in text:
        yield from _in_urls(text)
    if any(map(text.lower().__contains__, _HEADER_SIGNS)):
        yield from _in_headers(text)


def _in_urls(text: str) -> Iterator[Credential]:
    for found in _URL.finditer(text):
        user = found["user"]
        rest = _REST_OF_PASSWORD.match(text, found.start("host"))
        start = found.start("password")
        end = rest.end() if rest else found.end("password")
        password = text[start:end] if found["password"] else ""
        if password and not (_PORT_AND_PATH.match(password) or is_stand_in(password) or password == user):
            is_remote = rest or not _LOCAL_HOST.fullmatch(found["host"])
            is_sure = is_password(password) if is_remote else is_mixed(password) and not is_wordy(password)
            yield Credential("a password in a URL", start, end, is_sure)
        elif len(user) >= 20 and is_random(user):
            yield Credential("a token in a URL", *found.span("user"), is_sure="sentry" not in found["host"])


def _in_headers(text: str) -> Iterator[Credential]:
    for found in _HEADER.finditer(text):
        value = found["value"].rstrip(".:")
        if not (is_stand_in(value) or is_wordy(value)):
            start = found.start("value")
            yield Credential("an authorization header", start, start + len(value), is_sure=len(value) >= 12)
