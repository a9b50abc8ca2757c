"""`doctor`: each check says what it found and, if that is wrong, how to mend it."""

import json
import os
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from workface_client import __version__
from workface_client.places import Places
from workface_client.transport import PROTOCOL, Client
from workfaced import files, handler
from workfaced.daemon import control
from workfaced.daemon.process import LOG_NAME
from workfaced.errors import Refusal
from workfaced.hosts.claude_code import fill, plugin
from workfaced.hosts.claude_code.config import PLUGIN_ID
from workfaced.hosts.claude_code.hooks import THIS_INSTALL, ModHealth
from workfaced.hosts.claude_code.plugin import Installation
from workfaced.notes.text import counted, stamp
from workfaced.operations.context import Services
from workfaced.protocol import Envelope
from workfaced.setup import claude, predecessors, service
from workfaced.store.receipts import Receipts
from workfaced.store.tranche import NOTES_NAME, Tranche
from workfaced.store.writer import Patience

_RECENT_ERROR_SECONDS = 3600
_INSTALL = "Run `workface install`."


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    fix: str = ""


class _Unwell(Exception):
    """Its arguments are what was found, and the fix."""


def examine(places: Places) -> list[Check]:
    doctor = _Doctor(places)
    checks: dict[str, Callable[[], str]] = {
        "permissions": doctor.permissions,
        "versions": doctor.versions,
        "daemon": doctor.daemon,
        "service": doctor.service,
        "plugin": doctor.plugin,
        "route": doctor.route,
        "round trip": doctor.round_trip,
        "other mods": doctor.other_mods,
        "threshold": doctor.threshold,
        "git": doctor.git,
        "settings": doctor.settings,
        "state": doctor.state,
        "markers": doctor.markers,
        "last delivery": doctor.last_delivery,
        "last error": doctor.last_error,
    }
    return [_run(name, check) for name, check in checks.items()]


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except _Unwell as unwell:
        return Check(name, False, *unwell.args)
    except (Refusal, OSError, subprocess.SubprocessError) as error:
        return Check(name, False, str(error), "Mend that, and run `workface doctor` again.")


class _Doctor:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._installed = Installation.read(places.local)
        self._services = Services(places, Patience(2, 2, 2, end_frozen_daemon=lambda: None))
        self._services.database.refresh()
        self._context = handler.new_context(self._services, Envelope(PROTOCOL, "doctor", "", env=dict(os.environ)))

    def permissions(self) -> str:
        local, root = self._services.local, self._places.root
        for path in (local, self._services.database.path):
            if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
                raise _Unwell(f"{path} is open to other users", f"Run `chmod go= {path}`.")
        for folder in (local, root):
            if os.path.exists(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                raise _Unwell(f"{folder} cannot be written", "Make it yours and writable.")
        return f"{local} is private, and {root} is writable"

    def versions(self) -> str:
        if not claude.is_on_path():
            raise _Unwell(f"workfaced {__version__}; `claude` is not on PATH", "Add Claude Code's folder to PATH.")
        found = f"workfaced {__version__}, Claude Code {claude.dotted(version := claude.version())}"
        if version < claude.FIRST_WITH_MODS and self._installed and self._installed.route == "mod":
            raise _Unwell(f"{found}, which has no mods", "Run `workface install --hooks-only`.")
        return found

    def daemon(self) -> str:
        try:
            info = control.start(self._places)
        except Refusal as refusal:
            raise _Unwell(str(refusal), "Run `workfaced` in a terminal to see all that it says.") from None
        if not info.watching:
            fix = (
                "Make sure that the root exists, or raise fs.inotify.max_user_watches; then run `workface daemon stop`."
            )
            raise _Unwell(f"pid {info.pid} cannot watch {self._places.root}", fix)
        return f"pid {info.pid}, version {info.version}, {'the login service' if info.service else 'started on demand'}"

    def service(self) -> str:
        if not (manager := self._installed and service.named(self._installed.service)):
            return "none; the daemon starts on demand"
        if not manager.is_active():
            raise _Unwell(f"{manager.path} is not running", _INSTALL)
        return f"{manager.path} is running"

    def plugin(self) -> str:
        if not self._installed or not claude.SettingsFile().table("enabledPlugins").get(PLUGIN_ID):
            raise _Unwell(f"{PLUGIN_ID} is not installed and enabled", _INSTALL)
        if not plugin.is_current(self._places, self._installed.route):
            raise _Unwell(f"{plugin.folder(self._places)} does not match this build", _INSTALL)
        return f"{PLUGIN_ID} in {plugin.folder(self._places)}"

    def route(self) -> str:
        if not self._installed:
            raise _Unwell("none", _INSTALL)
        if claude.SettingsFile().values.get("disableAllHooks"):
            raise _Unwell("disableAllHooks is set, so nothing of ours runs", "Remove it from settings.json.")
        if self._installed.route == "mod" and self._services.records.get(ModHealth, THIS_INSTALL).is_missing:
            raise _Unwell("mod, but the last session ran only the safety net", "Run `workface install --hooks-only`.")
        return self._installed.route

    def round_trip(self) -> str:
        """Attaches a made-up session to made-up notes, and sends its compaction through the installed hook."""
        try:
            hooks = json.loads((plugin.folder(self._places) / "hooks/hooks.json").read_bytes())
            hook = hooks["hooks"]["SessionStart"][0]["hooks"][0]
        except (OSError, ValueError, LookupError):
            raise _Unwell("there is no installed hook to try", _INSTALL) from None
        session = f"doctor-{os.urandom(8).hex()}"
        payload = json.dumps({"session_id": session, "hook_event_name": "SessionStart", "source": "compact"})
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, NOTES_NAME).write_text(f"- {session}\n")
            self._services.root.attach(session, Tranche("", "", f"{folder}/{NOTES_NAME}"))
            try:
                started = time.monotonic()
                done = subprocess.run(
                    [hook["command"], *hook["args"]], input=payload.encode(), capture_output=True, timeout=30
                )
                elapsed = time.monotonic() - started
            except OSError as error:
                raise _Unwell(f"the installed hook does not run: {error}", _INSTALL) from None
            finally:
                Client(self._places, 3).call("command", json.dumps({"action": "forget", "session": session}).encode())
                self._services.root.detach(session)
        if f"- {session}".encode() not in done.stdout:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[:300]
            raise _Unwell(f"the installed hook did not deliver a test note. {said}", _INSTALL)
        return f"the installed hook delivered a test note in {elapsed * 1000:.0f} ms"

    def other_mods(self) -> str:
        if found := predecessors.conflicts(claude.SettingsFile()):
            raise _Unwell(" ".join(harm for harm, _ in found), "Run: " + "; ".join(fix for _, fix in found))
        return "none that overlaps"

    def threshold(self) -> str:
        if self._installed and self._installed.route == "mod":
            return "the mod asks Claude Code for it in each session"
        if tokens := self._context.settings.compact_threshold:
            return f"{tokens:,} tokens, from the setting compact_threshold"
        model = str(claude.SettingsFile().values.get("model", ""))
        found = fill.threshold(os.environ, self._context.home, os.getcwd(), model, None)
        return f"{found.tokens:,} tokens, from {found.source}"

    def git(self) -> str:
        try:
            return subprocess.run(
                ["git", "--version"], capture_output=True, text=True, timeout=5, check=True
            ).stdout.strip()
        except (OSError, subprocess.SubprocessError):
            raise _Unwell(
                "git does not run, so commits cannot be counted", "Install git, and put it on PATH."
            ) from None

    def settings(self) -> str:
        if self._context.problems:
            raise _Unwell(" ".join(self._context.problems), "Correct or remove each.")
        return "all valid"

    def state(self) -> str:
        database = self._services.database
        database.rows("PRAGMA quick_check")
        if database.problem:
            raise _Unwell(database.problem, "Upgrade workfaced, or end the process that has the file open.")
        if notice := database.notice():
            database.dismiss_notice()
            raise _Unwell(notice, "Make your omissions and owner notes again.")
        return str(database.path)

    def markers(self) -> str:
        root, dangling = self._services.root, []
        for session in (sessions := root.sessions()):
            try:
                tranche = root.attached(session, self._context.home)
                if tranche and not tranche.exists():
                    dangling.append(session)
            except Refusal:
                dangling.append(session)
        if dangling:
            found = f"{counted(len(dangling), 'marker')} of {len(sessions)} without notes: {', '.join(dangling[:5])}"
            raise _Unwell(found, "Run `workface detach --session ID` for each.")
        return f"{len(sessions)}, none dangling"

    def last_delivery(self) -> str:
        for last in Receipts(self._services.database).newest(limit=1):
            return f"{stamp(last.time)}, {last.occasion}, {last.tranche or 'a brief alone'}, by the {last.route} route"
        return "none on record"

    def last_error(self) -> str:
        path = self._services.local / LOG_NAME
        lines = files.read_or_empty(path).decode(errors="replace").splitlines()
        if not (last := next((line for line in reversed(lines) if line[23:30] == " ERROR "), "")):
            return "none"
        with suppress(ValueError):
            if time.time() - time.mktime(time.strptime(last[:19], "%Y-%m-%d %H:%M:%S")) < _RECENT_ERROR_SECONDS:
                raise _Unwell(last, f"Read {path}. This check passes an hour after the last error.")
        return last
