"""The pages of `--help`. Typer's own show each option's Python type."""

from collections import defaultdict
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

from workfaced.cli.shorthand import SHORT_FLAGS

_FIRST_DAY = ("start", "attach", "list", "panel", "search", "done")
_SHORT_BY_LONG = {long: short for short, long in SHORT_FLAGS.items()}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(_placeholder(it) for it in self.params if isinstance(it, TyperArgument)), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_head(self, ctx, formatter)
        arguments = [(_placeholder(it), it.help or "") for it in self.params if isinstance(it, TyperArgument)]
        _write_list(formatter, "Arguments", arguments)
        _write_list(formatter, "Options", _options(self, ctx))
        if self.epilog:
            with formatter.section("Example"):
                formatter.write(f"  {self.epilog}\n")


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_head(self, ctx, formatter)
        is_top = ctx.parent is None
        groups = defaultdict[str, list[tuple[str, str]]](list)
        for name in dict.fromkeys((*(_FIRST_DAY if is_top else ()), *self.commands)):
            command = self.commands[name]
            title = getattr(command, "rich_help_panel", None) if is_top else "Commands"
            groups["On your first day" if is_top and name in _FIRST_DAY else str(title)].append(
                (name, command.help or "")
            )
        for title, rows in groups.items():
            _write_list(formatter, title, rows)
        _write_list(formatter, "Options", _options(self, ctx))


def _write_head(command: TyperCommand | TyperGroup, ctx: Any, formatter: Any) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    formatter.write_text(command.help or "")


def _write_list(formatter: Any, title: str, rows: list[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows)


def _placeholder(argument: TyperArgument) -> str:
    name = (argument.metavar or argument.name or "").upper() + ("..." if argument.nargs < 0 else "")
    return name if argument.required else f"[{name}]"


def _options(command: TyperCommand | TyperGroup, ctx: Any) -> list[tuple[str, str]]:
    rows = []
    for option in command.get_params(ctx):
        if not (isinstance(option, TyperArgument) or getattr(option, "hidden", False)):
            names = ", ".join(filter(None, (_SHORT_BY_LONG.get(option.opts[0]), option.opts[0])))
            rows.append((f"{names} {option.metavar or ''}".rstrip(), getattr(option, "help", "")))
    return rows
