"""A session that a host has kept, whether or not workfaced was there when it ran."""

import re

from msgspec import Struct

_TIME_FIRST = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7.*|ses_.{9,}")


class Within(Struct, frozen=True):
    """Which sessions a host is to list. It may list more, but never a subagent's."""

    # They began in one of these, or below it.
    folders: tuple[str, ...]
    # If it is given, an answer is wanted quickly, and only of those that were at work since then.
    since: float = 0

    def holds(self, cwd: str) -> bool:
        return any(cwd == folder or cwd.startswith(f"{folder}/") for folder in self.folders)


class TextFiles(Struct, frozen=True):
    """The files that hold a session's text, as lines of JSON or as it is. The transcript is the first."""

    # There are none if the host keeps it in another way.
    paths: tuple[str, ...] = ()
    # If one of them has these bytes, then some of the text is in a file that is not among them.
    sign_of_more: bytes = b""


class PastSession(Struct, frozen=True, kw_only=True):
    session: str
    host: str
    transcript: str
    # The folder that it began in, and when it was last at work.
    cwd: str
    time: float
    # Its git branch and when it was on that, if the host records it.
    branch: str = ""
    branch_at: float = 0
    is_headless: bool = False
    files: TextFiles = TextFiles()


def short_id(session: str) -> str:
    """Return a session's name where its host gives it none. Some ids begin with a time, and differ only at the end."""
    if len(session) <= 12:
        return session
    return session[-8:] if _TIME_FIRST.fullmatch(session) else session[:8]
