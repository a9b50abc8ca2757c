"""Drives the real, pinned Codex, OpenCode and pi in a lab, against the scripted API."""

import http.client
import json
import os
import queue
import random
import signal
import socket
import subprocess
import threading
from base64 import b64encode
from contextlib import closing, suppress

from support.api import SUMMARY, Api, Reply
from support.lab import REPO, wait_for


def free_port():
    """It is below the ports that the kernel hands out, so no other test's socket gets it while the host starts."""
    for port in random.sample(range(15_000, 32_000), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no free port on loopback")


class Driver:
    """What the scenarios ask of every host."""

    tool, threshold = "workface", 0
    # Whether what `send` returns holds the lines that the owner is shown.
    shows_lines = True

    def __init__(self, lab, folder, **env):
        assert (REPO / f".tools/{folder}/bin").exists(), f"{folder} is missing. `make test` installs it."
        self.lab, self.api, self.processes = lab, Api(), []
        # Anything meant for another host comes to the scripted API, which refuses it.
        lab.env |= {"HTTPS_PROXY": self.api.url, "NO_PROXY": "127.0.0.1", "SHELL": "/bin/bash", **env}
        lab.env["PATH"] = f"{REPO}/.tools/{folder}/bin:{lab.env['PATH']}"

    def install(self):
        self.install_said = self.lab.run("install", self.name, "--no-service").stdout
        return self

    def put(self, path, content):
        (file := self.lab.home / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def start(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.processes.append(
            subprocess.Popen(command, env=self.lab.env, cwd=self.lab.project, start_new_session=True, **pipes)
        )
        return self.processes[-1]

    @property
    def sent(self):
        return self.api.last().text

    def attach(self, session, tranche):
        session.command(f"attach {tranche}")

    def compact(self, session):
        session.compact()

    def compact_in_mid_turn(self, session):
        self.api.script(Reply(tool=self.shell("echo hi"), tokens=self.threshold + 3000))
        session.send("work")

    def resume(self, session):
        session.end()
        return self.session(session.id)

    def go_back(self, session, prompt):
        """Takes that prompt back, with all that followed it."""
        session.go_back(prompt)

    def fork_before(self, session, prompt):
        return session.fork_before(prompt)

    def agent_calls(self, session, arguments):
        self.api.script(Reply(tool=(self.tool, arguments)))
        session.send("work")
        return self.sent

    def end_processes(self):
        for process in (process for process in self.processes if process.poll() is None):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def close(self):
        self.end_processes()
        self.api.close()


class JsonLines:
    def __init__(self, process):
        self.process, self.events, self._lines = process, [], queue.SimpleQueue()
        threading.Thread(target=lambda: [self._lines.put(line) for line in process.stdout], daemon=True).start()

    def write(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, is_last):
        """All that the owner's client was sent, up to that event."""
        first = len(self.events)
        while len(self.events) == first or not is_last(self.events[-1]):
            self.events.append(json.loads(self._lines.get(timeout=90)))
        return json.dumps(self.events[first:], ensure_ascii=False)

    def end(self):
        self.process.stdin.close()
        self.process.wait(30)


class Codex(Driver):
    name, tool, threshold = "codex", "mcp__workface__workface", 244_800

    def __init__(self, lab, provider="scripted"):
        super().__init__(lab, "codex-0.177.3", SCRIPTED_KEY="dummy")
        # The id of each prompt's turn, by its text.
        self.turns = {}
        self.put(
            ".codex/config.toml",
            f"""# the owner's comment
model_provider = "scripted"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
# Codex's own second is too short on a busy machine, and a scripted model calls the tool at once.
mcp_optional_startup_grace_ms = 30000
analytics = {{ enabled = false }}
features = {{ plugins = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.scripted]
name = "{provider}"
base_url = "{self.api.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{lab.project}"]
trust_level = "trusted"
""",
        )

    def approve(self):
        """As the owner does when Codex asks for a review."""
        server = CodexServer(self)
        listed = server.call("hooks/list", cwds=[str(self.lab.project)])["data"][0]["hooks"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed}
        server.call("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}])
        server.end()
        return self

    def session(self, resumed=None, how="resume"):
        return CodexThread(self, resumed, how)

    def shell(self, command):
        return "exec_command", {"cmd": command}


class CodexServer(JsonLines):
    def __init__(self, driver):
        super().__init__(driver.start("codex", "app-server"))
        self.call("initialize", clientInfo={"name": "test", "version": "0"}, capabilities={"experimentalApi": True})
        self.write(method="initialized")

    def call(self, method, **params):
        self.write(id=(number := len(self.events)), method=method, params=params)
        self.until(lambda event: event.get("id") == number and "method" not in event)
        assert "result" in self.events[-1], self.events[-1]
        return self.events[-1]["result"]


class CodexThread(CodexServer):
    def __init__(self, driver, resumed, how):
        super().__init__(driver)
        self._turns = driver.turns
        self.id = (self.call(f"thread/{how}", threadId=resumed) if resumed else self.call("thread/start"))["thread"][
            "id"
        ]

    def _turn(self, method, **params):
        self.call(method, threadId=self.id, **params)
        return self.until(lambda e: e.get("method") == "turn/completed" and e["params"]["threadId"] == self.id)

    def send(self, text):
        told = self._turn("turn/start", input=[{"type": "text", "text": text}])
        self._turns[text] = self.events[-1]["params"]["turn"]["id"]
        return told

    def go_back(self, prompt):
        self.call("thread/revert", threadId=self.id, beforeTurnId=self._turns[prompt])

    def fork_before(self, prompt):
        self.id = self.call("thread/fork", threadId=self.id, beforeTurnId=self._turns[prompt])["thread"]["id"]
        return self

    def command(self, words):
        return self.send(f"workface {words}")

    def compact(self):
        return self._turn("thread/compact/start")


class OpenCode(Driver):
    name, threshold, folder = "opencode", 192_000, "opencode-1.19.5"
    shows_lines = False

    def __init__(self, lab):
        off = {f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD")}
        super().__init__(lab, self.folder, **off)
        lab.env["npm_config_registry"] = self.api.url
        # Or it would compile the same code again in every scratch home.
        lab.env["BUN_RUNTIME_TRANSPILER_CACHE_PATH"] = str(REPO / ".tools/bun-cache")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.api.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {"model": "scripted/m", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        self.put(".config/opencode/opencode.json", settings)
        self._server = None

    def session(self, resumed=None):
        return OpenCodeSession(self, *self.server(), resumed)

    def use_provider(self, provider):
        package, version, model = {
            "anthropic": ("@ai-sdk/anthropic", "v1", "claude-opus-5-5"),
            "google": ("@ai-sdk/google", "v1beta", "gemini-3-pro-preview"),
        }[provider]
        settings = json.loads((self.lab.home / ".config/opencode/opencode.json").read_text())
        scripted = settings["provider"]["scripted"]
        scripted |= {"npm": package, "options": {"baseURL": f"{self.api.url}/{version}", "apiKey": "dummy"}}
        scripted["models"]["m"] |= {"id": model, "reasoning": True}
        self.put(".config/opencode/opencode.json", settings)

    def server(self):
        if not self._server or self._server[0].poll() is not None:
            port = free_port()
            process = self.start("opencode", "serve", "--hostname", "127.0.0.1", "--port", str(port))
            next(line for line in process.stdout if "listening" in line)
            self._server = process, port
        return self._server

    def shell(self, command):
        return "bash", {"command": command, "description": "a command"}

    def agent_calls(self, session, arguments):
        fillers = dict.fromkeys(("tranche", "entry", "section", "text", "summary", "query", "ref"), "")
        return super().agent_calls(session, fillers | {"keep": 0, "number": 0, "all": False} | arguments)


class OpenCodeSession:
    def __init__(self, driver, process, port, resumed):
        self.driver, self.process, self._port = driver, process, port
        self.id = resumed or json.loads(self._post("/session"))["id"]

    def _post(self, path, method="POST", **body):
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=90)) as connection:
            text = json.dumps(body) if method == "POST" else None
            connection.request(method, path, text, {"content-type": "application/json"})
            return connection.getresponse().read().decode()

    def _id_of(self, prompt):
        messages = json.loads(self._post(f"/session/{self.id}/message", "GET"))
        return [it["info"]["id"] for it in messages if it["parts"] and it["parts"][0].get("text") == prompt][-1]

    def go_back(self, prompt):
        self._post(f"/session/{self.id}/revert", messageID=self._id_of(prompt))

    def fork_before(self, prompt):
        self.id = json.loads(self._post(f"/session/{self.id}/fork", messageID=self._id_of(prompt)))["id"]
        return self

    def send(self, text):
        return self._post(f"/session/{self.id}/message", parts=[{"type": "text", "text": text}])

    def command(self, words, name="workface"):
        return self._post(f"/session/{self.id}/command", command=name, arguments=words)

    def refuse_next_call(self):
        (asked,) = wait_for(lambda: json.loads(self._post("/permission", "GET")), 60)
        self._post(f"/permission/{asked['id']}/reply", reply="reject")

    def run_as_owner(self, command):
        self._post(f"/session/{self.id}/shell", agent="build", command=command)

    def compact(self):
        return self._post(f"/session/{self.id}/summarize", providerID="scripted", modelID="m")

    def end(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(30)


class OpenCode2(OpenCode):
    threshold, folder = 170_000, "opencode2-2.2.5"
    shows_lines = True

    def __init__(self, lab):
        super().__init__(lab)
        lab.env["OPENCODE_PASSWORD"] = "dummy"
        # The host refuses a summary that has none of its own headings.
        self.api.defaults["summary"] = f"## Objective\n- {SUMMARY}"

    def session(self, resumed=None):
        return OpenCode2Session(self, *self.server(), resumed)

    def shell(self, command):
        return "shell", {"command": command}

    agent_calls = Driver.agent_calls


class OpenCode2Session(OpenCodeSession):
    def __init__(self, driver, process, port, resumed):
        self.driver, self.process, self._port = driver, process, port
        self.id = resumed or self.call("/session", location={"directory": str(driver.lab.project)})["id"]

    def call(self, path, method="POST", **body):
        headers = {
            "content-type": "application/json",
            "authorization": f"Basic {b64encode(b'opencode:dummy').decode()}",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=90)) as connection:
            connection.request(method, f"/api{path}", json.dumps(body) if method == "POST" else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        assert response.status < 400, text
        return json.loads(text or "{}").get("data")

    def messages(self):
        return self.call(f"/session/{self.id}/message?limit=200&order=asc", "GET")

    def _run(self, action, **body):
        self.call(f"/session/{self.id}/{action}", **body)
        self.call(f"/experimental/session/{self.id}/wait")
        return json.dumps([*self.messages()[-4:], *self.call(f"/session/{self.id}/inbox", "GET")], ensure_ascii=False)

    def send(self, text):
        return self._run("prompt", text=text)

    def command(self, words, name="workface"):
        return self._run("command", name=name, text=words)

    def _id_of(self, prompt):
        return [message["id"] for message in self.messages() if message.get("text") == prompt][-1]

    def go_back(self, prompt):
        self.call(f"/session/{self.id}/revert/stage", messageID=self._id_of(prompt))

    def fork_before(self, prompt):
        self.id = self.call(f"/session/{self.id}/fork", before=self._id_of(prompt))["id"]
        return self

    def refuse_next_call(self):
        (asked,) = wait_for(lambda: self.call(f"/session/{self.id}/permission", "GET"), 60)
        self.call(f"/session/{self.id}/permission/{asked['id']}/reply", decision="reject")

    def run_as_owner(self, command):
        self.call(f"/session/{self.id}/shell", command=command)

    def compact(self):
        return self._run("compact")


# RPC has no command for `/tree`.
_PI_TREE = """export default pi => pi.registerCommand('back', { handler: (id, ctx) => ctx.navigateTree(id) })"""


class Pi(Driver):
    name, threshold = "pi", 183_616

    def __init__(self, lab):
        super().__init__(lab, "pi-1.10.0", PI_OFFLINE="1")
        model = {"id": "m", "contextWindow": 200_000, "maxTokens": 8000}
        provider = {"baseUrl": f"{self.api.url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [model]}
        self.put(".pi/agent/models.json", {"providers": {"scripted": provider}})
        settings = {"defaultProvider": "scripted", "defaultModel": "m", "enableInstallTelemetry": False}
        self.put(".pi/agent/settings.json", settings | {"compaction": {"keepRecentTokens": 1}})
        self.put(".pi/agent/extensions/tree.js", _PI_TREE)

    def use_provider(self, provider):
        path, model = {"anthropic": ("", "claude-opus-5-5"), "google": ("/v1beta", "gemini-3-pro-preview")}[provider]
        known = {
            "baseUrl": self.api.url + path,
            "apiKey": "dummy",
            "modelOverrides": {model: {"contextWindow": 200_000}},
        }
        self.put(".pi/agent/models.json", {"providers": {provider: known}})
        settings = json.loads((self.lab.home / ".pi/agent/settings.json").read_text())
        chosen = {"defaultProvider": provider, "defaultModel": model, "defaultThinkingLevel": "medium"}
        self.put(".pi/agent/settings.json", settings | chosen)

    def session(self, resumed=None, *flags):
        return PiSession(self.start("pi", "--mode", "rpc", *(["--session", resumed] if resumed else []), *flags))

    def shell(self, command):
        return "bash", {"command": command}


class PiSession(JsonLines):
    def __init__(self, process):
        super().__init__(process)
        self.call("get_state")
        self.id = self.events[-1]["data"]["sessionId"]

    def call(self, kind, **fields):
        self.write(type=kind, **fields)
        return self.until(lambda event: event["type"] == "response" and event["command"] == kind)

    def send(self, text):
        return self.call("prompt", message=text) + self.until(lambda event: event["type"] == "agent_settled")

    def command(self, words):
        return self.call("prompt", message=f"/workface {words}")

    def _id_of(self, prompt):
        self.call("get_fork_messages")
        return [it["entryId"] for it in self.events[-1]["data"]["messages"] if it["text"] == prompt][-1]

    def go_back(self, prompt):
        self.call("prompt", message=f"/back {self._id_of(prompt)}")

    def fork_before(self, prompt):
        self.call("fork", entryId=self._id_of(prompt))
        self.call("get_state")
        self.id = self.events[-1]["data"]["sessionId"]
        return self

    def compact(self):
        return self.call("compact")
