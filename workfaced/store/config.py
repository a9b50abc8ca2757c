"""Reads config.toml. A mistake in it never switches a setting back to its default: the last good value stays."""

import difflib
import io
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from workfaced import files, settings
from workfaced.settings import Settings


class Config(Struct, frozen=True):
    settings: Settings
    # A line for the owner about each mistake.
    problems: tuple[str, ...]


class ConfigFile:
    def __init__(self, path: Path, local: Path) -> None:
        self._path = path
        self._last_good_path = local / "last-good-config.json"
        self._parsed: tuple[bytes, Config] | None = None
        self._unsaved: Settings | None = None

    def read(self) -> Config:
        try:
            data = files.read_or_empty(self._path)
        except OSError as error:
            return self._unreadable(str(error.strerror), b"")
        if not self._parsed or self._parsed[0] != data:
            self._parsed = data, self._parse(data)
            # A file that is being saved in place is empty for a moment.
            if data or not self._path.exists():
                self._unsaved = self._parsed[1].settings
        return self._parsed[1]

    def save_last_good(self) -> None:
        """Save what `read` last found, to fall back on."""
        if self._unsaved is None:
            return
        with suppress(OSError):  # tried again after the next request
            if self._unsaved != (self._last_good() or Settings()):
                files.write_atomically(self._last_good_path, msgspec.json.encode(self._unsaved), 0o600)
            self._unsaved = None

    def _parse(self, data: bytes) -> Config:
        try:
            values = tomllib.loads(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
        except UnicodeDecodeError:
            return self._unreadable("it is not UTF-8; save it as UTF-8", data)
        except tomllib.TOMLDecodeError as error:
            return self._unreadable(str(error), data)

        # A bad value or a misspelt name stands for a setting that the owner still wants.
        meant = (difflib.get_close_matches(name, Settings.__struct_fields__, n=1, cutoff=0.8) for name in values)
        last_good = self._last_good() or Settings()
        base = Settings(**{name: getattr(last_good, name) for names in meant for name in names})
        return Config(*settings.overlay(base, values, str(self._path)))

    def _unreadable(self, cause: str, data: bytes) -> Config:
        problem = f"{self._path} cannot be read ({cause})."
        last_good = self._last_good()
        if last_good:
            return Config(last_good, (f"{problem} The last settings that could be read still apply.",))
        salvaged, _ = settings.overlay(Settings(), _lines_that_parse(data), "")
        return Config(salvaged, (f"{problem} Only its good lines apply.",))

    def _last_good(self) -> Settings | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(files.read_or_empty(self._last_good_path), type=Settings)
        return None


def _lines_that_parse(data: bytes) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for line in data.decode("utf-8-sig", errors="replace").splitlines():
        with suppress(tomllib.TOMLDecodeError):
            values |= tomllib.loads(line)
    return values
