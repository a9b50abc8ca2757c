"""What every host's installer needs: the command that runs the quick client, and a record of where it is put."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import workface_client
from workface_client.places import Places
from workfaced.files import interpreter, read_or_empty, sign_of_package, write_atomically


def client_command(places: Places, module: str, *args: str) -> list[str]:
    """Return the command that a host runs for a module of the quick client.

    It loads no site-packages, and uses no entry script, which would exit 2 once it was missing.
    """
    # Installed again on another Python, the package is in the same place but for the version in its path.
    here = "python{}.{}/".format(*sys.version_info)
    there = "'python%d.%d/'%sys.version_info[:2]"
    code = (
        f"import sys;p=sys.argv[1];sys.path+=p.replace({here!r},{there}),p\n"
        f"try:from workface_client.{module} import main\nexcept ImportError:0\nelse:main(*sys.argv[2:])"
    )
    library = Path(workface_client.__file__).parents[1]
    return [interpreter(), "-I", "-S", "-X", "utf8", "-c", code, str(library), places.root, places.local, *args]


def gone_message(how_to_remove: str) -> str:
    return f"workfaced is no longer installed. Install it again, or {how_to_remove}"


def hook_script(command: list[str], if_gone: str, first: str = "") -> bytes:
    """Return a shell script that runs `first`, and then the command or, once the package is gone, `if_gone`."""
    is_here = f"[ -e {shlex.quote(sign_of_package())} ] && [ -x {shlex.quote(command[0])} ]"
    return os.fsencode(f'#!/bin/sh\n{is_here} || {{\n{if_gone}\nexit 0\n}}\n{first}exec {shlex.join(command)} "$@"\n')


def say_at_session_start(line: str) -> str:
    """Return shell code that shows the owner a line, if the hook's event is a session's start."""
    reply = shlex.quote(json.dumps({"systemMessage": line}))
    return f"""case $(command -p cat) in *'"SessionStart"'*) printf '%s\\n' {reply};; esac"""


def run_adapter(command: list[str], request: str) -> str:
    """Run an installed adapter on one request, for `doctor`, and return all that it prints."""
    done = subprocess.run(command, input=f"{request}\n".encode(), capture_output=True, timeout=30)
    return (done.stdout + done.stderr).decode(errors="replace")


class Profiles:
    """The places that one host has been installed in. Its variable for its folder may differ from shell to shell."""

    def __init__(self, record: Path) -> None:
        self._record = record

    def all(self) -> set[Path]:
        return {Path(os.fsdecode(path)) for path in read_or_empty(self._record).split(b"\0") if path}

    def add(self, path: Path) -> None:
        self._save(self.all() | {path})

    def remove(self, path: Path) -> set[Path]:
        """Forget a place, and return the others."""
        rest = self.all() - {path}
        if rest:
            self._save(rest)
        else:
            self._record.unlink(missing_ok=True)
        return rest

    def _save(self, paths: set[Path]) -> None:
        write_atomically(self._record, b"\0".join(map(os.fsencode, sorted(paths))))
