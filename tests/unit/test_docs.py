"""The docs list what the code has."""

import re

import msgspec

from support.lab import REPO
from workfaced.commands.verb import in_order
from workfaced.settings import Settings

COMMANDS = (REPO / "docs/commands.md").read_text("utf-8")


def settings_table():
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    for name, row in msgspec.json.schema(Settings)["$defs"]["Settings"]["properties"].items():
        meaning = row["title"] if name.startswith("color_") else row["description"]
        choices = f": {', '.join(f'`{choice}`' for choice in row['enum'])}" if "enum" in row else ""
        default = "Unset" if row["default"] is None else f"`{msgspec.json.encode(row['default']).decode()}`"
        rows.append(f"| `{name}` | {default} | {meaning}{choices} |")
    return "\n".join(rows)


def test_the_table_of_settings_is_the_structs():
    assert settings_table() in COMMANDS, f"docs/commands.md should have:\n{settings_table()}"


def verbs_table():
    who = {"tool": "Anyone, and the tool", "anyone": "Anyone", "people": "Not an agent", "owner": "The owner"}
    rows = [f"| `{verb.shell_usage}` | {verb.meaning} | {who[verb.audience]} |" for verb in in_order()]
    return "\n".join(["| Verb | Does | Who |", "|---|---|---|", *rows])


def test_the_table_of_verbs_is_the_declarations():
    assert verbs_table() in COMMANDS, f"docs/commands.md should have:\n{verbs_table()}"


def test_every_link_between_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in (*REPO.glob("*.md"), *REPO.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {path}#{anchor}"
