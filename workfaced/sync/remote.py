"""Where a tranche is synced to."""

import os
import re
from contextlib import suppress
from pathlib import PurePath

from msgspec import Struct

from workfaced.errors import Refusal
from workfaced.reality.git_process import GitFailed, run_git

# A password may hold any sign, so a login goes up to the last `@`.
_LOGIN = re.compile(r"\A(?P<scheme>(?:[\w+.-]+::)?[\w+.-]+://)(?P<login>.*)@")
_SHORT_LOGIN = re.compile(r"\A(?P<user>[^/:@]+):.*@(?=[\w.-]+:)")
_IS_URL = re.compile(r"[^/]+:")
# What a repo's own config may have to say on how to reach its remote, as a CI job's does.
_HOW_TO_CONNECT = re.compile(r"credential\.|http\.|url\.|core\.sshcommand$|ssh\.")


class Remote(Struct, frozen=True):
    # As git is to be given it.
    url: str
    # The work tree whose remote it is, and that repo's settings for reaching it.
    repo: str = ""
    settings: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        """Return it as it may be shown and stored."""
        return without_password(self.url)


def named(given: str, cwd: str | None) -> Remote:
    """Return the remote that is given as a URL, a path, or the name of one in the repo at `cwd`."""
    if not given or given.startswith("-") or not given.isprintable():
        raise Refusal("--remote needs a URL, a path, or the name of a remote of this repo.")
    in_repo = _remotes_of(cwd).get(given) if cwd else None
    if in_repo:
        return in_repo
    if _IS_URL.match(given):
        return Remote(given)
    path = os.path.abspath(os.path.expanduser(given))
    if not os.path.exists(path):
        raise Refusal(f"There is no remote named {given!r} in this repo, and no repository at {path}.")
    return Remote(path)


def remembered(shown: str, repo: str) -> Remote:
    """Return a remote that was used before, with what its repo knows of it if it still has the same."""
    return next((it for it in _remotes_of(repo).values() if str(it) == shown), Remote(shown)) if repo else Remote(shown)


def without_password(url: str) -> str:
    found = _LOGIN.match(url)
    if not found:
        return _SHORT_LOGIN.sub(r"\g<user>@", url).partition("?")[0] if _IS_URL.match(url) else url
    # Over HTTP a token may stand in the user's place too.
    user = f"{found['login'].partition(':')[0]}@" if "ssh" in found["scheme"] else ""
    return (found["scheme"] + user + url[found.end() :]).partition("?")[0]


def _remotes_of(folder: str) -> dict[str, Remote]:
    top = next((it for it in _upwards(folder) if os.path.lexists(f"{it}/.git")), folder)
    with suppress(GitFailed, OSError):
        listing = run_git(top, "config", "--local", "--includes", "--list", "-z")
        pairs = [row.partition("\n")[::2] for row in listing.split("\0") if row]
        settings = tuple((key, value) for key, value in pairs if _HOW_TO_CONNECT.match(key))
        urls = {
            key[len("remote.") : -len(".url")]: url
            for key, url in reversed(pairs)
            if re.fullmatch(r"remote\..+\.url", key)
        }
        return {
            name: Remote(url if _IS_URL.match(url) else os.path.normpath(os.path.join(top, url)), top, settings)
            for name, url in urls.items()
        }
    return {}


def _upwards(folder: str) -> list[str]:
    return [folder, *map(str, PurePath(folder).parents)]
