"""What every host's installer needs: the command that runs the quick client, and a record of where it is put."""

import os
import subprocess
import sys
from pathlib import Path

import workface_client
from workface_client.places import Places
from workfaced.files import interpreter, read_or_empty, write_atomically


def client_command(places: Places, module: str, *args: str, if_gone: str = "") -> list[str]:
    """Return the command that a host runs for a module of the quick client.

    It loads no site-packages, and uses no entry script, which would exit 2 once it was missing.
    `if_gone` is what a hook, or the first of an event's parts, prints once the package has been removed.
    """
    gone = f"{{'--part=1','--op'}}&{{*sys.argv}}and print({if_gone!r})" if if_gone else "0"
    # Installed again on another Python, the package is in the same place but for the version in its path.
    here = "python{}.{}/".format(*sys.version_info)
    there = "'python%d.%d/'%sys.version_info[:2]"
    code = (
        f"import sys;p=sys.argv[1];sys.path+=p.replace({here!r},{there}),p\n"
        f"try:from workface_client.{module} import main\nexcept ImportError:{gone}\nelse:main(*sys.argv[2:])"
    )
    library = Path(workface_client.__file__).parents[1]
    return [interpreter(), "-I", "-S", "-X", "utf8", "-c", code, str(library), places.root, places.local, *args]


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
