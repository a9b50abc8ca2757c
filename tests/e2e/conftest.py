import re
import subprocess

import pytest

from support.copies import LATEST_RELEASE
from support.host import Host, Terminal
from support.matrix import is_in_matrix
from support.notes import ORDERS
from support.other_hosts import OpenCode2, free_port
from support.routes import DRIVERS
from support.terminals import READY


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in (it for it in items if it.path.parent.name == "e2e"):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if is_in_matrix(item.path.name, item.originalname, parameters, LATEST_RELEASE):
            item.add_marker(pytest.mark.matrix)


@pytest.fixture(params=["mod", "hooks"])
def either(request, host):
    """Claude Code with workface installed, by each route in turn."""
    host.lab.write(ORDERS, session=None)
    return host.install_shared(request.param)


@pytest.fixture
def mod(host):
    host.lab.write(ORDERS, session=None)
    return host.install_shared("mod")


@pytest.fixture
def driver(request, lab):
    """A host by the route that `on` names."""
    lab.write(ORDERS, session=None)
    driver = DRIVERS[request.param](lab)
    yield driver
    driver.close()


@pytest.fixture
def terminals(driver):
    """Opens the host's terminal UI, with nothing turned off that starts a shared server."""
    lab = driver.lab
    if isinstance(driver, Host):
        yield driver.terminal
        return
    for config in lab.home.glob(".codex/config.toml"):
        config.write_text(
            re.sub(r"daemon_auto_start = false, |mcp_optional_startup_grace_ms.*", "", config.read_text())
        )
    lab.env.pop("OPENCODE_PASSWORD", None)
    if isinstance(driver, OpenCode2):
        # Its usual port is the same in every home, and its news would cover the prompt.
        subprocess.run(["opencode", "service", "set", "port", str(free_port())], env=lab.env, timeout=60, check=True)
        driver.put(".local/state/opencode/latest/tui/highlights.json", {"seen": driver.folder.partition("-")[2]})

    def open_one():
        terminal = Terminal(lab, command=[driver.name], ready=READY[driver.name])
        driver.processes.append(terminal.process)
        return terminal

    yield open_one
    driver.end_processes()  # a terminal that is still open would start its server again
    if driver.name == "codex" or isinstance(driver, OpenCode2):
        stop = ["app-server", "daemon", "stop"] if driver.name == "codex" else ["service", "stop"]
        subprocess.run([driver.name, *stop], env=lab.env, capture_output=True, timeout=60, check=False)
