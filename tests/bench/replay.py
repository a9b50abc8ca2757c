"""Replays real compactions, and scores the hand-over of a session with no tranche. It needs no model.

A *detail* is a file's name, a command or an id. It is *needed* if one of the agent's next 30 calls names it and it
stood in the conversation before. So is each message of 40 characters that the owner had typed. The host has *dropped*
what is neither in its summary nor in what it attached to that.
"""

import json
import lzma
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import takewhile

from bench.measure import report, scene

CALLS_AFTER = 30
LEAST_CALLS = 10
ENDINGS = r"go|[cm]?[tj]sx?|jsonl?|mdx?|sh|toml|ya?ml|py|css|txt|sql|rs|cs|html|nix|surql"
FILE = re.compile(rf"(?<![\w.@/-])/?(?:[\w.@()\[\]-]+/)*[\w@-][\w.@-]*\.(?:{ENDINGS})\b")
SHA = re.compile(r"(?<![\w/-])(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,40}(?![\w-])")
NUMBER = re.compile(r"(?:\b(?:pr|issue|run)(?: [a-z]+)? |/(?:pulls?|issues|runs|jobs?)/|localhost:)(\d{2,})\b")
ROUTINE_WORDS = "cd|echo|ls|sleep|cat|head|tail|wc|do|done|for|if|then|fi"
ROUTINE = re.compile(
    rf"({ROUTINE_WORDS}|git (status|diff|log|add|commit|push|stash|show|branch|checkout))\b|[#)}}\"'-]"
)
FROM_THE_HOST = (
    "<",
    "[Request",
    "Caveat",
    "Stop hook",
    "Base directory for this skill",
    "Implement the following plan",
)


@dataclass
class Event:
    kind: str
    text: str
    row: int
    arguments: dict | None = None


@dataclass
class Compaction:
    repo: str
    rows: list
    # The summary and its attachments.
    kept: str
    # Pairs of a kind and a text.
    needed: set


def folded(content):
    if isinstance(content, list):
        content = " ".join(it.get("text") or folded(it.get("content")) for it in content if isinstance(it, dict))
    return " ".join((content or "").split())


def events_in(row, number):
    content = (row.get("message") or {}).get("content") or []
    if row.get("isCompactSummary"):
        yield Event("summary", folded(content), number)
        return
    if row.get("type") == "attachment":
        yield Event("attachment", folded(json.dumps(row["attachment"], ensure_ascii=False)), number)
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            arguments = block.get("input") or {}
            yield Event("call", folded(" ".join(map(str, arguments.values()))), number, arguments)
        elif block["type"] == "tool_result":
            yield Event("result", folded(block.get("content")), number)
        elif block["type"] == "text":
            text = folded(block["text"])
            is_typed = row["type"] == "user" and not row.get("isMeta") and not text.startswith(FROM_THE_HOST)
            yield Event("owner" if is_typed else "text", text, number)


def named_by(arguments):
    command = str(arguments.get("command") or "").partition("<<")[0]
    for path in FILE.findall(f"{arguments.get('file_path', '')} {arguments.get('path', '')} {command}"):
        yield "files", "/".join(path.split("/")[-2:])
    yield from (("ids", value[:7]) for value in SHA.findall(command))
    yield from (("ids", value) for value in NUMBER.findall(command))
    for step in re.split(r"&&|\|\||;|\n", command):
        step = folded(re.split(r"\s2>|\s\|\s", step)[0])
        if len(step) >= 10 and not ROUTINE.match(step):
            yield "commands", step


def is_in(text, kind, value):
    if kind == "ids" and value.isdigit():
        return bool(re.search(rf"(?<!\d){value}(?!\d)", text))
    return (value.split("/")[-1] if kind == "files" else value) in text


def compactions(folder):
    for path in sorted(folder.glob("claude/*/*.jsonl.xz")):
        with lzma.open(path, "rt") as file:
            rows = list(map(json.loads, file))
        story = [it for number, row in enumerate(rows) if not row.get("isSidechain") for it in events_in(row, number)]
        for at in (index for index, it in enumerate(story) if it.kind == "summary"):
            before, after = story[:at], list(takewhile(lambda it: it.kind != "summary", story[at + 1 :]))
            calls = [it for it in after if it.kind == "call"][:CALLS_AFTER]
            if min(len(calls), sum(it.kind == "call" for it in before)) < LEAST_CALLS:
                continue
            attached = [it.text for it in takewhile(lambda it: it.kind != "call", after) if it.kind == "attachment"]
            past = " ".join(it.text for it in before)
            needed = {detail for call in calls for detail in named_by(call.arguments) if is_in(past, *detail)}
            needed |= {("messages", it.text[:200]) for it in before if it.kind == "owner" and len(it.text) >= 40}
            yield Compaction(path.parent.name, rows[: story[at].row + 1], " ".join([story[at].text, *attached]), needed)


def handover_after(lab, compaction):
    last = compaction.rows[-1]
    transcript = lab.config / f"projects/replayed/{last['uuid']}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in compaction.rows))
    start = {"hook_event_name": "SessionStart", "source": "compact", "cwd": last["cwd"]}
    reply = json.loads(lab.hook(start | {"session_id": last["uuid"], "transcript_path": str(transcript)}) or "{}")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def score(folder):
    """Takes a folder with `claude/REPO/SESSION.jsonl.xz` in it."""
    if not folder:
        report("Replay", "not run: give --replay FOLDER")
        return
    outcomes, sizes = defaultdict(Counter), []
    with scene() as lab:
        lab.run("daemon", "start")
        for compaction in compactions(folder):
            text = handover_after(lab, compaction)
            sizes.append(len(text))
            for kind, value in compaction.needed:
                # The host is taken to have kept a message if it has the first words.
                if not is_in(compaction.kept, kind, value[:40] if kind == "messages" else value):
                    for group in [kind] if kind == "messages" else [kind, "details", f"details in {compaction.repo}"]:
                        outcomes[group][is_in(folded(text), kind, value)] += 1
    for group, counts in sorted(outcomes.items()):
        share, target = 100 * counts[True] / counts.total(), {"details": 75, "messages": 95}.get(group)
        figure = f"{share:8.1f}% of {counts.total()}"
        report(
            f"dropped {group}, restored", figure, f"at least {target}%" if target else "", target and share >= target
        )
    mean = statistics.mean(sizes)
    report(f"a hand-over, on average over {len(sizes)}", f"{mean:8.0f} characters", "at most 6,000", mean <= 6000)
