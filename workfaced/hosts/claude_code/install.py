"""Adds the plugin to Claude Code, and takes it out."""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from msgspec import structs

from workface_client.places import Places
from workfaced.errors import Refusal
from workfaced.files import interpreter
from workfaced.hosts.adapter import client_command, run_adapter
from workfaced.hosts.base import Setup
from workfaced.hosts.claude_code import earlier_mods, program
from workfaced.hosts.claude_code.capabilities import Capabilities
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN_ID, config_dir
from workfaced.hosts.claude_code.doctor import Doctor, require_loaded
from workfaced.hosts.claude_code.plugin import Installed, Plugin, Route
from workfaced.hosts.claude_code.settings_file import read_to_edit
from workfaced.pipeline import Pipeline


class ClaudeSetup(Setup):
    def __init__(self, places: Places) -> None:
        self._places = places
        self._plugin = Plugin.of(places, os.path.abspath(config_dir(os.environ, places.home())), places.home())

    @cached_property
    def _capabilities(self) -> Capabilities:
        return Capabilities(self._plugin.profile, self._places.local)

    def is_found(self) -> bool:
        return program.is_on_path()

    def is_installed(self) -> bool:
        return bool(Plugin.all(self._places))

    def require_installable(self) -> None:
        read_to_edit()
        if not program.is_on_path():
            raise Refusal(
                "`claude` is not on PATH, so nothing was changed. Install Claude Code "
                "(https://code.claude.com/docs/en/setup) or add its folder to PATH, and run `workface install` again."
            )
        self._capabilities.require_hooks()

    def install(self, flags: Collection[str]) -> Iterator[str]:
        capabilities = self._capabilities
        hooks_only = "hooks-only" in flags
        route: Route = "hooks" if hooks_only or capabilities.why_no_mod else "mod"
        if capabilities.why_no_mod and not hooks_only:
            yield f"{capabilities.why_no_mod}, so this uses hooks only."
        before = self._plugin.installed()
        installed = Installed(
            route=route,
            status_line=before.status_line if before else "",
            profile=self._plugin.profile,
            is_for_old_host=capabilities.is_old and not hooks_only,
            is_guarded=capabilities.is_guarded,
        )
        was_rendered = self._plugin.render(installed)
        was_registered = self._register()
        if was_registered:
            yield f"Installed the plugin {PLUGIN_ID} ({route} route) from {self._plugin.folder}."
        elif was_rendered:
            yield f"Updated the plugin ({route} route)."
        else:
            yield f"The plugin is up to date ({route} route)."
        require_loaded(program.plugins())

        if not before:
            yield from earlier_mods.carry_over(read_to_edit())
        for harm, fix in earlier_mods.conflicts(read_to_edit()):
            yield f"{harm} Run: {fix}"
        yield from self._set_status_line(installed, is_asked="status-line" in flags)
        if route == "mod" and capabilities.policy.tool_off:
            yield f"{capabilities.policy.tool_off}, so the agent gets no tool, and is taught the `workface` command."
        yield from capabilities.advice(has_tool=route == "mod" and not capabilities.policy.tool_off)
        if was_rendered or was_registered:
            yield "In sessions that are open, run /reload-plugins. From then on it works with nothing typed."

    def uninstall(self) -> Iterator[str]:
        file = read_to_edit()
        installed = self._plugin.installed() or Installed()
        has_plugin = PLUGIN_ID in file.table("enabledPlugins")
        has_marketplace = MARKETPLACE in file.table("extraKnownMarketplaces")
        if (has_plugin or has_marketplace) and not program.is_on_path():
            raise Refusal("`claude` is not on PATH, so nothing was changed. It is needed to remove the plugin.")
        if installed.status_line and file.get("statusLine", "command") == installed.status_line:
            del file.values["statusLine"]
            file.save()
            yield f"Removed our status line from {file.path}."
        if has_plugin:
            program.run("plugin", "uninstall", PLUGIN_ID)
            yield f"Removed the plugin {PLUGIN_ID}. Open sessions report failed hooks until you run /reload-plugins."
        if has_marketplace:
            program.run("plugin", "marketplace", "remove", MARKETPLACE)
        shutil.rmtree(self._plugin.folder, ignore_errors=True)

    def refresh(self) -> None:
        for plugin in Plugin.all(self._places):
            plugin.render(plugin.installed() or Installed())

    def compact(self, session: str) -> str:
        hooks = json.loads((self._plugin.folder / "hooks/hooks.json").read_bytes())
        hook = hooks["hooks"]["SessionStart"][0]["hooks"][0]
        payload = json.dumps({"session_id": session, "hook_event_name": "SessionStart", "source": "compact"})
        return run_adapter([hook["command"], *hook["args"]], payload)

    def checks(self, pipeline: Pipeline) -> dict[str, Callable[[], str]]:
        return Doctor(pipeline, self._plugin, lambda: self._capabilities).checks()

    def _register(self) -> bool:
        """Have Claude Code install and enable the plugin. Return False if it had done both already."""
        before = read_to_edit()
        folder = str(self._plugin.folder)
        if before.our_folder == folder and before.get("enabledPlugins", PLUGIN_ID):
            return False
        if before.our_folder not in (None, folder):
            program.run("plugin", "marketplace", "remove", MARKETPLACE)
        program.run("plugin", "marketplace", "add", folder)
        program.run("plugin", "install", PLUGIN_ID)
        if not read_to_edit().get("enabledPlugins", PLUGIN_ID):
            program.run("plugin", "enable", PLUGIN_ID)
        options = before.table("pluginConfigs", PLUGIN_ID)
        after = read_to_edit()
        if options and not after.table("pluginConfigs", PLUGIN_ID):  # they went with the old marketplace
            after.values.setdefault("pluginConfigs", {})[PLUGIN_ID] = options
            after.save()
        return True

    def _runs_only_our_client(self, command: object) -> bool:
        ending = shlex.join((self._places.root, self._places.local, "status"))
        return isinstance(command, str) and command.startswith(shlex.quote(interpreter())) and command.endswith(ending)

    def _set_status_line(self, installed: Installed, is_asked: bool) -> Iterator[str]:
        """Set ours if it is asked for and the place is free, and keep it current if it is there."""
        file = read_to_edit()
        command = shlex.join(client_command(self._places, "hook", "status"))
        current = file.get("statusLine", "command")
        is_ours = current and (current == installed.status_line or self._runs_only_our_client(current))
        if is_ours or (is_asked and not file.get("statusLine")):
            self._plugin.render(structs.replace(installed, status_line=command))
            if current != command:
                file.values["statusLine"] = file.table("statusLine") | {"type": "command", "command": command}
                file.save()
                yield f"Set the status line in {file.path}."
        elif is_asked:
            yield "Your status line stays as it is. To add our segment, give its JSON input to this as well:"
            yield '  input=$(cat); printf %s "$input" | workface-hook status'
