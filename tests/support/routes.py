"""Every route into a host, installed and ready, and the steps that most scenarios share."""

import os
from functools import partial

import pytest

from support.api import Reply
from support.host import Host
from support.other_hosts import Codex, OpenCode, OpenCode2, Pi
from support.toy import ToyDriver
from workfaced.hosts.claude_code.config import FIRST_WITH_HOOKS, FIRST_WITH_MOD, dotted


def claude(lab, route, version=None, managed=None):
    if version := version or os.environ.get("PYTEST_CLAUDE_VERSION"):
        lab.use_claude(version)
        lab.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "400000"  # without it, the oldest waits for a too-long error
    if managed:
        lab.manage(managed)
    return Host(lab).install_shared(route).allow_as_advised()


DRIVERS = {
    "claude-mod": partial(claude, route="mod"),
    "claude-hooks": partial(claude, route="hooks"),
    "oldest-mod": partial(claude, route="mod", version=dotted(FIRST_WITH_MOD)),
    "oldest-hooks": partial(claude, route="hooks", version=dotted(FIRST_WITH_HOOKS)),
    "guarded": partial(claude, route="mod", managed={"permissions": {"deny": ["WebFetch"]}}),
    "codex": lambda lab: Codex(lab).install().approve(),
    "codex-remote": lambda lab: Codex(lab, provider="OpenAI").install().approve(),
    "codex-unapproved": lambda lab: Codex(lab).install(),
    "opencode": lambda lab: OpenCode(lab).install(),
    "opencode2": lambda lab: OpenCode2(lab).install(),
    "pi": lambda lab: Pi(lab).install(),
    "toy": ToyDriver,
}


SIX_ROUTES = ("claude-mod", "claude-hooks", "codex", "opencode", "opencode2", "pi")


def without_us(name, lab):
    """The same host with no plugin, as a control."""
    return (
        Host(lab)
        if name.startswith("claude")
        else {"codex": Codex, "opencode": OpenCode, "opencode2": OpenCode2, "pi": Pi}[name](lab)
    )


def on(*names):
    """Runs a test with the fixture `driver` for each of those routes."""
    return pytest.mark.parametrize("driver", names, indirect=True)


def attached(driver, tranche="orders"):
    driver.attach(session := driver.session(), tranche)
    session.send("begin")
    return session


def after_compaction(driver, session):
    driver.compact(session)
    session.send("go on")
    return driver.sent


def run_in_shell(driver, session, command):
    """Has the agent run a command."""
    driver.api.script(Reply(tool=driver.shell(command)))
    session.send("run it")
