"""What Codex, OpenCode and pi wait for."""

import json
import os
import subprocess
import sys

import psutil

from bench.daemon import report_memory
from bench.measure import interleave, paced, report, report_ratio, scene, warm
from bench.processes import runner
from support.lab import SESSION
from workfaced.hosts.adapter import client_command

INITIALIZE = b'{"id": 1, "method": "initialize"}\n'


def costs():
    with scene() as lab:
        warm(lab)
        lab.run("install", "codex", "--no-service")
        warm(lab)
        call = {"session_id": SESSION, "cwd": str(lab.project)}

        def codex(expect="", **fields):
            return runner(lab, [lab.local / "codex/hook"], json.dumps(call | fields).encode(), expect)

        contenders = {
            "floor": runner(lab, [sys.executable, "-I", "-S", "-c", "pass"]),
            "Codex tool hook, with its shell": codex(hook_event_name="PostToolUse"),
            "Codex hand-over hook, with its shell": codex(
                "3 commits", hook_event_name="SessionStart", source="compact"
            ),
            "MCP server, start to first answer": runner(lab, [lab.local / "codex/mcp"], INITIALIZE, "serverInfo"),
        }
        taken = interleave(contenders, 100)
        for name in list(contenders)[1:]:
            report_ratio(name, taken[name], taken["floor"])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": lab.env, "bufsize": 0}

        def exchange(process, line):
            process.stdin.write(line)
            assert b"error" not in os.read(process.stdout.fileno(), 1 << 20)

        with subprocess.Popen([lab.local / "codex/mcp"], **pipes) as server:
            exchange(server, INITIALIZE)
            report_memory("MCP server", psutil.Process(server.pid), 15)
        with subprocess.Popen(client_command(lab.places, "bridge", "/", "pi"), **pipes) as bridge:

            def event(**fields):
                line = f"id {json.dumps({'session': SESSION, 'cwd': str(lab.project), **fields})}\n".encode()
                return paced(lambda: exchange(bridge, line))

            _, reply = lab.send("pi", {"event": "requesting", "session": SESSION, "cwd": str(lab.project)})
            held = [pin["key"] for pin in json.loads(reply)["pins"]]
            asks = {"a tool result": event(event="turn"), "a request": event(event="requesting", held=held)}
            for name, ms in interleave(asks, 300).items():
                report(f"OpenCode and pi, through the bridge: {name}", f"{ms:8.2f} ms")
