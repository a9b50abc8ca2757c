"""`doctor`: each check says what it found and, if that is wrong, how to mend it."""

import calendar
import os
import sqlite3
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct

from workface_client.places import Places
from workface_client.transport import PROTOCOL
from workfaced import files, handler, login_service, macos
from workfaced.daemon import builds, control
from workfaced.daemon.process import LOG_NAME, services_off_the_loop
from workfaced.errors import REINSTALL, CheckFailed, Refusal
from workfaced.hosts.base import Setup
from workfaced.notes.text import counted, stamp
from workfaced.notes.tranche import NOTES_NAME
from workfaced.pipeline import Pipeline
from workfaced.protocol import Envelope
from workfaced.reality.git_process import GitFailed, run_git
from workfaced.setup.install import setups
from workfaced.store import erasing, schema
from workfaced.store.receipts import Receipts
from workfaced.tranche import notes_file

_RECENT_ERROR_SECONDS = 3600


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    fix: str = ""


def examine(places: Places) -> list[Check]:
    if builds.is_second_copy(places):
        fix = "Run the installed `workface doctor`, or `workface install` to move to this copy."
        return [Check("copy", False, "this is not the copy of workfaced that is installed", fix)]
    doctor = _Doctor(places)
    # First, so that it is the daemon that migrates state.db.
    first = [_run(check.__name__, check) for check in (doctor.permissions, doctor.daemon, doctor.service)]
    checks: list[tuple[str, Callable[[], str]]] = []
    for number, (name, setup) in enumerate(setups(places, []).items()):
        trip = f"{name} trip" if number else "round trip"
        checks += [*setup.checks(doctor.pipeline).items(), (trip, partial(doctor.round_trip, setup))]
    last = (doctor.git, doctor.settings, doctor.state, doctor.markers, doctor.last_delivery, doctor.last_error)
    checks += [(check.__name__.replace("_", " "), check) for check in last]
    return first + [_run(name, check) for name, check in checks]


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except CheckFailed as failure:
        return Check(name, False, *failure.args)
    except (Refusal, OSError, subprocess.SubprocessError) as error:
        return Check(name, False, str(error), "Fix that, and run `workface doctor` again.")


class _Doctor:
    """Each check returns what it found, or raises CheckFailed."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._services = services_off_the_loop(places)

    @cached_property
    def pipeline(self) -> Pipeline:
        return handler.new_pipeline(self._services, Envelope(PROTOCOL, "doctor", "", env=dict(os.environ)))

    def permissions(self) -> str:
        local = self._services.local
        root = self._places.root
        for path in (local, self._services.database.path):
            if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077:
                raise CheckFailed(f"{path} is open to other users", f"Run `chmod go= {path}`.")
        for folder in (local, root):
            for access, verb in ((os.R_OK | os.X_OK, "read"), (os.W_OK, "written")):
                if os.path.exists(folder) and not os.access(folder, access, effective_ids=True):
                    fix = "Make it yours or, from a container, see docs/files.md on letting another user id in."
                    raise CheckFailed(f"{folder} cannot be {verb} by user {os.geteuid()}", fix)
        return f"{local} is private, and {root} is writable"

    def daemon(self) -> str:
        try:
            info = control.start(self._places)
        except Refusal as refusal:
            raise CheckFailed(str(refusal), "Run `workfaced` in a terminal to see all that it says.") from None
        if not info.watching:
            fix = (
                "Make sure that the root exists, or raise fs.inotify.max_user_watches; then run `workface daemon stop`."
            )
            raise CheckFailed(f"pid {info.pid} cannot watch all of {self._places.root}", fix)
        return f"pid {info.pid}, version {info.version}, {'the login service' if info.service else 'started on demand'}"

    def service(self) -> str:
        manager = login_service.installed(self._places)
        if not manager:
            return "none; the daemon starts on demand"
        if not manager.is_reachable():
            info = control.ping(self._places)
            if info and info.service:
                return f"{login_service.UNREACHABLE}, but its daemon answers"
            raise CheckFailed(login_service.UNREACHABLE, "Run this from a login of your own, without `su`.")
        obstacle = manager.why_not_ours()
        if obstacle:
            raise CheckFailed(obstacle, "Remove that service, or run `workface install --no-service`.")
        if not manager.is_active():
            raise CheckFailed(f"{manager.path} is not running", REINSTALL)
        return f"{manager.path} is running"

    def round_trip(self, setup: Setup) -> str:
        """Attach a made-up session to made-up notes, and send its compaction through what is installed."""
        session = f"doctor-{os.urandom(8).hex()}"
        root = self._services.root
        with tempfile.TemporaryDirectory() as folder:
            notes = Path(folder, NOTES_NAME).resolve()
            notes.write_text(f"- {session}\n")
            tranche = root.at(str(notes))
            root.attach(session, tranche)
            try:
                started = time.monotonic()
                output = setup.compact(session)
                elapsed = time.monotonic() - started
            except (OSError, ValueError, LookupError) as error:
                raise CheckFailed(f"the installed hook does not run: {error}", REINSTALL) from None
            finally:
                root.markers.remove(session)
                control.ping(self._places)  # by its answer, the daemon has written its receipt
                self._services.writes.add(partial(erasing.erase_without_trace, self._services.database, tranche.id))
                self._services.writes.flush(1)
        if f"- {session}" not in output:
            raise CheckFailed(f"the installed hook did not deliver a test note. {output.strip()[:300]}", REINSTALL)
        return f"the installed hook delivered a test note in {elapsed * 1000:.0f} ms"

    def git(self) -> str:
        if macos.is_git_a_stub():
            raise CheckFailed("git is not installed, so commits cannot be counted", "Run `xcode-select --install`.")
        try:
            return run_git("/", "--version").strip()
        except (OSError, GitFailed):
            raise CheckFailed(
                "git does not run, so commits cannot be counted", "Install git, and put it on PATH."
            ) from None

    def settings(self) -> str:
        problems = self.pipeline.request.setting_problems
        if problems:
            raise CheckFailed(" ".join(problems), "Correct or remove each.")
        return "all valid"

    def state(self) -> str:
        if sqlite3.sqlite_version_info < schema.OLDEST_SQLITE:
            oldest = ".".join(map(str, schema.OLDEST_SQLITE))
            fix = "Install workfaced on a Python that has a newer one: `uv tool install --managed-python` does."
            raise CheckFailed(f"this Python has SQLite {sqlite3.sqlite_version}, and we need {oldest}", fix)
        database = self._services.database
        database.rows("PRAGMA quick_check")
        if database.problem:
            raise CheckFailed(database.problem, "Free some disk, make it writable, or upgrade workfaced.")
        notices = database.notices.pending()
        if notices:
            database.notices.dismiss()
            raise CheckFailed(" ".join(notices), "Check your omissions and owner notes with `workface show`.")
        return str(database.path)

    def markers(self) -> str:
        total = 0
        dangling = []
        for tranche, sessions in self._services.root.attachments(self.pipeline.request.home):
            total += len(sessions)
            if not (tranche and notes_file.exists(tranche)):
                dangling += sessions
        if dangling:
            found = f"{counted(len(dangling), 'marker')} of {total} without notes: {', '.join(dangling[:5])}"
            raise CheckFailed(found, "Run `workface detach --session ID` for each.")
        return f"{counted(total, 'attached session')}, and none has lost its notes"

    def last_delivery(self) -> str:
        for last in Receipts(self._services.database).newest(limit=1):
            return f"{stamp(last.time)}, {last.occasion}, {last.tranche or 'a brief alone'}, by the {last.route} route"
        return "none on record"

    def last_error(self) -> str:
        path = self._services.local / LOG_NAME
        lines = files.read_or_empty(path).decode(errors="replace").splitlines()
        last = next((line for line in reversed(lines) if line[23:30] == " ERROR "), "")
        if not last:
            return "none"
        with suppress(ValueError):
            if time.time() - calendar.timegm(time.strptime(last[:19], "%Y-%m-%d %H:%M:%S")) < _RECENT_ERROR_SECONDS:
                raise CheckFailed(last, f"Read {path}. This check passes an hour after the last error.")
        return last
