"""Adds the plugin to Claude Code, and takes it out."""

import json
import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import structs

from workface_client.places import Places
from workfaced.errors import Refusal
from workfaced.hosts.adapter import client_command, run_adapter
from workfaced.hosts.base import Setup
from workfaced.hosts.claude_code import earlier_mods, program
from workfaced.hosts.claude_code.capabilities import Capabilities
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN_ID, config_dir
from workfaced.hosts.claude_code.doctor import Doctor, require_loaded
from workfaced.hosts.claude_code.plugin import Installed, Plugin, Route
from workfaced.hosts.claude_code.program import SettingsFile
from workfaced.session.context import Context


class ClaudeSetup(Setup):
    def __init__(self, places: Places) -> None:
        self._places = places
        self._plugin = Plugin(places, os.path.abspath(config_dir(os.environ, places.home())), places.home())

    @cached_property
    def _capabilities(self) -> Capabilities:
        return Capabilities(self._plugin.profile, self._places.local)

    def is_found(self) -> bool:
        return program.is_on_path()

    def is_installed(self) -> bool:
        return bool(Plugin.all(self._places))

    def require_installable(self) -> None:
        SettingsFile()
        if not program.is_on_path():
            raise Refusal(
                "`claude` is not on PATH, so nothing was changed. Install Claude Code "
                "(https://code.claude.com/docs/en/setup) or add its folder to PATH, and run `workface install` again."
            )
        self._capabilities.require_hooks()

    def install(self, hooks_only: bool, status_line: bool) -> Iterator[str]:
        capabilities, before = self._capabilities, self._plugin.installed()
        route: Route = "hooks" if hooks_only or capabilities.why_no_mod else "mod"
        if capabilities.why_no_mod and not hooks_only:
            yield f"{capabilities.why_no_mod}, so this uses hooks only."
        self._plugin.folder = self._plugin.own_folder
        line, is_for_old_host = before.status_line if before else "", capabilities.is_old and not hooks_only
        installed = Installed(route, line, self._plugin.profile, is_for_old_host, capabilities.is_guarded)
        is_rendered = self._plugin.render(installed)
        if is_registered := self._register():
            yield f"Installed the plugin {PLUGIN_ID} ({route} route) from {self._plugin.folder}."
        else:
            yield (
                f"Updated the plugin ({route} route)." if is_rendered else f"The plugin is up to date ({route} route)."
            )
        require_loaded(program.plugins())
        if not before:
            yield from earlier_mods.carry_over(SettingsFile())
        for harm, fix in earlier_mods.conflicts(SettingsFile()):
            yield f"{harm} Run: {fix}"
        yield from self._set_status_line(installed, is_asked=status_line)
        if route == "mod" and capabilities.policy.tool_off:
            yield f"{capabilities.policy.tool_off}, so the agent gets no tool, and is taught the `workface` command."
        yield from capabilities.advice(has_tool=route == "mod" and not capabilities.policy.tool_off)
        if is_rendered or is_registered:
            yield "In sessions that are open, run /reload-plugins. Then `/workface start` begins notes."

    def uninstall(self) -> Iterator[str]:
        file, installed = SettingsFile(), self._plugin.installed() or Installed()
        has_plugin = PLUGIN_ID in file.table("enabledPlugins")
        has_marketplace = MARKETPLACE in file.table("extraKnownMarketplaces")
        if (has_plugin or has_marketplace) and not program.is_on_path():
            raise Refusal("`claude` is not on PATH, so nothing was changed. It is needed to remove the plugin.")
        if installed.status_line and file.table("statusLine").get("command") == installed.status_line:
            del file.values["statusLine"]
            file.save()
            yield f"Removed our status line from {file.path}."
        if has_plugin:
            program.run("plugin", "uninstall", PLUGIN_ID)
            yield f"Removed the plugin {PLUGIN_ID}. Open sessions report failed hooks until you run /reload-plugins."
        if has_marketplace:
            program.run("plugin", "marketplace", "remove", MARKETPLACE)
        if installed.profile in ("", self._plugin.profile) or self._plugin.folder == self._plugin.own_folder:
            shutil.rmtree(self._plugin.folder, ignore_errors=True)

    def refresh(self) -> None:
        for plugin in Plugin.all(self._places):
            plugin.render(plugin.installed() or Installed())

    def compact(self, session: str) -> str:
        hooks = json.loads((self._plugin.folder / "hooks/hooks.json").read_bytes())
        hook = hooks["hooks"]["SessionStart"][0]["hooks"][0]
        payload = json.dumps({"session_id": session, "hook_event_name": "SessionStart", "source": "compact"})
        return run_adapter([hook["command"], *hook["args"]], payload)

    def checks(self, context: Context) -> dict[str, Callable[[], str]]:
        return Doctor(context, self._plugin, lambda: self._capabilities).checks()

    def _register(self) -> bool:
        """False if it was registered and enabled already."""
        file, folder = SettingsFile(), str(self._plugin.folder)
        registered_at = file.table("extraKnownMarketplaces", MARKETPLACE, "source").get("path")
        if registered_at == folder and file.table("enabledPlugins").get(PLUGIN_ID):
            return False
        if registered_at not in (None, folder):
            program.run("plugin", "marketplace", "remove", MARKETPLACE)
        program.run("plugin", "marketplace", "add", folder)
        program.run("plugin", "install", PLUGIN_ID)
        if not SettingsFile().table("enabledPlugins").get(PLUGIN_ID):
            program.run("plugin", "enable", PLUGIN_ID)
        options, now = file.table("pluginConfigs", PLUGIN_ID), SettingsFile()
        if options and not now.table("pluginConfigs", PLUGIN_ID):  # they went with the old marketplace
            now.values.setdefault("pluginConfigs", {})[PLUGIN_ID] = options
            now.save()
        return True

    def _set_status_line(self, installed: Installed, is_asked: bool) -> Iterator[str]:
        file, command = SettingsFile(), shlex.join(client_command(self._plugin.places, "hook", "status"))
        current = file.table("statusLine").get("command")
        if (is_asked and not file.values.get("statusLine")) or (
            current and current in (command, installed.status_line)
        ):
            self._plugin.render(structs.replace(installed, status_line=command))
            if current != command:
                file.values["statusLine"] = file.table("statusLine") | {"type": "command", "command": command}
                file.save()
                yield f"Set the status line in {file.path}."
        elif is_asked:
            yield "Your status line stays as it is. To add our segment, give its JSON input to this as well:"
            yield '  input=$(cat); printf %s "$input" | workface-hook status'
