"""Cuts from a transcript's row the large parts that we never read, so that nothing has to decode or search them."""

_SMALL_BYTES = 2000
# A copy of the system prompt.
_SNAPSHOT = b'"attachment":{"type":"prompt_snapshot"'
# For its own screen, the host keeps a second copy of a tool's result between these keys.
_COPY = b',"toolUseResult":{"'
_AFTER_COPY = b',"sourceToolAssistantUUID":'
# The first key in the copy of what a command has printed, or of a file. Other copies may hold the owner's answers.
_BULKY_COPIES = (b'stdout"', b'type"', b'filePath"')
_OWN_ID = b'"uuid":"'


def without_bulk(row: bytes) -> bytes:
    """Return the row, shortened. Inside a string every quote is escaped, so no text can pose as one of these keys."""
    if len(row) < _SMALL_BYTES:
        return row
    end = row.rfind(_AFTER_COPY, -_SMALL_BYTES)
    start = row.find(_COPY, 0, end) if end > 0 else -1
    # A tool's input may have such keys too, but then the row's own id comes after them.
    if start > 0 and row.startswith(_BULKY_COPIES, start + len(_COPY)) and row.find(_OWN_ID, end) < 0:
        return row[:start] + row[end:]

    start = row.find(_SNAPSHOT, 0, 200)
    end = row.rfind(_OWN_ID) if start > 0 else -1
    return row[:start] + row[end:] if end > start else row
