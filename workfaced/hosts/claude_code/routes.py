"""Sends each request to its route."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from workfaced.conversation.message import Message, Reading
from workfaced.conversation.past import PastSession, Within
from workfaced.gather.gatherer import Gatherer, Request
from workfaced.hosts.base import Routes
from workfaced.hosts.claude_code import conversation, health, hooks, options, past, running, settings_file
from workfaced.hosts.claude_code.config import config_dir
from workfaced.hosts.claude_code.mod import route as mod
from workfaced.hosts.claude_code.plugin import Plugin
from workfaced.pipeline import Pipeline
from workfaced.session.caller import Abilities
from workfaced.store.config import Config
from workfaced.view.overview import SessionSummary

_RESPONDERS = {"hook": hooks.respond, "status-line": hooks.status_line, "mod": mod.respond}


class ClaudeRoutes(Routes):
    def respond(self, pipeline: Pipeline, op: str, body: bytes) -> bytes:
        return _RESPONDERS[op](pipeline, body)

    def abilities(self, pipeline: Pipeline) -> Abilities:
        installed = health.installed(pipeline)
        has_tool = installed and installed.route == "mod" and not health.load(pipeline).tool_refusal
        return mod.ABILITIES if has_tool else hooks.ABILITIES

    def configure(self, config: Config, env: Mapping[str, str], home: str) -> Config:
        file = settings_file.read(f"{config_dir(env, home)}/settings.json")
        return options.apply(config, file.our_options, "/config")

    def running_sessions(self, gatherer: Gatherer) -> list[SessionSummary]:
        profiles = {plugin.profile for plugin in Plugin.all(gatherer.services.places)}
        profiles.add(config_dir(gatherer.request.env, gatherer.request.home))
        return [session for profile in sorted(profiles) for session in running.sessions(profile)]

    def find_transcript(self, request: Request, session: str) -> str:
        return str(next(Path(config_dir(request.env, request.home), "projects").glob(f"*/{session}.jsonl"), ""))

    def past_sessions(self, gatherer: Gatherer, within: Within) -> Iterator[PastSession]:
        return past.sessions(config_dir(gatherer.request.env, gatherer.request.home), within)

    def conversation(self, gatherer: Gatherer, reading: Reading) -> Iterator[Message]:
        return conversation.read(gatherer, reading)
