"""A made-up host, which shows that the interface is enough: the package that we would write for it, and the host.

The host runs one command for each event, with JSON in and out. It has a tool, and neither a panel nor a fork.
"""

import json
import os
import subprocess
import sys
import sysconfig
import time
import uuid
import venv
from pathlib import Path

from workfaced.conversation.message import Message
from workfaced.errors import Refusal
from workfaced.hosts import HOSTS, slash, tool
from workfaced.hosts.adapter import client_command
from workfaced.hosts.base import Host, Routes, Setup
from workfaced.protocol import encode
from workfaced.session import events
from workfaced.session.caller import Abilities, Caller


class Toy(Host):
    name = "toy"
    title = "Toy"
    ops = ("toy",)
    session_variables = ("TOY_SESSION",)

    def routes(self):
        return ToyRoutes()

    def setup(self, places):
        return ToySetup(places)


class ToyRoutes(Routes):
    def abilities(self, pipeline):
        return Abilities(name="toy", route="toy", tool="workface")

    def conversation(self, gatherer, reading):
        return (Message(*row) for row in reversed(json.loads(Path(reading.transcript).read_text())))

    def respond(self, pipeline, op, body):
        message = json.loads(body)
        caller = Caller(host=self.abilities(pipeline), session=message["session"], transcript=message["log"])
        try:
            return encode(self._for_the_model(pipeline, caller, message))
        except Refusal as refusal:
            return encode(str(refusal))

    def _for_the_model(self, pipeline, caller, message):
        match message["name"]:
            case "resumed":
                return pipeline.run(caller, events.Started("resume")).for_agent
            case "command":
                return slash.run(pipeline, caller, message["words"]).for_agent
            case "tool":
                return tool.run(pipeline, caller, message["arguments"]).for_agent
            case "compacting":
                return pipeline.run(caller, events.CompactionStarting()).summarizer_instructions
        return pipeline.run(caller, events.Compacted()).for_agent


class ToySetup(Setup):
    def __init__(self, places):
        self._places, self._file = places, Path(os.environ["HOME"], "toy.json")

    def is_found(self):
        return True

    def is_installed(self):
        return self._file.exists()

    def require_installable(self):
        pass

    def install(self, flags):
        self._file.write_text(json.dumps(client_command(self._places, "hook", "--op", "toy")))
        yield f"Wrote {self._file}."

    def uninstall(self):
        self._file.unlink()
        yield f"Removed {self._file}."

    def refresh(self):
        pass

    def compact(self, session):
        return _run(self._file, os.environ, session=session, name="compacted", log="")

    def checks(self, pipeline):
        return {}


def _run(file, env, **event):
    command = json.loads(file.read_text())
    return json.loads(subprocess.run(command, input=json.dumps(event).encode(), env=env, capture_output=True).stdout)


def join_the_table():
    HOSTS.append(Toy())


class ToyDriver:
    """The host itself, as the scenarios drive it."""

    def __init__(self, lab):
        self.lab, self.sent, self.sent_to_summarizer = lab, "", ""
        venv.create(folder := lab.folder / "venv", symlinks=True)
        paths = [sysconfig.get_path("purelib"), *(Path(__file__).parents[2] / part for part in ("", "client", "tests"))]
        lines = [*map(str, paths), "import support.toy; support.toy.join_the_table()"]
        (next(folder.glob("lib/*/site-packages")) / "toy.pth").write_text("\n".join(lines))
        lab.workface = [folder / "bin" / Path(sys.executable).name, "-c", "from workfaced.cli import main; main()"]
        lab.run("install", "toy", "--no-service")

    def session(self):
        return ToySession(self)

    def attach(self, session, tranche):
        session.hear(name="command", words=f"attach {tranche}")

    def compact(self, session):
        self.sent_to_summarizer = session.ask(name="compacting")
        session.context = [("summary", "THE-SUMMARY", time.time(), "summary")]
        session.hear(name="compacted")

    def compact_in_mid_turn(self, session):
        self.compact(session)
        session.send("")

    def resume(self, session):
        session.hear(name="resumed")
        return session

    def agent_calls(self, session, arguments):
        session.hear(name="tool", arguments=arguments)

    def close(self):
        pass


class ToySession:
    def __init__(self, driver):
        self.id, self.context, self._driver = uuid.uuid4().hex, [], driver

    def ask(self, **event):
        lab = self._driver.lab
        log = lab.home / f"{self.id}.json"
        log.write_text(json.dumps(self.context))
        return _run(lab.home / "toy.json", lab.env, session=self.id, log=str(log), **event)

    def hear(self, **event):
        self.context.append(("ours", self.ask(**event), time.time(), uuid.uuid4().hex))

    def send(self, text):
        self.context.append(("owner", text, time.time(), uuid.uuid4().hex))
        self._driver.sent = "\n".join(row[1] for row in self.context)
