"""The two OpenAI APIs, as far as Codex, OpenCode and pi need them."""

import json
import uuid


def _text(content):
    return content if isinstance(content, str) else "\n".join(piece.get("text", "") for piece in content or ())


class Responses:
    def __init__(self, body, headers):
        self.body, items = body, body["input"]
        self.pieces = [_text(it.get("content") or it.get("output") or it.get("encrypted_content")) for it in items]
        self.text = "\n".join(self.pieces)
        about = json.loads(headers.get("x-codex-turn-metadata", "{}"))
        kinds = {
            "summary": about.get("request_kind") == "compaction",
            "aside": about.get("thread_source") == "thread_title",
            "subagent": "x-openai-subagent" in headers,
        }
        self.kind = next((kind for kind, applies in kinds.items() if applies), "main")

    def events(self, reply):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
        if self.body["input"][-1].get("type") == "compaction_trigger":
            item = {"type": "compaction", "encrypted_content": reply.text}
        elif reply.tool:
            name, arguments = reply.tool
            code = f"text(await tools.{name}({json.dumps(arguments)}))"
            item = {"type": "custom_tool_call", "name": "exec", "input": code, "call_id": f"call_{uuid.uuid4().hex}"}
            if "." in name:
                space, name = name.split(".")
                item = {
                    "type": "function_call",
                    "namespace": space or None,
                    "name": name,
                    "arguments": json.dumps(arguments),
                    "call_id": item["call_id"],
                }
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        usage = {"input_tokens": reply.tokens, "output_tokens": 10, "total_tokens": reply.tokens + 10}
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


class ChatCompletions:
    def __init__(self, body, headers):
        self.body, self.pieces = body, [_text(message.get("content")) for message in body["messages"]]
        self.text = "\n".join(self.pieces)
        kinds = {
            "fork": "Write a handoff brief" in self.pieces[-1],
            "aside": not body.get("tools") and "title generator" in self.pieces[0],
            "summary": not body.get("tools")
            or any("Return only the structured summary" in it for it in self.pieces[-2:]),
            "subagent": "x-parent-session-id" in headers,
        }
        self.kind = next((kind for kind, applies in kinds.items() if applies), "main")

    def events(self, reply):
        delta = {"role": "assistant", "content": reply.text}
        if reply.tool:
            function = {"name": reply.tool[0], "arguments": json.dumps(reply.tool[1])}
            delta["tool_calls"] = [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
        usage = {"prompt_tokens": reply.tokens, "completion_tokens": 10, "total_tokens": reply.tokens + 10}
        yield {"id": "scripted", "choices": [{"index": 0, "delta": delta}]}
        yield {"id": "scripted", "choices": [end], "usage": usage}


DIALECTS = {"/v1/responses": Responses, "/v1/chat/completions": ChatCompletions}
