"""A scripted model API on loopback. It shows what the host sends, not what a model would make of it."""

import json
import threading
import uuid
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import prefixes
from support.dialects import DIALECTS, is_others_summary

SUMMARY = "THE-SUMMARY"
BRIEF = "THE-BRIEF: row 1,284,330 at 14:20"
_DEFAULTS = {"summary": f"<summary>{SUMMARY}</summary>", "fork": BRIEF}


@dataclass
class Reply:
    text: str = ""
    tool: tuple | None = None
    tokens: int = 1000
    error: int | None = None
    cached: int = 0
    # More calls, to be run beside `tool`.
    more_tools: tuple = ()
    error_text: str = "scripted"

    @property
    def tools(self):
        return [self.tool, *self.more_tools] if self.tool else []


def texts_in(content):
    if isinstance(content, str):
        return [content]
    return [text for block in content for text in texts_in(block.get("text", block.get("content", [])))]


class Request:
    def __init__(self, body, is_subagent):
        self.body, self.is_subagent = body, is_subagent
        self.pieces = [text for message in body["messages"] for text in texts_in(message["content"])]
        self.text = "\n".join(self.pieces)
        roles = [message["role"] for message in body["messages"]]
        since = len(roles) - roles[::-1].index("assistant") if "assistant" in roles else 0
        self.latest = "\n".join(text for message in body["messages"][since:] for text in texts_in(message["content"]))

    @property
    def kind(self):
        if "detailed summary of" in self.latest and "<summary>" in self.latest:
            return "summary"
        if "Write a handoff brief" in self.latest or "CUSTOM-BRIEF-PROMPT" in self.latest:
            return "fork"
        if is_others_summary(json.dumps(self.body.get("system")), self.pieces, self.body.get("tools")):
            return "summary"
        if not self.body.get("tools") or "SUGGESTION MODE" in self.latest:
            return "aside"
        return "subagent" if self.is_subagent else "main"


class Api:
    def __init__(self):
        self.requests = []
        # By kind of request: a function that answers every one, and otherwise the replies to give in turn.
        self.always = {}
        # Whether each reply in Anthropic's format begins with thinking, signed over all that came before it.
        self.thinks = False
        self.defaults = dict(_DEFAULTS)
        self._scripts = defaultdict(deque)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *replies, kind="main"):
        self._scripts[kind].extend(replies)

    def of(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def last(self, kind="main"):
        return self.of(kind)[-1]

    def answer(self, request):
        self.requests.append(request)
        if request.kind in self.always and (reply := self.always[request.kind](request)):
            return reply
        script = self._scripts[request.kind]
        return script.popleft() if script else Reply(self.defaults.get(request.kind, "ok"))

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send(404, "{}")

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        if dialect := DIALECTS.get(path.rpartition(":")[2]):
            reply = self.server.api.answer(request := dialect(json.loads(raw), self.headers))
            if reply.error:
                return self._send(reply.error, json.dumps({"error": {"message": f"{reply.error_text}: overloaded"}}))
            stream = "".join(f"data: {json.dumps(event)}\n\n" for event in request.events(reply))
            return self._send(200, stream, "text/event-stream")
        if path != "/v1/messages":
            return self._send(
                200 if path.endswith("count_tokens") else 404, json.dumps({"input_tokens": len(raw) // 4})
            )
        request = Request(json.loads(raw), "x-claude-code-agent-id" in self.headers)
        reply = self.server.api.answer(request)
        if reply.error:
            error = {"type": "invalid_request_error", "message": reply.error_text}
            return self._send(reply.error, json.dumps({"type": "error", "error": error}))
        message = _message(reply, request.body["model"])
        if self.server.api.thinks:
            signature = prefixes.signature(request.body)
            message["content"].insert(0, {"type": "thinking", "thinking": "hm", "signature": signature})
        if not request.body.get("stream"):
            return self._send(200, json.dumps(message))
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return self._send(200, stream, "text/event-stream")

    def _send(self, status, body, content_type="application/json"):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def _message(reply, model):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    for name, arguments in reply.tools:
        content.append({"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments})
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if reply.tool else "end_turn",
        "usage": {"input_tokens": reply.tokens, "cache_creation_input_tokens": reply.cached, "output_tokens": 10},
    }


def _events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        elif block["type"] == "thinking":
            empty, delta = {"signature": ""}, {"type": "signature_delta", "signature": block["signature"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}
