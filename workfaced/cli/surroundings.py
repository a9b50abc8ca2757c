"""Works out which host's shell a command runs in. An agent that another has started inherits the outer variables."""

import os
from collections.abc import Mapping

from workface_client.hosts import AGENT_VARIABLES
from workfaced.hosts import HOSTS
from workfaced.hosts.base import Host


def innermost_host() -> tuple[Host | None, str | None]:
    """Return the host that runs this shell, if one does, and its session. Raises LookupError if we cannot tell."""
    signs = {name: host for host in HOSTS for name in _variables_of(host) if os.environ.get(name)}
    sessions = [name for name, host in signs.items() if name in host.session_variables]
    if len(set(signs.values())) > 1 or len(sessions) > 1:
        innermost = _set_by_nearest_ancestor(signs)
        if len(set(innermost.values())) != 1:
            raise LookupError(" and ".join(dict.fromkeys(host.title for host in signs.values())))
        signs = innermost
    host = next(iter(signs.values()), None)
    return host, next((os.environ[name] for name in sessions if name in signs), None)


def _variables_of(host: Host) -> tuple[str, ...]:
    return (*host.session_variables, *AGENT_VARIABLES.get(host.name, ()))


def _set_by_nearest_ancestor(signs: Mapping[str, Host]) -> dict[str, Host]:
    """Return the variables that were set last on the way down to this process, or none if that cannot be seen."""
    import psutil

    try:
        for ancestor in psutil.Process().parents():
            inherited = ancestor.environ()
            added = {name: host for name, host in signs.items() if inherited.get(name) != os.environ[name]}
            if added:
                return added
    except psutil.Error:
        return {}
    return {}
