"""The docs list what the code has."""

import msgspec

from support.lab import REPO
from workfaced.cli.verbs import app
from workfaced.operations.verbs import VERBS
from workfaced.settings import Settings

COMMANDS = (REPO / "docs/commands.md").read_text("utf-8")


def settings_table():
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, row in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        meaning = row["title"] if name.startswith("color_") else row["description"]
        choices = f": {', '.join(f'`{choice}`' for choice in row['enum'])}" if "enum" in row else ""
        rows.append(f"| `{name}` | `{msgspec.json.encode(row['default']).decode()}` | {meaning}{choices} |")
    return "\n".join(rows)


def test_the_table_of_settings_is_the_structs():
    assert settings_table() in COMMANDS, f"docs/commands.md should have:\n{settings_table()}"


def test_every_verb_has_a_shell_command_and_a_place_in_the_docs():
    assert {command.name or command.callback.__name__ for command in app.registered_commands} == VERBS.keys()
    assert [verb for verb in VERBS if f"`{verb}" not in COMMANDS] == []
