"""What both service managers have in common. Neither may touch a service that is another home's or another root's."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from workface_client.places import INSTALLATION, Places
from workface_client.recovery import child_command
from workfaced import files
from workfaced.errors import Refusal

NAME = "workfaced"
# A manager may refuse a definition that others can write.
_MODE = 0o644


class Record(Struct, frozen=True, omit_defaults=True):
    service: str = ""
    # Where the definition was written. Without the manager, another shell could not tell.
    file: str = ""


def read_record(places: Places) -> Record:
    with suppress(msgspec.DecodeError, OSError):
        return msgspec.json.decode(files.read_or_empty(Path(places.local, INSTALLATION)), type=Record)
    return Record()


class Manager(ABC):
    name: str

    def __init__(self, places: Places) -> None:
        self.places = places

    @property
    @abstractmethod
    def path(self) -> Path:
        """Return where the manager looks for the definition."""

    @abstractmethod
    def is_reachable(self) -> bool: ...

    @abstractmethod
    def is_another_homes(self) -> bool: ...

    @abstractmethod
    def loaded_from(self) -> str:
        """Return the file that the manager has a service of our name from, if it has one."""

    @abstractmethod
    def definition(self) -> bytes: ...

    @abstractmethod
    def serves_our_root(self, definition: bytes) -> bool: ...

    @abstractmethod
    def start(self) -> None:
        """Start the service now and at each login, with the definition as it is on disk."""

    @abstractmethod
    def wake(self) -> None:
        """Start the service as it is loaded. Raises Refusal if it does not start."""

    @abstractmethod
    def stop(self) -> None:
        """Stop the service, and keep it from starting at login. It is no error if it is not running."""

    @abstractmethod
    def is_active(self) -> bool: ...

    def remove_file(self, path: Path) -> None:
        path.unlink()

    def reload(self) -> None:  # noqa: B027
        """Have the manager forget a definition that is gone."""

    def why_not_ours(self) -> str:
        """Return why the service of our name must be left alone, or nothing if it is ours or there is none."""
        if self.is_another_homes():
            return f"{self.name} serves another home folder than {self.places.home()}"
        loaded = self.loaded_from()
        if loaded and os.path.realpath(loaded) != os.path.realpath(self.path):
            return f"{self.name} has loaded {loaded}, which is not our file"
        existing = files.read_or_empty(self.path)
        if existing and not self.serves_our_root(existing):
            return f"{self.path} serves another root than {self.places.root}"
        return ""

    def has_loaded_ours(self) -> bool:
        return self.is_reachable() and self.path.exists() and not self.why_not_ours()

    def install(self) -> bool:
        """Define and start the service. Return False if it was running as defined already."""
        for stray in self._our_files():
            if os.path.realpath(stray) != os.path.realpath(self.path):
                self.remove_file(stray)
        self._record(Record(self.name, str(self.path)))
        definition = self.definition()
        if files.read_or_empty(self.path) == definition and self.is_active():
            return False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(self.path, definition, _MODE)
        self.path.chmod(_MODE)
        self.start()
        return True

    def uninstall(self) -> Iterator[str]:
        """Yield a line for each thing that it does, or cannot do."""
        is_loaded = self.has_loaded_ours()
        if is_loaded:
            self.stop()
        for path in self._our_files():
            self.remove_file(path)
            yield f"Removed the login service {path}."
        if is_loaded:
            self.reload()
        elif not self.is_reachable():
            yield f"{self.name} cannot be reached from this shell. It will forget the service at your next login."
        self._record(Record())

    def _our_files(self) -> list[Path]:
        recorded = read_record(self.places).file
        paths = dict.fromkeys([self.path, Path(recorded or self.path)])
        return [path for path in paths if path.exists() and self.serves_our_root(files.read_or_empty(path))]

    def _record(self, record: Record) -> None:
        files.write_atomically(Path(self.places.local, INSTALLATION), msgspec.json.encode(record))


def daemon_command(places: Places) -> list[str]:
    # With the package removed it exits 0, which no manager answers with a restart.
    launcher = ["/bin/sh", "-c", 'test -e "$0" || exit 0; exec "$@"', files.sign_of_package()]
    return [*launcher, files.interpreter(), *child_command("workfaced.daemon", places)[1:], "--service"]


def search_path() -> str:
    """Return the service's PATH. A manager's own may lack the user's git."""
    git = shutil.which("git")
    return ":".join(dict.fromkeys([*([os.path.dirname(git)] if git else []), "/usr/local/bin", "/usr/bin", "/bin"]))


def output_of(*command: str) -> str:
    """Run a command, and return what it prints. Raises Refusal if it fails."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"`{' '.join(command)}` did not run: {error}") from None
    if done.returncode:
        raise Refusal(f"`{' '.join(command)}` failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def attempt(*command: str) -> str | None:
    """Run a command, and return what it prints, or None if it fails."""
    try:
        return output_of(*command)
    except Refusal:
        return None
