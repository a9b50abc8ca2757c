"""Renders the one file that such a host loads."""

import json
import re
import shlex
import shutil
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from workface_client.places import Places
from workfaced import files
from workfaced.errors import REINSTALL, CheckFailed, Refusal
from workfaced.hosts import probe, slash, tool
from workfaced.hosts.adapter import Profiles, client_command, gone_message, run_adapter
from workfaced.hosts.base import Host, Setup
from workfaced.pipeline import Pipeline

_HEADER = b"// Written by `workface install`, which will write it again.\n"


class ExtensionSetup(Setup):
    # The host's own modules in hooks/, each after those that it imports.
    MODULES: tuple[str, ...]

    def __init__(self, host: Host, places: Places) -> None:
        self._host = host
        self.places = places
        self._profiles = Profiles(Path(places.local, f"{host.name}.files"))

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def probe_command(self) -> list[str]:
        """Return a command with which the host loads its extensions, asks no model anything, and exits."""

    def constants(self) -> dict[str, Any]:
        """Return what the JavaScript knows as `installed`."""
        return {
            "header": _HEADER.decode(),
            "tool": tool.specification(),
            "description": slash.DESCRIPTION,
            "sessionVariable": self._host.session_variables[0],
        }

    def why_not_loaded(self) -> str:
        """Name a setting of the host's that keeps it from loading the file, if there is one."""
        return ""

    def is_found(self) -> bool:
        return shutil.which(self._host.name) is not None

    def is_installed(self) -> bool:
        return bool(self._profiles.all())

    def require_installable(self) -> None:
        if not (files.read_or_empty(self.path) or _HEADER).startswith(_HEADER):
            raise Refusal(f"{self.path} is not ours, so nothing was changed. Move it away first.")

    def install(self, flags: Collection[str]) -> Iterator[str]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._profiles.add(self.path)
        if self._render(self.path):
            yield f"Wrote {self.path}. Restart {self._host.title}; from then on it works with nothing typed."
        else:
            yield f"{self._host.title} is up to date."

    def uninstall(self) -> Iterator[str]:
        if files.read_or_empty(self.path).startswith(_HEADER):
            self.path.unlink()
            yield f"Removed {self.path}."
        self._profiles.remove(self.path)

    def refresh(self) -> None:
        for path in self._profiles.all():
            if files.read_or_empty(path).startswith(_HEADER):
                self._render(path)

    def compact(self, session: str) -> str:
        request = {"event": "requesting", "session": session, "summarizedAt": 1}
        return run_adapter(self._bridge(self.path), f"{session} {json.dumps(request)}")

    def checks(self, pipeline: Pipeline) -> dict[str, Callable[[], str]]:
        return {self._host.name: self._check}

    def _check(self) -> str:
        name = self._host.name
        if not self.is_found():
            raise CheckFailed(
                f"`{name}` is not on PATH", f"Add its folder to PATH, or run `workface uninstall {name}`."
            )
        if files.read_or_empty(self.path) != self._script(self.path):
            raise CheckFailed(
                f"{self.path} is missing, or does not match this build", f"Run `workface install {name}`."
            )
        command = self.probe_command()
        if not probe.ops_sent_by(command, self.places):
            reason = self.why_not_loaded()
            found = f"`{shlex.join(command)}` did not load {self.path}, so no notes would arrive"
            fix = f"Run that to see what it says, and look for a setting that turns extensions off. {REINSTALL}"
            raise CheckFailed(f"{reason}, and {found}" if reason else found, "Remove that." if reason else fix)
        return f"{self._host.title} loads {self.path}"

    def _bridge(self, path: Path) -> list[str]:
        return client_command(self.places, "bridge", str(path), self._host.ops[0])

    def _render(self, path: Path) -> bool:
        # Whole or not at all: a file that does not parse can keep the host from starting.
        script = self._script(path)
        is_changed = files.read_or_empty(path) != script
        if is_changed:
            files.write_atomically(path, script)
        return is_changed

    def _script(self, path: Path) -> bytes:
        """Join our modules into one file. The host takes each export for a plugin, so only the last one's stays."""
        installed = self.constants() | {"path": str(path), "bridge": self._bridge(path)}
        installed |= {"package": files.sign_of_package(), "gone": gone_message(f"delete {path}")}
        names = ("bridge.js", "extension.js", *(f"{self._host.name}/{name}" for name in self.MODULES))
        sources = [(files.template("hooks") / name).read_text("utf-8") for name in names]
        text = re.sub(r"(?m)^import .* from '\.\.?/.*\n|^export (?!default)", "", "\n".join(sources))
        return _HEADER + f"const installed = {json.dumps(installed, indent=2)}\n\n{text}".encode()
