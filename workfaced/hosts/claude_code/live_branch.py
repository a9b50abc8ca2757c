"""Which rows of a transcript make up the conversation. A message that was taken back stays in the file."""

from datetime import datetime

from msgspec import Struct

from workfaced.hosts.transcripts.link_decoder import LinkDecoder, ResultMarks
from workfaced.hosts.transcripts.tree import PREVIOUS, START, Cut, Leaf, Link, Tree


class _Links(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    copy_of: str = ""
    timestamp: datetime | None = None
    is_sidechain: bool = False
    is_meta: bool = False
    # These are in the rows that record a rewind.
    leaf_uuid: str | None = None
    explicit: bool = False
    cut_uuid: str = ""


_LINKS = LinkDecoder(_Links, ResultMarks(opening=b'"type":"tool_result"', depth=3, closing=b'}]},"uuid":"'))


def read_link(line: bytes) -> Link | Leaf | None:
    if line.startswith(b'{"type":"api-request'):  # a copy of a request
        return None
    row = _LINKS.decode(line)
    # The leaf that goes with a cut may stand before attachments that the host has kept, such as our hand-over.
    if row.type == "last-prompt" and row.cut_uuid:
        return Leaf(row.cut_uuid, is_taken_back=True)
    if row.type == "last-prompt" and row.explicit:
        # An id of zeros withdraws an earlier leaf.
        return Leaf(row.leaf_uuid if row.leaf_uuid and row.leaf_uuid.strip("0-") else None)
    if not row.uuid or row.is_sidechain:
        return None
    is_boundary = row.subtype == "compact_boundary"
    is_prompt = row.type == "user" and not row.is_meta and b'"tool_result"' not in line
    parent = row.parent_uuid or row.logical_parent_uuid or (PREVIOUS if is_boundary else START)
    return Link(
        row.uuid, parent, row.timestamp.timestamp() if row.timestamp else 0, is_prompt or is_boundary, row.copy_of
    )


def leaf_after_rewind(tree: Tree, tip: str) -> str | None:
    """Return the row at which the branch really ends, if prompts follow the last message that the owner can see.

    A rewind in the terminal is not written down until the next prompt is.
    """
    leaf = None
    for row in tree.branch():
        if isinstance(row, Cut):
            continue
        link, _ = row
        if link.id == tip:
            return leaf
        if link.marks_a_cut:
            leaf = link.parent
    return None if tip else leaf
