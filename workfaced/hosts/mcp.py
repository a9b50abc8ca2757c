"""The agent's tool over MCP."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from workface_client import __version__
from workfaced.errors import Refusal
from workfaced.hosts import tool
from workfaced.pipeline import Pipeline
from workfaced.protocol import encode
from workfaced.session.caller import Caller

# Not 2025-03-26, which requires batches.
_VERSIONS = ("2025-11-25", "2025-06-18", "2024-11-05")
# Every write that the tool offers can be undone, and it reaches nothing but the notes.
_ANNOTATIONS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}


class _Params(Struct, rename={"meta": "_meta", "version": "protocolVersion"}):
    name: str = ""
    arguments: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None
    version: str = ""


class _Request(Struct):
    id: int | str | UnsetType | None = UNSET
    method: str = ""
    params: Any = None


def respond(pipeline: Pipeline, body: bytes, caller_of: Callable[[dict[str, Any]], Caller]) -> bytes:
    """Answer one JSON-RPC message. `caller_of` tells from a call's metadata who is calling."""
    request = msgspec.json.decode(body, type=_Request)
    if request.id is UNSET or not request.method:
        return b""
    try:
        params = msgspec.convert({} if request.params is None else request.params, _Params)
    except msgspec.ValidationError as error:
        return encode(
            {"jsonrpc": "2.0", "id": request.id, "error": {"code": -32602, "message": f"Bad params: {error}"}}
        )
    answer: dict[str, Any]
    match request.method:
        case "initialize":
            version = params.version if params.version in _VERSIONS else _VERSIONS[0]
            server = {"name": tool.NAME, "version": __version__}
            answer = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}}
        case "ping":
            answer = {"result": {}}
        case "tools/list":
            answer = {"result": {"tools": [tool.specification() | {"annotations": _ANNOTATIONS}]}}
        case "tools/call" if params.name == tool.NAME:
            answer = {"result": _call(pipeline, caller_of(params.meta or {}), params.arguments or {})}
        case "tools/call":
            answer = {"error": {"code": -32602, "message": "There is no such tool."}}
        case _:
            answer = {"error": {"code": -32601, "message": "There is no such method."}}
    return encode({"jsonrpc": "2.0", "id": request.id, **answer})


def _call(pipeline: Pipeline, caller: Caller, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        text = tool.run(pipeline, caller, arguments).for_agent
    except Refusal as refusal:
        return {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
    return {"content": [{"type": "text", "text": text}], "isError": False}
