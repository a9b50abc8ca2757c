"""The settings: the one source for config.toml, the plugin's /config rows and the table in the docs."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct

TERMINAL_COLOR = re.compile(r"(black|red|green|yellow|blue|magenta|cyan|white)(Bright)?|gr[ae]y|#([0-9a-fA-F]{3}){1,2}")

BriefPolicy = Literal["always", "attached", "never"]


def _color(what: str) -> Meta:
    return Meta(title=f"Colour of {what}", description="A theme key, a terminal colour name or a hex colour")


class Settings(Struct, frozen=True):
    status_line: Annotated[
        bool, Meta(title="Status line", description="Show the tranche, its size and its age under the prompt")
    ] = False
    follow_clear: Annotated[
        bool | None,
        Meta(
            title="Follow /clear",
            description="Stay attached to any tranche after /clear, or to none. Unset: to the branch's",
        ),
    ] = None
    follow_branch: Annotated[
        bool | None,
        Meta(
            title="Follow the branch",
            description="Every new session attaches to its branch's tranche, or none does. "
            "Unset: an interactive one does, off the default branch",
        ),
    ] = None
    auto_attach: Annotated[
        str, Meta(title="Auto-attach", description="DIR=TRANCHE;…: a new session under DIR attaches to TRANCHE")
    ] = ""
    template: Annotated[
        str, Meta(title="Template", description="A Markdown file that `start` uses in place of the built-in skeleton")
    ] = ""
    updates: Annotated[
        bool, Meta(title="Updates", description="Tell a working agent what others changed in the notes")
    ] = True
    own_words: Annotated[
        int,
        Meta(
            ge=0,
            le=30_000,
            title="Own words",
            description="Characters of your messages that a hand-over quotes; 0 turns off all quoting",
        ),
    ] = 4000
    working_set: Annotated[
        int,
        Meta(
            ge=0,
            le=10_000,
            title="Working set",
            description="Characters that a hand-over spends on files, commands and ids; 0 for none",
        ),
    ] = 3000
    conversations: Annotated[
        Literal["none", "session", "host", "all"],
        Meta(title="Conversations", description="Which conversations an agent may search or be quoted"),
    ] = "host"
    brief: Annotated[
        BriefPolicy,
        Meta(title="Handoff brief", description="Which sessions write a handoff brief before compaction"),
    ] = "always"
    brief_timeout_seconds: Annotated[
        int, Meta(ge=10, le=600, title="Brief timeout", description="Seconds to wait for the brief, from 10 to 600")
    ] = 90
    brief_prompt: Annotated[
        str, Meta(title="Brief prompt", description="The request for the brief; empty means the default")
    ] = ""
    brief_first: Annotated[
        bool,
        Meta(
            title="Brief first",
            description="Finish the brief before the summary starts, so that the summarizer reads it",
        ),
    ] = False
    receipts: Annotated[bool, Meta(title="Receipts", description="Keep a copy of each hand-over and brief")] = True
    compact_threshold: Annotated[
        int,
        Meta(
            ge=0, title="Compaction threshold", description="Tokens at which the host compacts; 0 means we work it out"
        ),
    ] = 0
    compact_at_percent: Annotated[
        int,
        Meta(
            ge=0,
            le=100,
            title="Compact at percent",
            description="Compact at the end of a turn past this share of the threshold; 0 for never",
        ),
    ] = 0
    when_idle: Annotated[
        Literal["nothing", "tell", "flush", "compact"],
        Meta(title="When idle", description="What to do shortly before the prompt cache expires"),
    ] = "nothing"
    idle_minutes: Annotated[
        float,
        Meta(
            ge=0,
            le=1440,
            title="Idle minutes",
            description="Idle minutes before `when_idle` acts; 0 means just before the cache expires",
        ),
    ] = 0
    color_accent: Annotated[str, _color("the title and the owner's diamond")] = ""
    color_sha: Annotated[str, _color("commit shas")] = ""
    color_code: Annotated[str, _color("backticked text")] = ""
    color_time: Annotated[str, _color("timestamps")] = ""
    color_good: Annotated[str, _color("good news")] = ""
    color_warn: Annotated[str, _color("warnings")] = ""
    color_bad: Annotated[str, _color("failures")] = ""

    def folders(self) -> dict[str, str]:
        """Return `auto_attach` as a map from folder to tranche name."""
        pairs = (entry.rpartition("=") for entry in self.auto_attach.split(";") if entry.strip())
        return {folder.strip(): name.strip() for folder, _, name in pairs}

    def colors(self) -> dict[str, str]:
        """Return the colours that the owner has set, by role. Whatever draws them checks that it knows each."""
        values = msgspec.structs.asdict(self).items()
        return {key.removeprefix("color_"): value for key, value in values if key.startswith("color_") and value}


_TYPES = get_type_hints(Settings)


def overlay(base: Settings, values: Mapping[str, object], source: str) -> tuple[Settings, tuple[str, ...]]:
    """Return `base` with each good value applied, and a line for each bad one."""
    problems = []
    for key, value in values.items():
        try:
            base = msgspec.structs.replace(base, **{key: _checked(key, value)})
        except ValueError as error:
            problems.append(f"{source}: `{key}` is ignored. {error}.")
    return base, tuple(problems)


def _checked(key: str, value: object) -> object:
    """Return the value as the setting's type. Raises ValueError with what is wrong."""
    if key not in Settings.__struct_fields__:
        raise ValueError("There is no such setting")
    choices = [choice for choice in get_args(_TYPES[key]) if isinstance(choice, str)]
    if choices and isinstance(value, str):
        value = value.strip().lower()
    try:
        checked = getattr(msgspec.convert({key: value}, Settings, strict=False), key)
    except msgspec.ValidationError as error:
        hint = f"; use {', '.join(choices)}" if choices else ""
        raise ValueError(str(error).partition(" - at ")[0] + hint) from None
    if key == "auto_attach":
        folders = Settings(auto_attach=checked).folders()
        if not all(name and folder.startswith(("/", "~")) for folder, name in folders.items()):
            raise ValueError("Write DIR=TRANCHE, where DIR starts with / or ~, and put ; between them")
    return checked
