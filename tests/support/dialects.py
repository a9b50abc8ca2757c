"""The two OpenAI APIs and Gemini's, as far as Codex, OpenCode and pi need them."""

import json
import uuid


def _text(content):
    return content if isinstance(content, str) else "\n".join(piece.get("text", "") for piece in content or ())


def is_others_summary(system, pieces, tools):
    """Whether OpenCode or pi is asking for a summary."""
    return any("Return only the structured summary" in it for it in pieces[-2:]) or (not tools and "summariz" in system)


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
            code = arguments if name == "exec" else f"text(await tools.{name}({json.dumps(arguments)}))"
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
        for name, arguments in reply.more_tools:
            code = f"text(await tools.{name}({json.dumps(arguments)}))"
            beside = {"type": "custom_tool_call", "name": "exec", "input": code, "call_id": f"call_{uuid.uuid4().hex}"}
            yield {"type": "response.output_item.done", "item": beside}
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
        for index, (name, arguments) in enumerate(reply.tools):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": function}
            delta.setdefault("tool_calls", []).append(call)
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
        usage = {"prompt_tokens": reply.tokens, "completion_tokens": 10, "total_tokens": reply.tokens + 10}
        yield {"id": "scripted", "choices": [{"index": 0, "delta": delta}]}
        yield {"id": "scripted", "choices": [end], "usage": usage}


class Gemini:
    def __init__(self, body, headers):
        parts = [part for content in body["contents"] for part in content["parts"]]
        self.body, self.pieces = body, [part.get("text") or json.dumps(part) for part in parts]
        self.text = "\n".join(self.pieces)
        kinds = {
            "fork": "Write a handoff brief" in self.pieces[-1],
            "summary": is_others_summary(json.dumps(body.get("systemInstruction")), self.pieces, body.get("tools")),
            "aside": not body.get("tools"),
        }
        self.kind = next((kind for kind, applies in kinds.items() if applies), "main")

    def events(self, reply):
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.tools]
        parts = parts or [{"text": reply.text}]
        parts[0]["thoughtSignature"] = "c2lnbmVk"
        usage = {"promptTokenCount": reply.tokens, "candidatesTokenCount": 10, "totalTokenCount": reply.tokens + 10}
        yield {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }


DIALECTS = {"streamGenerateContent": Gemini, "/v1/responses": Responses, "/v1/chat/completions": ChatCompletions}
