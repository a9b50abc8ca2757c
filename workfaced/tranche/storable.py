"""The one gate to disk. Every text that a verb is given passes it, unless the verb says that it keeps none of it."""

from workfaced.errors import Refusal
from workfaced.notes import secrets
from workfaced.notes.mark import DEFUSED, OWNER_MARK
from workfaced.notes.redaction import REDACTED, Fingerprint, without_redacted


def storable(text: str, is_from_agent: bool, redacted: tuple[Fingerprint, ...]) -> tuple[str, list[str]]:
    """Return `text` as it may be stored, with warnings for its writer. Raises Refusal for an agent's credential."""
    if "\0" in text:
        raise Refusal("Nothing was written: the text holds a NUL character.")
    warnings = []
    clean = without_redacted(text, redacted)
    if clean != text:
        warnings.append(f"That held text which the owner has redacted, so {REDACTED} stands in its place.")

    credentials = secrets.kinds_by_line(clean)
    if credentials:
        index, kind = next(iter(credentials.items()))
        where = f"line {index + 1} of the text" if "\n" in clean.strip() else "the text"
        if is_from_agent:
            raise Refusal(f"Nothing was written: {where} seems to hold {kind}. Write where it is kept, not its value.")
        warnings.append(f"It was written, but {where} seems to hold {kind}. `workface redact` takes it back.")
    return clean.replace(OWNER_MARK, DEFUSED), warnings
