"""`install` and `uninstall`. Each yields a line for what it changes, as it does so."""

import json
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from workface_client.places import Places
from workfaced.daemon import builds, control
from workfaced.daemon.process import make_local_folder
from workfaced.errors import Refusal
from workfaced.hosts.claude_code import plugin
from workfaced.hosts.claude_code.config import MARKETPLACE, PLUGIN_ID
from workfaced.hosts.claude_code.plugin import Installation, InstalledRoute
from workfaced.operations.verbs import AGENT_VERBS
from workfaced.setup import claude, predecessors, service
from workfaced.setup.claude import SettingsFile

_ON_DEMAND = "the daemon starts on demand"


def install(places: Places, hooks_only: bool, status_line: bool, with_service: bool) -> Iterator[str]:
    SettingsFile()
    if not claude.is_on_path():
        raise Refusal(
            "`claude` is not on PATH, so nothing was changed. Install Claude Code "
            "(https://code.claude.com/docs/en/setup) or add its folder to PATH, and run `workface install` again."
        )
    route: InstalledRoute = "hooks" if hooks_only else "mod"
    if not hooks_only and (version := claude.version()) < claude.FIRST_WITH_MODS:
        route = "hooks"
        needed = claude.dotted(claude.FIRST_WITH_MODS)
        yield f"Claude Code {claude.dotted(version)} has no mods ({needed} is the first), so this uses hooks only."
    make_local_folder(places)
    builds.prefer_this_copy(places)
    before = Installation.read(places.local)
    _record(places, route=route)

    is_rendered = plugin.render(places, route)
    if is_registered := _register(places):
        yield f"Installed the plugin {PLUGIN_ID} ({route} route) from {plugin.folder(places)}."
    else:
        yield f"Updated the plugin ({route} route)." if is_rendered else f"The plugin is up to date ({route} route)."
    if not before:
        yield from predecessors.carry_over(SettingsFile())
    for harm, fix in predecessors.conflicts(SettingsFile()):
        yield f"{harm} Run: {fix}"
    if status_line or (before and before.status_line):
        yield from _set_status_line(places, before.status_line if before else "", is_asked=status_line)
    yield _set_service(places, before.service if before else "", with_service)
    if route == "hooks":
        verbs = (verb for verb in AGENT_VERBS if verb not in ("start", "attach", "detach"))
        yield "To let the agent keep its notes without asking you, add to permissions.allow in settings.json:"
        yield "  " + ", ".join(json.dumps(f"Bash(workface {verb}:*)") for verb in verbs)
    if is_rendered or is_registered:
        yield "In sessions that are open, run /reload-plugins. Then: /workface start NAME"


def uninstall(places: Places, purge: bool) -> Iterator[str]:
    file = SettingsFile()
    installed = Installation.read(places.local) or Installation()
    has_plugin, has_marketplace = (
        PLUGIN_ID in file.table("enabledPlugins"),
        MARKETPLACE in file.table("extraKnownMarketplaces"),
    )
    if (has_plugin or has_marketplace) and not claude.is_on_path():
        raise Refusal("`claude` is not on PATH, so nothing was changed. It is needed to remove the plugin.")
    if installed.status_line and file.table("statusLine").get("command") == installed.status_line:
        del file.values["statusLine"]
        file.save()
        yield f"Removed our status line from {file.path}."
    if has_plugin:
        claude.run("plugin", "uninstall", PLUGIN_ID)
        yield f"Removed the plugin {PLUGIN_ID}. Open sessions report failed hooks until you run /reload-plugins."
    if has_marketplace:
        claude.run("plugin", "marketplace", "remove", MARKETPLACE)
    # Before the daemon stops, or an open session would start it again.
    shutil.rmtree(plugin.folder(places), ignore_errors=True)
    if manager := service.named(installed.service):
        manager.uninstall()
        yield f"Removed the login service {manager.path}."
    Path(places.local, "install.json").unlink(missing_ok=True)
    if control.stop(places):
        yield "Stopped the daemon."
    if purge and Path(places.local).exists():
        shutil.rmtree(Path(places.local).resolve())
        yield f"Removed {places.local}: history, receipts, omissions and owner marks."
    history = f", and their history in {places.local}" if Path(places.local).exists() else ""
    yield f"Your notes stay in {places.root}{history}."


def _record(places: Places, **changes: str) -> None:
    structs.replace(Installation.read(places.local) or Installation(), **changes).save(places.local)


def _register(places: Places) -> bool:
    """False if it was registered and enabled already."""
    file, folder = SettingsFile(), str(plugin.folder(places))
    registered_at = file.table("extraKnownMarketplaces", MARKETPLACE, "source").get("path")
    if registered_at == folder and file.table("enabledPlugins").get(PLUGIN_ID):
        return False
    if registered_at not in (None, folder):
        claude.run("plugin", "marketplace", "remove", MARKETPLACE)
    claude.run("plugin", "marketplace", "add", folder)
    claude.run("plugin", "install", PLUGIN_ID)
    if not SettingsFile().table("enabledPlugins").get(PLUGIN_ID):
        claude.run("plugin", "enable", PLUGIN_ID)
    return True


def _set_status_line(places: Places, ours_before: str, is_asked: bool) -> Iterator[str]:
    file, command = SettingsFile(), shlex.join(plugin.client_command(places, "hook", "status"))
    current = file.table("statusLine").get("command")
    if current == command:
        _record(places, status_line=command)
    elif (is_asked and not file.values.get("statusLine")) or (ours_before and current == ours_before):
        file.values["statusLine"] = file.table("statusLine") | {"type": "command", "command": command}
        _record(places, status_line=command)
        file.save()
        yield f"Set the status line in {file.path}."
    elif is_asked:
        yield "You have a status line, which stays as it is. To add our segment, give its JSON input to this as well:"
        yield '  input=$(cat); printf %s "$input" | workface-hook status'


def _set_service(places: Places, before: str, is_wanted: bool) -> str:
    if not is_wanted:
        if not (manager := service.named(before)):
            return f"No login service, as you asked: {_ON_DEMAND}."
        manager.uninstall()
        _record(places, service="")
        return f"Removed the login service: {_ON_DEMAND}."
    if not (manager := service.available()):
        return f"There is no service manager here, so {_ON_DEMAND}."
    _record(places, service=manager.name)
    try:
        is_changed = manager.install(places)
    except Refusal as refusal:
        return f"The login service did not start, so {_ON_DEMAND}. {refusal}"
    return f"Started the login service {manager.path}." if is_changed else "The login service is running."
