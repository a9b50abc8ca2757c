"""When Claude Code compacts by itself. Hooks are not told, so it is worked out."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec import Struct

from workfaced.hosts.claude_code import policy, settings_file
from workfaced.hosts.claude_code.config import config_dir
from workfaced.hosts.claude_code.running import host_flag
from workfaced.hosts.claude_code.settings_file import SettingsFile

_RESERVED_TOKENS = 33_000
_OUTPUT_TOKENS = 20_000
_SMALLEST_WINDOW = 100_000
_LARGEST_WINDOW = 1_000_000


class Threshold(Struct, frozen=True):
    tokens: int
    source: str


def threshold(
    env: Mapping[str, str], home: str, project: str | None, model: str, model_window: int | None
) -> Threshold:
    """Return the fill at which Claude Code compacts by itself, and what that follows from."""
    window, source = _window(env, home, project, model)
    window = min(window, model_window or window)
    tokens = window - _RESERVED_TOKENS
    with suppress(ValueError):
        percent = float(env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", ""))
        if 0 < percent <= 100:
            tokens = min(tokens, int((window - _OUTPUT_TOKENS) * percent / 100))
            source += " and CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
    return Threshold(max(tokens, 1), source)


def _window(env: Mapping[str, str], home: str, project: str | None, model: str) -> tuple[int, str]:
    for value, source in _window_settings(env, home, project, model):
        window = _tokens(value)
        if window:
            return window, source
    return _default_window(model), f"the default for {model or 'current models'}"


def _window_settings(
    env: Mapping[str, str], home: str, project: str | None, model: str
) -> Iterator[tuple[object, str]]:
    """Yield each place where the window can be set, with its value there, the strongest first."""
    yield env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"), "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
    flag = host_flag(env, "--autocompact")
    yield flag, "--autocompact"
    if flag == "auto":
        return
    for file in _settings_files(env, home, project):
        source = f"autoCompactWindow in {file.path}"
        yield file.get("modelSettings", model.removesuffix("[1m]"), "autoCompactWindow"), source
        yield file.get("autoCompactWindow"), source


def _settings_files(env: Mapping[str, str], home: str, project: str | None) -> Iterator[SettingsFile]:
    profile = config_dir(env, home)
    yield from policy.managed_settings(profile)
    flag = host_flag(env, "--settings")
    if flag and flag.lstrip().startswith("{"):
        yield settings_file.from_text("--settings", flag)
    elif flag:
        yield settings_file.read(os.path.join(project or "/", flag))
    for name in ("settings.local.json", "settings.json") if project else ():
        yield settings_file.read(f"{project}/.claude/{name}")
    yield settings_file.read(f"{profile}/settings.json")


def _default_window(model: str) -> int:
    if re.search(r"claude-3|(opus|sonnet|haiku)-4(-[0-6]\b|-\d{8}|$)", model):
        return _LARGEST_WINDOW if model.endswith("[1m]") else 200_000
    return 400_000 if not model or re.search(r"claude-[a-z]+-\d|^(opus|sonnet|haiku)\b", model) else _LARGEST_WINDOW


def _tokens(value: object) -> int | None:
    """Read a window such as `200000`, `200k` or `1m`. A bare number up to 1,000 counts thousands."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([km]?)", str(value).strip().lower())
    if not found:
        return None
    number = float(found[1])
    tokens = number * {"k": 1000, "m": 1_000_000, "": 1000 if number <= 1000 else 1}[found[2]]
    return int(min(max(tokens, _SMALLEST_WINDOW), _LARGEST_WINDOW))
