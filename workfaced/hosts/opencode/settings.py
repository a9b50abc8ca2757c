"""What OpenCode 2 does not tell a plugin, and we read from its files: the commands' templates, and its reserve."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from workfaced.files import read_or_empty
from workfaced.gather.gatherer import Request

_STRING_OR_NOISE = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\r?\n.*?\r?\n---[ \t]*\r?\n", re.DOTALL)
# What the host fills in: the arguments, one of them, or a shell command's output.
_SLOT = re.compile(r"(\$ARGUMENTS|\$\d+|!`[^`]*`)")


def reserved_tokens(request: Request, cwd: str | None) -> int | None:
    found = None
    for settings in _settings(request, cwd):
        compaction = settings.get("compaction")
        if isinstance(compaction, dict):
            found = compaction.get("buffer", compaction.get("reserved", found))
    return found if isinstance(found, int) else None


def arguments_in(request: Request, cwd: str | None, text: str) -> str | None:
    """Return what was typed after the command that has expanded to `text`, or None if no template fits it."""
    matches = (_match(template.strip(), text.strip()) for template in _templates(request, cwd))
    return next((typed for typed in matches if typed is not None), None)


def _match(template: str, text: str) -> str | None:
    if not re.search(r"\$(ARGUMENTS|\d)", template):
        template += "$ARGUMENTS"  # the host appends them
    first, *rest = _SLOT.split(template)
    literals = [literal.strip() for literal in rest[1::2]]
    if not (first.strip() or any(literals)) or not text.startswith(first.strip()):
        return None

    typed = []
    position = len(first.strip())
    slots: list[str] = []
    for number, (slot, literal) in enumerate(zip(rest[::2], literals, strict=True), 1):
        slots.append(slot)
        is_last = number == len(literals)
        if not (literal or is_last):
            continue
        end = len(text) - len(literal) if is_last else text.find(literal, position)
        if end < position or not text.startswith(literal, end):
            return None
        # Where typed words run into a command's output, we cannot tell where they end.
        if all(it.startswith("$") for it in slots):
            typed.append(text[position:end].strip())
        slots = []
        position = end + len(literal)
    return " ".join(dict.fromkeys(typed))


def _templates(request: Request, cwd: str | None) -> Iterator[str]:
    for folder in _folders(request, cwd):
        if folder.name.endswith("opencode") or str(folder) == request.env.get("OPENCODE_CONFIG_DIR"):
            for path in (*folder.glob("command/**/*.md"), *folder.glob("commands/**/*.md")):
                with suppress(OSError):
                    yield _FRONT_MATTER.sub("", read_or_empty(path).decode("utf-8-sig", errors="replace"))
    for settings in _settings(request, cwd):
        with suppress(AttributeError, TypeError):
            commands = settings.get("command", {}) | settings.get("commands", {})
            yield from (str(command.get("template", "")) for command in commands.values())


def _settings(request: Request, cwd: str | None) -> Iterator[dict[str, Any]]:
    for folder in _folders(request, cwd):
        for name in ("opencode.json", "opencode.jsonc"):
            with suppress(OSError, ValueError, TypeError):
                text = read_or_empty(folder / name).decode("utf-8-sig")
                yield dict(json.loads(_STRING_OR_NOISE.sub(r"\1", text) or "{}"))


def _folders(request: Request, cwd: str | None) -> list[Path]:
    """Return the folders that may hold settings, the weakest first."""
    default = Path(request.env.get("XDG_CONFIG_HOME") or f"{request.home}/.config", "opencode")
    project = [*reversed(Path(cwd).parents), Path(cwd)] if cwd else []
    inner = (path for folder in project for path in (folder, folder / ".opencode"))
    return [Path(request.env.get("OPENCODE_CONFIG_DIR") or default), *inner]
