"""What a repo is known by in any folder: its remote's URL, or else its first commits."""

import configparser
import io
import posixpath
import re
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache

from workfaced.gate import NO_OMISSIONS
from workfaced.notes.tranche import is_plain_remote
from workfaced.reality.checkout import Checkout, Finder
from workfaced.reality.git_process import gitpython

# The scheme, the host, any port, and the path. Without a scheme it is ssh's short form.
_URL = re.compile(r"(?:[\w+.-]+://(?P<host>[\w.-]*)(?::\d*)?(?=/)|(?P<ssh_host>[\w.-]+):(?![:/]/?/))(?P<path>[^?#]*).*")
# A password may hold any sign, so all goes up to the last `@`. Before it there may be a helper's name and a scheme.
_LOGIN = re.compile(r"\A(?:[\w+.-]+::)?(?P<scheme>[\w+.-]+://)?(?:.*(?:@|%40))?")
_MOST_CONFIG_BYTES = 1 << 18


def remote_of(finder: Finder, checkout: Checkout) -> str:
    """Return where a repo was cloned from, as `host/path` or as a folder. No credential is left in it."""
    config = finder.disk.read(f"{checkout.common_dir}/config", _MOST_CONFIG_BYTES)
    urls = remote_urls(config) if "[remote" in config else {}
    url = urls.get("origin") or min(urls.values(), default="")
    return without_login(url, checkout.repo) if url else ""


@lru_cache(maxsize=32)
def remote_urls(config: str) -> dict[str, str]:
    """Return the first URL of each remote in the text of a repo's config. Files that it includes are not read."""
    file = io.BytesIO(config.encode(errors="replace"))
    file.name = "config"
    urls = {}
    with suppress(configparser.Error):
        parser = gitpython().GitConfigParser(file, read_only=True, merge_includes=False)
        for section in parser.sections():
            if section.startswith('remote "') and parser.has_option(section, "url"):
                urls[section.split('"')[1]] = str(parser.get_values(section, "url")[0])
    return urls


def without_login(url: str, repo: str) -> str:
    """Return a remote's URL as `host/path` or as a folder; or nothing, if we cannot tell what in it is a password."""
    bare = _LOGIN.sub(r"\g<scheme>", url)
    found = _URL.fullmatch(bare)
    host = found and (found["host"] or found["ssh_host"])
    if found and host:
        remote = f"{host}/{found['path'].strip('/').removesuffix('.git')}".lower()
    elif bare == url:
        remote = posixpath.normpath(posixpath.join(repo, found["path"] if found else url)).removesuffix("/.git")
    else:
        return ""
    return remote if is_plain_remote(remote) and NO_OMISSIONS.clean(remote) == remote else ""


def signature_of(finder: Finder, checkout: Checkout) -> Hashable:
    """Return a value that differs for another repo in the same folder, and once an empty repo has a commit."""
    try:
        status = finder.disk.stat(f"{checkout.common_dir}/objects/info")
    except OSError:
        return checkout.common_dir, None
    return checkout.common_dir, status.st_ino, status.st_mtime_ns, bool(finder.head(checkout).sha)
