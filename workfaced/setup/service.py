"""The login service: a systemd user unit or a LaunchAgent."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

import workface_client
from workface_client.places import INSTALLATION, Places, home
from workface_client.recovery import child_command
from workfaced import files
from workfaced.daemon.builds import entry_script
from workfaced.daemon.process import SERVICE_ATTEMPTS
from workfaced.errors import Refusal

NAME = "workfaced"
_MOST_ATTEMPTS = 10
_BOOTSTRAP_SECONDS = 10


class Manager(ABC):
    name: str
    path: Path

    @abstractmethod
    def is_available(self) -> bool: ...

    @abstractmethod
    def definition(self, places: Places) -> bytes: ...

    @abstractmethod
    def start(self) -> None:
        """Start the service now and at each login, with the definition as it is on disk."""

    @abstractmethod
    def stop(self) -> None:
        """Stop the service, and keep it from starting at login. It is no error if it is not running."""

    @abstractmethod
    def is_active(self) -> bool: ...

    def install(self, places: Places) -> bool:
        """Define and start the service. Return False if it was running as defined already."""
        files.write_atomically(Path(places.local, INSTALLATION), json.dumps({"service": self.name}).encode())
        definition = self.definition(places)
        if files.read_or_empty(self.path) == definition and self.is_active():
            return False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(self.path, definition)
        self.start()
        return True

    def uninstall(self) -> None:
        self.stop()
        self.path.unlink(missing_ok=True)


class Systemd(Manager):
    name = "systemd"

    def __init__(self) -> None:
        self.path = Path(os.environ.get("XDG_CONFIG_HOME") or f"{home()}/.config", "systemd/user", f"{NAME}.service")

    def is_available(self) -> bool:
        return _succeeds("systemctl", "--user", "show-environment")

    def definition(self, places: Places) -> bytes:
        unit = (files.template("systemd") / f"{NAME}.service").read_text("utf-8")
        condition = ["/bin/sh", "-c", 'test -e "$0"', _sign_of_package()]
        for placeholder, words in (("@CONDITION@", condition), ("@COMMAND@", _command(places))):
            unit = unit.replace(placeholder, " ".join(_unit_word(word).replace("$", "$$") for word in words))
        return os.fsencode(unit.replace("@ENVIRONMENT@", _unit_word(f"PATH={_search_path()}")))

    def start(self) -> None:
        _require("systemctl", "--user", "daemon-reload")
        _require("systemctl", "--user", "enable", f"{NAME}.service")
        _require("systemctl", "--user", "restart", f"{NAME}.service")

    def stop(self) -> None:
        _succeeds("systemctl", "--user", "disable", "--now", f"{NAME}.service")

    def uninstall(self) -> None:
        super().uninstall()
        _succeeds("systemctl", "--user", "daemon-reload")

    def is_active(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", "--quiet", f"{NAME}.service")


class Launchd(Manager):
    name = "launchd"

    def __init__(self) -> None:
        self.path = Path(home(), "Library/LaunchAgents", f"{NAME}.plist")
        self._domain = f"gui/{os.getuid()}"

    def is_available(self) -> bool:
        return _succeeds("launchctl", "print", self._domain)

    def definition(self, places: Places) -> bytes:
        agent = plistlib.loads((files.template("launchd") / f"{NAME}.plist").read_bytes())
        # Login Items shows the program's name, so it is a script with ours.
        agent["ProgramArguments"] = [f"{places.local}/{NAME}"]
        agent["EnvironmentVariables"] = {"PATH": _search_path()}
        return plistlib.dumps(agent)

    def install(self, places: Places) -> bool:
        # launchd would try a job that cannot start every 10 s for ever. After a few tries it exits 0 until next login.
        attempts = shlex.quote(f"{places.local}/{SERVICE_ATTEMPTS}")
        give_up = f"printf . >>{attempts}\n[ $(wc -c <{attempts}) -le {_MOST_ATTEMPTS} ] || exec rm {attempts}"
        script = os.fsencode(f"#!/bin/sh\n{give_up}\nexec {shlex.join(_command(places))}\n")
        path = Path(places.local, NAME)
        if files.read_or_empty(path) != script:
            files.write_atomically(path, script, 0o755)
            self.path.unlink(missing_ok=True)
        return super().install(places)

    def start(self) -> None:
        self.stop()
        # It fails while the old job is still leaving.
        bootstrap = ("launchctl", "bootstrap", self._domain, str(self.path))
        deadline = time.monotonic() + _BOOTSTRAP_SECONDS
        while time.monotonic() < deadline:
            if _succeeds(*bootstrap):
                return
            time.sleep(0.25)
        _require(*bootstrap)

    def stop(self) -> None:
        _succeeds("launchctl", "bootout", f"{self._domain}/{NAME}")

    def is_active(self) -> bool:
        with suppress(Refusal):  # it is printed when it is loaded, running or not
            return "state = running" in _require("launchctl", "print", f"{self._domain}/{NAME}")
        return False


def available() -> Manager | None:
    managers = (Launchd(), Systemd()) if sys.platform == "darwin" else (Systemd(), Launchd())
    return next((manager for manager in managers if manager.is_available()), None)


def installed(places: Places) -> Manager | None:
    with suppress(ValueError, OSError):
        name = json.loads(files.read_or_empty(Path(places.local, INSTALLATION))).get("service")
        return next((manager for manager in (Systemd(), Launchd()) if manager.name == name), None)
    return None


def remove(places: Places) -> Manager | None:
    manager = installed(places)
    if manager:
        manager.uninstall()
        Path(places.local, INSTALLATION).write_text("{}")
    return manager


def _command(places: Places) -> list[str]:
    # With the package removed it exits 0, which no manager answers with a restart.
    launcher = ["/bin/sh", "-c", 'test -e "$0" || exit 0; exec "$@"', _sign_of_package()]
    return [*launcher, files.interpreter(), *child_command("workfaced.daemon", places)[1:], "--service"]


def _sign_of_package() -> str:
    """Return a file that shows that we are installed. The script outlasts an upgrade of Python; the package moves."""
    script = entry_script(files.interpreter())
    return script if os.path.exists(script) else workface_client.__file__


def _search_path() -> str:
    """Return the service's PATH. A manager's own may lack the user's git."""
    git = shutil.which("git")
    return ":".join(dict.fromkeys([*([os.path.dirname(git)] if git else []), "/usr/local/bin", "/usr/bin", "/bin"]))


def _unit_word(word: str) -> str:
    return '"' + word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("\n"): "\\n"}) + '"'


def _require(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"`{' '.join(command)}` did not run: {error}") from None
    if done.returncode:
        raise Refusal(f"`{' '.join(command)}` failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def _succeeds(*command: str) -> bool:
    try:
        _require(*command)
    except Refusal:
        return False
    return True
