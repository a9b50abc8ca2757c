"""Reads requests as a provider's cache does: tools, then the system prompt, then each block, up to the first change."""

import hashlib
import json
from itertools import takewhile

# Against a plain token, at Anthropic's published prices.
CACHE_READ, CACHE_WRITE = 0.1, 1.25


def _without_marks(value):
    """A cache mark moves with each request, and is no part of what is cached."""
    if isinstance(value, list):
        return list(map(_without_marks, value))
    if isinstance(value, dict):
        return {key: _without_marks(inner) for key, inner in value.items() if key != "cache_control"}
    return value


def _blocks(message):
    content = message.get("content", message.get("parts"))
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    rest = {key: value for key, value in message.items() if key not in ("content", "parts")}
    return [[rest, block] for block in content or [{}] if block.get("type") != "thinking"]


def messages_of(body):
    return body.get("messages") or body.get("input") or body["contents"]


def units(body, message_count=None):
    """A request in any of the three providers' formats, as the pieces that are compared one by one."""
    tools = [tool for tool in body.get("tools") or () if not tool.get("defer_loading")]
    system = body.get("system") or body.get("instructions") or body.get("systemInstruction")
    if isinstance(system, list):  # Claude Code's first block is a header for billing, which is not cached
        system = [block for block in system if "x-anthropic-billing-header" not in block["text"]]
    blocks = [block for message in messages_of(body)[:message_count] for block in _blocks(message)]
    return [json.dumps(_without_marks(it), sort_keys=True) for it in (tools, system, *blocks)]


def shared_characters(earlier, later):
    same = takewhile(lambda pair: pair[0] == pair[1], zip(units(earlier), units(later), strict=False))
    return sum(len(unit) for unit, _ in same)


def size(body):
    return sum(map(len, units(body)))


def begins_with(later, earlier):
    return shared_characters(earlier, later) == size(earlier)


def signature(body, message_count=None):
    return hashlib.sha256("".join(units(body, message_count)).encode()).hexdigest()


def invalid_thinking(body):
    """How many of Anthropic's thinking blocks no longer follow what they were signed over."""
    contents = [it.get("content") if isinstance(it.get("content"), list) else [] for it in messages_of(body)]
    signed = [
        (index, block) for index, blocks in enumerate(contents) for block in blocks if block.get("type") == "thinking"
    ]
    return sum(block["signature"] != signature(body, index) for index, block in signed)


def unanswered_calls(body):
    """How many of Gemini's calls lack their signature, or are not directly followed by their results."""
    contents = body.get("contents", [])
    faults = 0
    for content, following in zip(contents, [*contents[1:], {"parts": []}], strict=False):
        calls = [part for part in content["parts"] if "functionCall" in part]
        answers = list(takewhile(lambda part: "functionResponse" in part, following["parts"]))
        faults += len(calls) != len(answers) or (bool(calls) and "thoughtSignature" not in calls[0])
    return faults


def input_cost(body, earlier):
    """In plain characters. A request that marks nothing for the cache, where marks are needed, pays the plain price."""
    if "messages" in body and "cache_control" not in json.dumps(body):
        return size(body)
    cached = max(shared_characters(it, body) for it in earlier)
    return CACHE_READ * cached + (CACHE_WRITE if "messages" in body else 1) * (size(body) - cached)
