"""The MCP server, with the official SDK's client."""

import asyncio
import json

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from support.lab import SESSION
from support.notes import ORDERS


@pytest.mark.parametrize("has_daemon", [True, False])
def test_the_sdks_client_lists_and_calls_the_tool(lab, has_daemon):
    path = lab.write(ORDERS)
    lab.run("install", "codex", "--no-service")
    lab.run("daemon", "start") if has_daemon else lab.forbid_daemon()

    async def use():
        server = StdioServerParameters(command=str(lab.local / "codex/mcp"), env=lab.env)
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            (tool,) = (await client.list_tools()).tools
            call = {"action": "log", "entry": "über MCP\u2028"}
            threads = ({"sessionId": SESSION, "threadId": thread} for thread in (SESSION, "below"))
            return tool, [await client.call_tool(tool.name, call, meta=meta) for meta in threads]

    tool, (main, subagent) = asyncio.run(use())
    assert tool.annotations.destructive_hint is False and not {"delete", "forget", "redact"} & {
        *tool.input_schema["properties"]["action"]["enum"]
    }
    assert "Use it in the same turn as" in tool.description
    assert all(f"\n- {action}" in tool.description for action in tool.input_schema["properties"]["action"]["enum"])
    assert not main.is_error and subagent.is_error and path.read_text().count("über MCP") == 1


def test_bad_parameters_and_a_version_with_batches(served):
    def answer(method, params):
        return json.loads(served.send("codex-mcp", {"id": 1, "method": method, "params": params})[1])

    for params in ({"name": 7}, {"name": "workface", "arguments": "log"}, [], {"name": "other"}):
        assert answer("tools/call", params)["error"]["code"] == -32602
    assert answer("initialize", {"protocolVersion": "2025-03-26"})["result"]["protocolVersion"] != "2025-03-26"
