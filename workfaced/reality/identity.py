"""What a repo is known by in any folder: its remote's URL, or else its first commits."""

import posixpath
import re
from collections.abc import Hashable

from workfaced.reality.checkout import Checkout, Finder

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE)
# The scheme, any user and password, the host, any port, and the path. Without a scheme it is ssh's short form.
_URL = re.compile(r"(?:[\w+.-]+://(?:[^/]*@)?([^/:]*)(?::\d*)?|(?:[^/]*@)?([^/:]+):)(?P<path>[^?#]*).*")
_MOST_CONFIG_BYTES = 1 << 18


def remote_of(finder: Finder, checkout: Checkout) -> str:
    """Return where a repo was cloned from, as `host/path` or as a folder. No credential is left in it."""
    urls = dict(reversed(_REMOTE.findall(finder.disk.read(f"{checkout.common_dir}/config", _MOST_CONFIG_BYTES))))
    url = (urls.get("origin") or min(urls.values(), default="")).strip()
    if not (url and url.isprintable()):
        return ""
    found = _URL.fullmatch(url)
    host = (found[1] or found[2] or "") if found else ""
    if found and host:
        return f"{host}/{found['path'].strip('/').removesuffix('.git')}".lower()
    return posixpath.normpath(posixpath.join(checkout.repo, found["path"] if found else url)).removesuffix("/.git")


def signature_of(finder: Finder, checkout: Checkout) -> Hashable:
    """Return a value that differs for another repo in the same folder, and once an empty repo has a commit."""
    try:
        status = finder.disk.stat(f"{checkout.common_dir}/objects/info")
    except OSError:
        return checkout.common_dir, None
    return checkout.common_dir, status.st_ino, status.st_mtime_ns, bool(finder.head(checkout).sha)
