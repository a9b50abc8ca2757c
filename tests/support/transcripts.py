"""Writes conversations as each host stores them, for sizes and faults that a real host would take too long to make."""

import json
import re
import sqlite3
import time
import uuid
from datetime import UTC, datetime

_USAGE = {"input_tokens": 1000, "output_tokens": 10}


def _now():
    return datetime.now(UTC).isoformat()


class Lines:
    def __init__(self, folder, cwd=None, branch="main", is_headless=False):
        """With a `cwd`, it is where its host would keep it under the home `folder`, and says where it ran."""
        self.id, self.last = str(uuid.uuid4()), None
        self.cwd, self.branch, self.is_headless = cwd and str(cwd), branch, is_headless
        self.path = folder / self.file_name()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.transcript = str(self.path)
        if cwd and self.header():
            self.path.write_text(json.dumps(self.header()) + "\n")

    def header(self):
        return None

    def file_name(self):
        return f"{self.id}.jsonl"

    def add(self, *said):
        """Takes (speaker, text) pairs. A "tool" is a shell command and its output, parted by a newline."""
        with self.path.open("a") as file:
            for speaker, text in said:
                for row in self.rows(speaker, text):
                    print(json.dumps(row, separators=(",", ":")), file=file)
        return self

    def link(self):
        parent, self.last = self.last, str(uuid.uuid4())
        return parent, self.last


class Claude(Lines):
    host = "claude"

    def file_name(self):
        return (
            f".claude/projects/{re.sub(r'[^a-zA-Z0-9]', '-', self.cwd)}/" + super().file_name()
            if self.cwd
            else super().file_name()
        )

    def rows(self, speaker, text):
        command, _, output = text.partition("\n")
        call = f"toolu_{uuid.uuid4().hex}"
        bodies = {
            "owner": [{"type": "user", "origin": {"kind": "human"}, "message": {"content": text}}],
            "agent": [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}], "usage": _USAGE}}],
            "reasoning": [{"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": text}]}}],
            "ours": [{"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [text]}}],
            "summary": [{"type": "user", "isCompactSummary": True, "message": {"content": text}}],
        }.get(speaker) or [
            {"type": "assistant", "message": {"content": [_tool_use(call, command)]}},
            {"type": "user", "message": {"content": [_tool_result(call, output)]}},
        ]
        for body in bodies:
            parent, own = self.link()
            where = {"entrypoint": "sdk-cli" if self.is_headless else "cli", "cwd": self.cwd, "gitBranch": self.branch}
            yield {"parentUuid": parent, **body, "uuid": own, "timestamp": _now(), **(where if self.cwd else {})}


def _tool_use(call, command):
    return {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}


def _tool_result(call, output):
    return {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": "FAILED" in output}


class Pi(Lines):
    host = "pi"

    def file_name(self):
        folder = f".pi/agent/sessions/-{self.cwd.replace('/', '-')}--/2026-10-03T14-20-00-000Z_" if self.cwd else ""
        return folder + super().file_name()

    def header(self):
        return {"type": "session", "id": self.id, "timestamp": _now(), "cwd": self.cwd}

    def rows(self, speaker, text):
        command, _, output = text.partition("\n")
        call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": "bash", "arguments": {"command": command}}
        messages = {
            "owner": [{"role": "user", "content": text}],
            "agent": [{"role": "assistant", "content": [{"type": "text", "text": text}]}],
            "reasoning": [{"role": "assistant", "content": [{"type": "thinking", "thinking": text}]}],
            "summary": [None],
        }.get(speaker) or [
            {"role": "assistant", "content": [call]},
            {"role": "toolResult", "toolCallId": call["id"], "content": output, "isError": "FAILED" in output},
        ]
        for message in messages:
            parent, own = self.link()
            body = {"type": "message", "message": message} if message else {"type": "compaction", "summary": text}
            yield {"id": own, "parentId": parent, "timestamp": _now(), **body}


class Codex(Lines):
    host = "codex"

    def file_name(self):
        return f".codex/sessions/2026/10/03/rollout-2026-10-03T14-20-00-{self.id}.jsonl"

    def header(self):
        about = {
            "id": self.id,
            "cwd": self.cwd,
            "source": "exec" if self.is_headless else "cli",
            "git": {"branch": self.branch},
        }
        return {"timestamp": _now(), "type": "session_meta", "payload": about}

    def rows(self, speaker, text):
        command, _, output = text.partition("\n")
        if speaker == "summary":
            yield {"timestamp": _now(), "type": "compacted", "payload": {"message": text, "replacement_history": []}}
            return
        item = {"type": "UserMessage" if speaker == "owner" else "AgentMessage", "content": [{"text": text}]}
        if speaker == "reasoning":
            item = {"type": "Reasoning", "summary_text": [text]}
        if speaker == "tool":
            item = {"type": "CommandExecution", "id": uuid.uuid4().hex, "command": ["bash", "-lc", command]}
            item |= {"status": "completed", "aggregated_output": output, "exit_code": int("FAILED" in output)}
        yield {"timestamp": _now(), "type": "event_msg", "payload": {"type": "item_completed", "item": item}}


class OpenCode:
    host = "opencode"
    _TABLES = """
        CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, revert TEXT);
        CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
        CREATE INDEX IF NOT EXISTS by_session ON message (session_id, time_created, id);
        CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, data TEXT);
        CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
    """
    _SESSIONS = "session"

    def __init__(self, folder):
        self.id, self.path = f"ses_{uuid.uuid4().hex}", folder / f"{type(self).__name__}.db"
        self.transcript = f"{self.path}#{self.id}"
        self._database = sqlite3.connect(self.path)
        self._database.executescript(self._TABLES)
        self._database.execute(f"INSERT INTO {self._SESSIONS} VALUES (?, NULL)", [self.id])
        self._database.commit()

    def add(self, *said):
        with self._database:
            for speaker, text in said:
                command, _, output = text.partition("\n")
                state = {"status": "completed", "input": {"command": command}, "output": output}
                state["metadata"] = {"exit": int("FAILED" in output)}
                part = {"type": "tool", "tool": "bash", "callID": uuid.uuid4().hex, "state": state}
                if speaker != "tool":
                    part = {"type": "reasoning" if speaker == "reasoning" else "text", "text": text}
                self.insert(speaker, part, time.time_ns())
        return self

    def insert(self, speaker, part, now):
        def message(number, role, its_part, **more):
            data = json.dumps({"role": role, "time": {"created": now / 1e6}, **more})
            self._database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (f"msg_{number}", self.id, number, data))
            self._database.execute("INSERT INTO part VALUES (?, ?, ?)", (number, f"msg_{number}", json.dumps(its_part)))

        if speaker == "summary":
            message(now - 1, "user", {"type": "compaction"})
        message(now, "user" if speaker == "owner" else "assistant", part, summary=speaker == "summary")


class OpenCode2(OpenCode):
    _TABLES = """
        CREATE TABLE IF NOT EXISTS session_v2 (id TEXT PRIMARY KEY, revert TEXT);
        CREATE TABLE IF NOT EXISTS session_message (id TEXT, session_id TEXT, type TEXT, seq INTEGER, data TEXT);
        CREATE INDEX IF NOT EXISTS by_session ON session_message (session_id, seq);
    """
    _SESSIONS = "session_v2"

    def insert(self, speaker, part, now):
        kind, data = {
            "owner": ("user", {"text": part.get("text")}),
            "summary": ("compaction", {"summary": part.get("text"), "status": "completed"}),
        }.get(speaker, ("assistant", {"content": [part]}))
        values = (f"msg_{now}", self.id, kind, now, json.dumps(data | {"time": {"created": now / 1e6}}))
        self._database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", values)


FORMATS = {"claude": Claude, "codex": Codex, "opencode": OpenCode, "opencode2": OpenCode2, "pi": Pi}


def after_summary(lab, conversation):
    """Returns what the session's model gets after a compaction, asked for as its host would."""
    who = {"session": conversation.id, "cwd": str(lab.project), "transcript": conversation.transcript}
    if conversation.host == "claude":
        return lab.mod("summarized", **who)["context"]
    conversation.add(("summary", "THE-SUMMARY"))
    if conversation.host == "codex":
        body = {"session_id": conversation.id, "transcript_path": conversation.transcript, "cwd": who["cwd"]}
        reply = lab.send("codex", body | {"hook_event_name": "SessionStart", "source": "compact"})[1]
        return json.loads(reply)["hookSpecificOutput"]["additionalContext"]
    reply = lab.send(conversation.host, {"event": "requesting", "summarizedAt": time.time(), **who})[1]
    return json.loads(reply)["pins"][-1]["text"]


def attached(lab, name, tranche="orders"):
    """Returns the empty conversation of a session that has had the tranche's notes."""
    conversation = FORMATS[name](lab.home)
    who = {"session": conversation.id, "cwd": str(lab.project), "transcript": conversation.transcript}
    if conversation.host == "claude":
        conversation.handover = lab.mod("slash", arguments=f"attach {tranche}", origin="composer", **who)["context"]
    elif conversation.host == "codex":
        body = {"session_id": conversation.id, "transcript_path": conversation.transcript, "cwd": who["cwd"]}
        reply = lab.send(
            "codex", body | {"hook_event_name": "UserPromptSubmit", "prompt": f"workface attach {tranche}"}
        )
        conversation.handover = json.loads(reply[1])["hookSpecificOutput"]["additionalContext"]
    else:
        reply = lab.send(conversation.host, {"event": "slash", "arguments": f"attach {tranche}", **who})
        conversation.handover = json.loads(reply[1])["pins"][0]["text"]
        lab.send(conversation.host, {"event": "requesting", **who})
    return conversation
