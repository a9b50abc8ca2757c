"""The LaunchAgent."""

import os
import plistlib
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

from workface_client.places import START_ERRORS
from workfaced import files
from workfaced.login_service.manager import NAME, Manager, attempt, daemon_command, output_of, search_path

# In the local folder: one byte for each start since the last that succeeded.
SERVICE_ATTEMPTS = "service.attempts"

_MOST_ATTEMPTS = 10
_BOOTSTRAP_SECONDS = 10
_DOMAIN = f"gui/{os.getuid()}"
_JOB = f"{_DOMAIN}/{NAME}"


class Launchd(Manager):
    name = "launchd"

    @property
    def path(self) -> Path:
        return Path(self.places.home(), "Library/LaunchAgents", f"{NAME}.plist")

    def is_reachable(self) -> bool:
        return attempt("launchctl", "print", _DOMAIN) is not None

    def is_another_homes(self) -> bool:
        """launchd loads a file from anywhere. Another home's job shows by the file that it was loaded from."""
        return False

    def loaded_from(self) -> str:
        found = re.search(r"^\s*path = (.+)$", attempt("launchctl", "print", _JOB) or "", re.MULTILINE)
        return found[1] if found else ""

    def definition(self) -> bytes:
        agent = plistlib.loads((files.template("launchd") / f"{NAME}.plist").read_bytes())
        # Login Items shows the program's name, so it is a script with ours.
        agent["ProgramArguments"] = [f"{self.places.local}/{NAME}"]
        agent["EnvironmentVariables"] = {"PATH": search_path()}
        agent["StandardErrorPath"] = f"{self.places.local}/{START_ERRORS}"
        return plistlib.dumps(agent)

    def serves_our_root(self, definition: bytes) -> bool:
        with suppress(ValueError, LookupError, OSError, ExpatError):
            arguments = plistlib.loads(definition)["ProgramArguments"]
            command = shlex.join(arguments) if arguments[1:] else os.fsdecode(files.read_or_empty(arguments[0]))
            # With its script gone, it serves nobody.
            return not command or f"{shlex.join(['--root', self.places.root])} " in command
        return False

    def install(self) -> bool:
        # launchd would try a job that cannot start every 10 s for ever. After a few tries it exits 0 until next login.
        attempts = shlex.quote(f"{self.places.local}/{SERVICE_ATTEMPTS}")
        give_up = f"printf . >>{attempts}\n[ $(wc -c <{attempts}) -le {_MOST_ATTEMPTS} ] || exec rm {attempts}"
        # launchd only ever appends to it.
        empty_errors = f": >{shlex.quote(f'{self.places.local}/{START_ERRORS}')}"
        script = os.fsencode(f"#!/bin/sh\n{give_up}\n{empty_errors}\nexec {shlex.join(daemon_command(self.places))}\n")
        path = Path(self.places.local, NAME)
        if files.read_or_empty(path) != script:
            files.write_atomically(path, script, 0o755)
            self.path.unlink(missing_ok=True)
        return super().install()

    def start(self) -> None:
        self.stop()
        attempt("launchctl", "enable", _JOB)  # a label that was once disabled stays so, and is refused
        # It fails while the old job is still leaving.
        bootstrap = ("launchctl", "bootstrap", _DOMAIN, str(self.path))
        deadline = time.monotonic() + _BOOTSTRAP_SECONDS
        while time.monotonic() < deadline:
            if attempt(*bootstrap) is not None:
                return
            time.sleep(0.25)
        output_of(*bootstrap)

    def wake(self) -> None:
        output_of("launchctl", "kickstart", _JOB)

    def stop(self) -> None:
        attempt("launchctl", "bootout", _JOB)

    def is_active(self) -> bool:
        # It is printed when it is loaded, running or not.
        return "state = running" in (attempt("launchctl", "print", _JOB) or "")
