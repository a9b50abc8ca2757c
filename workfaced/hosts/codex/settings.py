"""What a session's layers of config.toml say: where it compacts, and whether it has our tool."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from workfaced.data.record import Record
from workfaced.files import read_or_empty
from workfaced.gather.gatherer import Request
from workfaced.processes import command_line


class SessionSettings(Record, frozen=True):
    """They are read at a session's start, and kept for its other events."""

    kind = "CodexSettings"

    token_limit: int = 0
    has_tool: bool = True


def read(request: Request, cwd: str | None) -> SessionSettings:
    token_limit = 0
    server: dict[str, Any] = {}
    for layer in _layers(request, cwd):
        with suppress(ValueError, TypeError, AttributeError):
            token_limit = int(layer.get("model_auto_compact_token_limit", token_limit))
            server |= layer.get("mcp_servers", {}).get("workface", {})
    is_listed = "workface" in server.get("enabled_tools", ["workface"])
    is_allowed = is_listed and "workface" not in server.get("disabled_tools", [])
    return SessionSettings(token_limit, bool(server) and server.get("enabled") is not False and is_allowed)


def _layers(request: Request, cwd: str | None) -> Iterator[dict[str, Any]]:
    """Yield the layers, the weakest first."""
    folder = Path(request.env.get("CODEX_HOME") or f"{request.home}/.codex")
    words = [
        it for word in command_line(request.parent_pid) for it in (word.split("=", 1) if word[:2] == "--" else [word])
    ]
    own = _file(folder / "config.toml")
    yield own
    profile = next((value for flag, value in pairwise(words) if flag in ("--profile", "-p")), own.get("profile"))
    if profile:
        yield _file(folder / f"{profile}.config.toml")
    for project in (*reversed(Path(cwd).parents), Path(cwd)) if cwd else ():
        if project / ".codex" != folder and project != Path(request.home):
            yield _file(project / ".codex/config.toml")
    yield from (_parse(value.encode(errors="replace")) for flag, value in pairwise(words) if flag in ("--config", "-c"))


def _file(path: Path) -> dict[str, Any]:
    try:
        return _parse(read_or_empty(path))
    except (OSError, ValueError):
        return {}


@lru_cache(maxsize=8)
def _parse(data: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except ValueError:  # Codex reports it, and so does `doctor`
        return {}
