"""Drives the real, pinned Claude Code in a lab, against the scripted API."""

import fcntl
import json
import os
import pty
import queue
import re
import shlex
import shutil
import struct
import subprocess
import termios
import threading
import time
import uuid
from contextlib import suppress
from itertools import takewhile

import pyte

from support.api import Api, Reply
from support.lab import HOST_BIN, wait_for
from workfaced.hosts.claude_code.install import ClaudeSetup

_KEY = "sk-ant-dummy-key-for-the-scripted-api-0000"
_INSTALLATIONS = {}
_CLAUDE = ["claude", "--permission-mode", "manual"]


class Host:
    shows_lines = True
    # Of the default model's window of 400,000.
    threshold = 367_000

    def __init__(self, lab, theme="dark"):
        assert (HOST_BIN / "claude").exists(), "Claude Code is missing. `make test` installs it."
        self.lab, self.api, self._sessions = lab, Api(), []
        lab.env |= {
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "ANTHROPIC_BASE_URL": self.api.url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Anything meant for another host comes to the scripted API, which refuses it.
            "HTTPS_PROXY": self.api.url,
            "NO_PROXY": "127.0.0.1",
        }
        first_run_answers = {
            "theme": theme,
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]], "rejected": []},
            "projects": {str(lab.project): {"hasTrustDialogAccepted": True}},
        }
        (lab.home / ".claude.json").write_text(json.dumps(first_run_answers))

    def install(self, route="mod"):
        self.has_tool = route == "mod"
        self.route = route
        self.install_said = self.lab.run("install", "--no-service", *["--hooks-only"] * (route == "hooks")).stdout
        return self

    def install_shared(self, route):
        """As `install`, from a copy of this process's first such installation. That saves six starts of the host."""
        lab = self.lab
        if lab.wrapper or lab.host_settings():
            return self.install(route)
        key = route, lab.env["PATH"].split(":")[0]
        if key not in _INSTALLATIONS:
            self.install(route)
            made = (
                lab.config / "settings.json",
                *lab.config.glob("plugins/**/*"),
                *lab.local.glob("plugin/**/*"),
                *lab.local.glob("*.json"),
            )
            files = {
                path.relative_to(lab.folder): (path.read_text(), path.stat().st_mode) for path in made if path.is_file()
            }
            _INSTALLATIONS[key] = str(lab.folder), files, self.install_said
            return self
        first_folder, files, self.install_said = _INSTALLATIONS[key]
        self.has_tool, self.route = route == "mod", route
        lab.local.mkdir(0o700, parents=True, exist_ok=True)
        for name, (text, mode) in files.items():
            (path := lab.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(first_folder, str(lab.folder)))
            path.chmod(mode)
        copied = set(lab.local.glob("plugin/hooks/mod-*"))
        ClaudeSetup(lab.places).refresh()
        for folder in copied:  # a mod's folder is named after its text, which has the first home's path
            shutil.rmtree(folder)
        return self

    def allow_as_advised(self):
        """Adds the rules that `install` printed, as the owner would."""
        self.lab.host_settings(permissions={"allow": re.findall(r'"((?:Bash|mcp__).*?)"', self.install_said)})
        return self

    def claude(self, *args):
        done = subprocess.run(
            [*self.lab.wrapper, "claude", *args],
            env=self.lab.env,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def session(self, *args):
        self._sessions.append(Headless(self.lab, *args))
        return self._sessions[-1]

    def attached(self, *args, tranche="orders"):
        """A session that has joined a tranche and had one turn."""
        session = self.session(*args)
        session.send(f"/workface attach {tranche}")
        session.send("begin")
        return session

    def after_compaction(self, session, command="/compact"):
        """The first request that follows a manual compaction."""
        session.told = session.send(command)
        session.send("go on")
        return self.api.last()

    # What the scenarios ask of every host

    @property
    def sent(self):
        return self.api.last().text

    def shell(self, command):
        return "Bash", {"command": command}

    def attach(self, session, tranche):
        session.send(f"/workface attach {tranche}")

    def compact(self, session):
        session.send("/compact")

    def compact_in_mid_turn(self, session):
        echo = ("Bash", {"command": "echo hi"})
        self.api.script(Reply(tool=echo), Reply(tool=echo, tokens=990_000))
        session.send("work")

    def resume(self, session):
        session.end()
        resumed = self.session("--resume", session.id)
        resumed.id, resumed.prompts = session.id, session.prompts
        return resumed

    def go_back(self, session, prompt):
        """Takes that prompt back, with all that followed it."""
        session.rewind(prompt)
        wait_for(lambda: f'"cutUuid":"{session.prompts[prompt]}"' in self.transcript(session))

    def transcript(self, session):
        return next(self.lab.config.glob(f"projects/*/{session.id}.jsonl")).read_text()

    def fork_before(self, session, prompt):
        session.end()
        rows = map(json.loads, self.transcript(session).splitlines())
        replies = takewhile(lambda row: row.get("uuid") != session.prompts[prompt], rows)
        last_reply = [row["uuid"] for row in replies if row["type"] == "assistant"][-1]
        return self.session("--resume", session.id, "--fork-session", "--resume-session-at", last_reply)

    def agent_calls(self, session, arguments):
        words = list(arguments.values())
        command = shlex.join(["workface", *words[:2]]) + "".join(f" <<'E'\n{text}\nE" for text in words[2:])
        call = ("mcp__workface__workface", arguments) if self.has_tool else ("Bash", {"command": command})
        self.api.script(Reply(tool=call))
        session.send("work")
        return self.api.last().latest

    def terminal(self, *args, **options):
        self._sessions.append(Terminal(self.lab, *args, **options))
        return self._sessions[-1]

    def close(self):
        for session in self._sessions:
            session.process.kill()
            session.process.wait()
        self.api.close()


class Headless:
    """One long-lived stream-json session."""

    def __init__(self, lab, *args):
        streaming = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        self.process = subprocess.Popen(
            [*lab.wrapper, *_CLAUDE, *streaming, *args],
            env=lab.env,
            cwd=lab.project,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        # The id of each prompt, by its text.
        self.prompts = {}
        self.id, self.events, self._lines = None, [], queue.SimpleQueue()
        threading.Thread(target=lambda: [self._lines.put(line) for line in self.process.stdout], daemon=True).start()

    def send(self, text):
        """Sends a prompt or a slash command, and returns all that the owner's client was sent for it, as JSON."""
        self.prompts.pop(text, None)
        self.prompts[text] = str(uuid.uuid4())
        message = {"type": "user", "uuid": self.prompts[text], "message": {"role": "user", "content": text}}
        events = self._exchange(message, "result")
        self.id = events[-1]["session_id"]
        return json.dumps(events, ensure_ascii=False)

    def rewind(self, prompt):
        request = {
            "subtype": "rewind_conversation",
            "target_message_uuid": self.prompts[prompt],
            "last_seen_user_message_uuid": [*self.prompts.values()][-1],
        }
        message = {"type": "control_request", "request_id": "r", "request": request}
        # It is refused for as long as the last turn is winding up.
        wait_for(lambda: self._exchange(message, "control_response")[-1]["response"]["response"]["rewound"])

    def _exchange(self, message, last_type):
        print(json.dumps(message), file=self.process.stdin, flush=True)
        first = len(self.events)
        while len(self.events) == first or self.events[-1]["type"] != last_type:
            self.events.append(json.loads(self._lines.get(timeout=90)))
        return self.events[first:]

    def end(self):
        self.process.stdin.close()
        self.process.wait(30)


class Terminal:
    """An interactive session, or any other command, on a pty whose screen pyte keeps."""

    def __init__(self, lab, *args, columns=160, rows=50, fullscreen=True, command=None, ready="❯"):
        self.screen = pyte.Screen(columns, rows)
        self._stream, self._lock = pyte.ByteStream(self.screen), threading.Lock()
        self._pty, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.process = subprocess.Popen(
            command or [*lab.wrapper, *_CLAUDE, *args],
            env={"TERM": "xterm-256color", **lab.env, "CLAUDE_CODE_NO_FLICKER": str(int(fullscreen))},
            cwd=lab.project,
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        threading.Thread(target=self._read, daemon=True).start()
        self.wait(ready)

    def lines(self):
        with self._lock:
            cells = self.screen.buffer
            return ["".join(cells[y][x].data for x in range(self.screen.columns)) for y in range(self.screen.lines)]

    def text(self):
        return "\n".join(line.rstrip() for line in self.lines())

    def wait(self, what, seconds=40):
        """Waits for text on the screen, or for a function to return something true."""
        return wait_for(
            what if callable(what) else lambda: what in self.text(), seconds, lambda: f"no {what!r} in:\n{self.text()}"
        )

    def keys(self, keys):
        os.write(self._pty, keys.encode())

    def send(self, text):
        self.keys(text)
        self.wait(text[-30:])
        time.sleep(0.3)  # the host takes an Enter straight after text as part of a paste
        self.keys("\r")

    def row(self, text):
        """The last row that shows `text`, from there on."""
        return next((line[line.rindex(text) :] for line in reversed(self.lines()) if text in line), "")

    def click(self, row_text, target=None):
        """Clicks `target`, or else the text itself, in the last row that shows `row_text`, once that is still."""

        def position():
            rows = [(y, line) for y, line in enumerate(self.lines(), 1) if row_text in line and (target or "") in line]
            return rows and (rows[-1][1].rindex(target or row_text) + 1, rows[-1][0])

        def settled():
            before = position()
            time.sleep(0.15)
            return before == position() and before

        x, y = self.wait(settled)
        self.keys(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")

    def _read(self):
        with suppress(OSError), open(self._pty, "rb", buffering=0) as output:
            while data := output.read(1 << 16):
                with self._lock:
                    self.last_output_at = time.perf_counter()
                    # pyte misreads the sequences that negotiate keyboard modes.
                    self._stream.feed(re.sub(rb"\x1b\[[<>=][\d;]*[mqu]|\x1b\[\?u", b"", data))
