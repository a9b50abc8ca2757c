"""Edits a host's own JSON and TOML files. The result is parsed before it is saved, and must mean what was intended."""

import codecs
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from workfaced.errors import Refusal
from workfaced.files import read_or_empty


def read_json(path: Path) -> dict[str, Any]:
    """Return the file's object, or an empty one if there is no file. Raises Refusal if it cannot be parsed."""
    try:
        values = json.loads(read_or_empty(path).strip() or b"{}")
    except (ValueError, OSError) as error:
        raise unparsable(path, error) from None
    if not isinstance(values, dict):
        raise unparsable(path, "it is not a JSON object")
    return values


def edited_json(path: Path, values: dict[str, Any]) -> bytes:
    """Return the file's next contents, given the values from `read_json` with our entries changed.

    Raises Refusal if the file holds something that would not survive being written again, such as a very long number.
    """
    original = read_or_empty(path).strip() or b"{}"
    rewritten = _json_bytes(json.loads(original))
    if json.loads(rewritten, parse_float=Decimal) != json.loads(original, parse_float=Decimal):
        raise Refusal(f"{path} has a value that we would alter by saving it, so nothing was changed.")
    return _json_bytes(values)


def read_toml(path: Path) -> dict[str, Any]:
    """Return the file's tables. Raises Refusal if it cannot be parsed."""
    try:
        return tomllib.loads(read_or_empty(path).decode("utf-8-sig"))
    except (ValueError, OSError) as error:
        raise unparsable(path, error) from None


def edited_toml(path: Path, parent: str, name: str, table: dict[str, Any] | None) -> bytes:
    """Return the file's next contents, with the table `parent.name` set or, for None, removed.

    Raises Refusal unless some way of editing the text leaves everything else with its meaning.
    """
    original = read_or_empty(path)
    wanted = _with_table(read_toml(path), parent, name, table)
    bom = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    for text in _toml_edits(original.decode("utf-8-sig"), parent, name, table):
        with suppress(tomllib.TOMLDecodeError):
            if _without_empty(tomllib.loads(text), parent) == wanted:
                return bom + text.encode()
    raise Refusal(
        f"{path} cannot be edited without changing its other settings, so nothing was changed. "
        f"Write `{parent}` as ordinary [{parent}.NAME] tables, and try again."
    )


def unparsable(path: Path, cause: object) -> Refusal:
    return Refusal(f"{path} cannot be parsed ({cause}), so nothing was changed. Fix it first.")


def _json_bytes(values: object) -> bytes:
    # Half a surrogate pair has no UTF-8 form, and backslashreplace writes it as the JSON escape that it came from.
    return json.dumps(values, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _with_table(values: dict[str, Any], parent: str, name: str, table: dict[str, Any] | None) -> dict[str, Any]:
    siblings = {key: value for key, value in values.get(parent, {}).items() if key != name}
    if table is not None:
        siblings[name] = table
    return _without_empty(values | {parent: siblings}, parent)


def _without_empty(values: dict[str, Any], parent: str) -> dict[str, Any]:
    """Drop `parent` if it is an empty table, which means the same as none."""
    return {key: value for key, value in values.items() if key != parent or value != {}}


def _toml_edits(text: str, parent: str, name: str, table: dict[str, Any] | None) -> Iterator[str]:
    """Yield candidate texts, the least intrusive first. tomlkit alone can move a later key into the new table."""
    import tomlkit  # not at the top, since the daemon loads this file too

    newline = "\r\n" if "\r\n" in text else "\n"
    header = rf"(?m)(?:^\r?\n)?^\[{parent}\.{name}\][ \t]*\r?\n"
    if table is None:
        yield re.sub(rf"{header}(?:[\w\"'].*(?:\n|\Z))*", "", text)
    else:
        gap = newline if text.endswith("\n") else newline * 2
        appended = tomlkit.dumps({parent: {name: table}}).replace("\n", newline)
        yield text + gap + appended if text else appended

    with suppress(tomlkit.exceptions.TOMLKitError, LookupError, ValueError):
        document: Any = tomlkit.parse(text)
        if table is None:
            del document[parent][name]
        elif name in document[parent]:
            ours = document[parent][name]
            ours.update({key: value for key, value in table.items() if ours.get(key) != value})
        else:
            document[parent][name] = table
        yield document.as_string()
