"""The systemd user unit. `systemctl --user` reaches the same manager whatever HOME and XDG_CONFIG_HOME say."""

import codecs
import os
import re
import shlex
from functools import cached_property
from pathlib import Path

from workfaced import files
from workfaced.errors import Refusal
from workfaced.login_service.manager import NAME, Manager, attempt, daemon_command, output_of, search_path

_UNIT = f"{NAME}.service"
_SYSTEMCTL = ("systemctl", "--user")


class Systemd(Manager):
    name = "systemd"

    @cached_property
    def path(self) -> Path:
        # The first place that the manager searches lies beside its folder for the user's own units.
        searched = shlex.split(attempt(*_SYSTEMCTL, "show", "--property=UnitPath", "--value") or "")
        if searched and searched[0].endswith("/user.control") and not self.is_another_homes():
            return Path(searched[0].removesuffix(".control"), _UNIT)
        return Path(self.places.home(), ".config/systemd/user", _UNIT)

    @cached_property
    def _environment(self) -> str | None:
        return attempt(*_SYSTEMCTL, "show-environment")

    def is_reachable(self) -> bool:
        return self._environment is not None

    def is_another_homes(self) -> bool:
        found = re.search(r"^HOME=(?:\$'(.*)'|(.*))$", self._environment or "", re.MULTILINE)
        if not found:
            return False
        home = found[2] or os.fsdecode(codecs.escape_decode(os.fsencode(found[1] or ""))[0])
        return os.path.realpath(home) != os.path.realpath(self.places.home())

    def loaded_from(self) -> str:
        return (attempt(*_SYSTEMCTL, "show", _UNIT, "--property=FragmentPath", "--value") or "").rstrip("\n")

    def definition(self) -> bytes:
        unit = (files.template("systemd") / _UNIT).read_text("utf-8")
        unit = unit.replace("@CONDITION@", _command_line("/bin/sh", "-c", 'test -e "$0"', files.sign_of_package()))
        unit = unit.replace("@COMMAND@", _command_line(*daemon_command(self.places)))
        return os.fsencode(unit.replace("@ENVIRONMENT@", _quoted(f"PATH={search_path()}")))

    def serves_our_root(self, definition: bytes) -> bool:
        return os.fsencode(_command_line("--root", self.places.root)) in definition

    def start(self) -> None:
        output_of(*_SYSTEMCTL, "daemon-reload")
        output_of(*_SYSTEMCTL, "enable", _UNIT)
        self._launch("restart")

    def wake(self) -> None:
        self._launch("start")
        if not self.is_active():
            raise Refusal(f"systemd has skipped {_UNIT}.")

    def stop(self) -> None:
        attempt(*_SYSTEMCTL, "disable", "--now", _UNIT)

    def remove_file(self, path: Path) -> None:
        path.unlink()
        (path.parent / "default.target.wants" / _UNIT).unlink(missing_ok=True)

    def reload(self) -> None:
        attempt(*_SYSTEMCTL, "daemon-reload")

    def is_active(self) -> bool:
        return attempt(*_SYSTEMCTL, "is-active", "--quiet", _UNIT) is not None

    def _launch(self, verb: str) -> None:
        attempt(*_SYSTEMCTL, "reset-failed", _UNIT)  # or one that has hit its start limit would stay down
        output_of(*_SYSTEMCTL, verb, _UNIT)


def _command_line(*words: str) -> str:
    return " ".join(_quoted(word).replace("$", "$$") for word in words)


def _quoted(word: str) -> str:
    return '"' + word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("%"): "%%", ord("\n"): "\\n"}) + '"'
