"""The one gate to disk: all text that we are given to keep passes it."""

from workfaced.errors import Refusal
from workfaced.notes import secrets
from workfaced.notes.mark import DEFUSED, OWNER_MARK


def storable(text: str, warnings: list[str] | None) -> str:
    """For the notes. A credential adds to a person's `warnings`; from an agent, who has none, it is refused."""
    if "\0" in text:
        raise Refusal("Nothing was written: the text holds a NUL character.")
    for index, kind in secrets.kinds_by_line(text).items():
        where = f"line {index + 1} of the text" if "\n" in text.strip() else "the text"
        if warnings is None:
            raise Refusal(f"Nothing was written: {where} seems to hold {kind}. Write where it is kept, not its value.")
        warnings.append(f"It was written, but {where} seems to hold {kind}. `workface redact` takes it back.")
        break
    return text.replace(OWNER_MARK, DEFUSED)


def for_the_record(text: str) -> str:
    """For our own copies of what was said."""
    return secrets.masked(text.replace("\0", ""))
