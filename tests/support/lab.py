"""A scratch home in which the real product runs, with an environment built from nothing."""

import json
import os
import pty
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import zmq

from support import forking
from workface_client.places import Places
from workface_client.recovery import child_command
from workface_client.transport import OK, Client
from workfaced.daemon import control
from workfaced.files import STAGED_SUFFIX, read_or_empty
from workfaced.hosts.adapter import client_command

REPO = Path(__file__).parents[2]
HOST_BIN = REPO / ".tools/claude-2.1.358/bin"
BIN = Path(sys.executable).parent
SESSION = "session-1"
# For `copytree` to ignore. The daemon writes after it has replied, so these come and go at any time.
STAGED_FILES = shutil.ignore_patterns(f"*{STAGED_SUFFIX}")


def wait_for(condition, seconds=20, explain=None):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, explain() if explain else f"{condition} never held"
        time.sleep(0.01)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def require_private_mounts():
    if not shutil.which("unshare") or subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("a private mount is not allowed here")


def payload(name, **changes):
    """Hook input as Claude Code 2.1.358 sent it."""
    return json.loads((REPO / f"tests/payloads/{name}.json").read_text()) | {"session_id": SESSION} | changes


class Lab:
    def __init__(self, folder, home="home", forks=False):
        """With `forks`, the command and the daemon skip their imports, unless a test changes how they are started."""
        self._forks, self._forked_daemons = forks, []
        self.folder = Path(folder).resolve()
        self.home, self.project, self.stand_ins = self.folder / home, self.folder / "project", self.folder / "bin"
        self.config = self.home / ".claude"
        for path in (self.config, self.project, self.stand_ins):
            path.mkdir(parents=True, exist_ok=True)
        self.root, self.local = self.config / "workface", self.home / ".local/state/workfaced"
        path = (HOST_BIN, self.stand_ins, BIN, Path(shutil.which("git")).parent, "/usr/bin", "/bin")
        self.env = {"HOME": str(self.home), "PATH": ":".join(map(str, path)), "LANG": "C.UTF-8"}
        self.workface, self.wrapper = [BIN / "workface"], []
        self.is_served_by_another_copy = False
        # No test may reach this machine's service manager.
        for manager in ("systemctl", "launchctl"):
            self.stand_in(manager, "exit 1")

    @property
    def places(self):
        return Places(str(self.root), str(self.local))

    def stand_in(self, name, script):
        (self.stand_ins / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.stand_ins / name).chmod(0o755)

    # Files

    def notes(self, tranche="orders"):
        return self.root / tranche / "workface.md"

    def write(self, text, tranche="orders", session=SESSION):
        path = self.notes(tranche)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if session:
            self.mark(session, f"{path}\n")
        return path

    def save_at_once(self, text):
        """As `write`, for notes so long that the watcher could find them half written, and keep that as a version."""
        draft = self.folder / "draft.md"
        draft.write_text(text)
        self.notes().parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.notes())
        self.mark(SESSION, f"{self.notes()}\n")

    def mark(self, session, content):
        (self.root / "sessions").mkdir(parents=True, exist_ok=True)
        (self.root / "sessions" / session).write_bytes(content.encode())

    def mod_folder(self, name, code):
        """Somebody else's mod, for --plugin-dir."""
        manifests = {".claude-plugin/plugin.json": {"name": name}, "hooks/hooks.json": {"modules": ["./mod.js"]}}
        for path, content in {**manifests, "hooks/mod.js": code}.items():
            (file := self.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content if isinstance(content, str) else json.dumps(content))
        return self.folder / name

    def manage(self, settings):
        """From now on, commands find these as Claude Code's managed settings, in a private read-only view of /etc."""
        require_private_mounts()
        (folder := self.folder / "etc/claude-code").mkdir(parents=True, exist_ok=True)
        (folder / "managed-settings.json").write_text(json.dumps(settings))
        script = 'mount -t overlay overlay -o "ro,lowerdir=$0:/etc" /etc && exec "$@"'
        self.wrapper = ["unshare", "-m", "--propagation", "private", "sh", "-c", script, folder.parent]
        self.stop_daemons()

    def obey_file_modes(self):
        if os.geteuid() == 0:
            self.wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]

    def use_claude(self, version):
        folder = REPO / f".tools/claude-{version}/bin"
        assert (folder / "claude").exists(), f"Claude Code {version} is missing. `make test` installs it."
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def unwell(self, **options):
        """What `doctor` finds wrong, by check."""
        checks = self.json("doctor", check=False, **options)["checks"]
        return {check["name"]: f"{check['detail']} FIX: {check['fix']}" for check in checks if not check["ok"]}

    def traces(self, text, *folders):
        """The files that hold it, in any case. Those of a running process may go while we look."""
        paths = (path for folder in (self.local, *folders) for path in folder.rglob("*") if path.is_file())
        return [path.name for path in paths if text.lower().encode() in read_or_empty(path).lower()]

    def database(self):
        return sqlite3.connect(self.local / "state.db", isolation_level=None)

    def wait_until_open(self, path):
        """In a fallback."""

        def is_open():
            with suppress(psutil.Error):
                return any(f.path == path for p in self._processes("workfaced.daemon.fallback") for f in p.open_files())

        wait_for(is_open)

    def configure(self, toml):
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / "config.toml").write_text(toml)

    def host_settings(self, **changes):
        path = self.config / "settings.json"
        settings = json.loads(path.read_text()) if path.exists() else {}
        if changes:
            path.write_text(json.dumps(settings := settings | changes))
        return settings

    def git(self, *args, repo=None, at=None):
        dates = {"GIT_COMMITTER_DATE": f"{int(at)} +0000"} if at else {}
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main")
        command = [shutil.which("git"), *identity, "-C", repo or self.project, *args]
        return subprocess.run(command, env=self.env | dates, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, subject="work", repo=None, ahead=60):
        """A commit dated `ahead` seconds from now, in a repo that is made if need be."""
        repo = repo or self.project
        if not (repo / ".git").exists():
            repo.mkdir(parents=True, exist_ok=True)
            self.git("init", "-q", repo=repo)
        self.git("commit", "-q", "--allow-empty", "-m", subject, repo=repo, at=time.time() + ahead)
        self._date_refs(repo, ahead)
        return self.git("rev-parse", "HEAD", repo=repo)

    def _date_refs(self, repo, ahead):
        """So that the files agree with the commit's date."""
        for ref in repo.glob(".git/refs/heads/main") if ahead > 0 else ():
            if ref.is_file():
                os.utime(ref, (time.time() + ahead,) * 2)

    def many_commits(self, count, repo, start):
        repo.mkdir(parents=True)
        self.git("init", "-q", repo=repo)
        commits = (
            f"commit refs/heads/main\ncommitter t <t@example.com> {int(start) + n} +0000\ndata <<E\ncommit {n}\nE\n"
            for n in range(count)
        )
        command = ["git", "-C", repo, "fast-import", "--quiet"]
        subprocess.run(command, input="".join(commits), text=True, env=self.env, check=True)
        self._date_refs(repo, start - time.time())

    # The product

    def run(self, *args, input="", env=None, check=True, stdin=None):
        env = self.env | (env or {})
        # A variable that the interpreter reads as it starts needs a real start.
        is_plain = (
            self.workface == [BIN / "workface"]
            and not self.wrapper
            and env.get("LANG") == "C.UTF-8"
            and "LC_ALL" not in env
        )
        if self._forks and is_plain and (not stdin or (isinstance(stdin, int) and os.isatty(stdin))):
            done = forking.run("workfaced.cli", args, env, self.project, input, stdin)
        else:
            done = subprocess.run(
                [*self.wrapper, *self.workface, *map(str, args)],
                env=env,
                cwd=self.project,
                capture_output=True,
                encoding="utf-8",
                timeout=120,
                **({"stdin": stdin} if stdin else {"input": input}),
            )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr or done.stdout
        return done

    def refused(self, *args, **options):
        done = self.run(*args, check=False, **options)
        assert done.returncode == 1, done.stdout
        return done.stderr

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def in_terminal(self, *args, **options):
        ours, theirs = pty.openpty()
        try:
            return self.run(*args, stdin=theirs, **options)
        finally:
            os.close(ours)
            os.close(theirs)

    def client(self):
        """Ours. Where another copy is under test it names no build, so that it does not replace that copy's daemon."""
        client = Client(self.places, wait=30)
        if self.is_served_by_another_copy:
            client._build = ""
        return client

    def send(self, op, body, request_id=""):
        """One request to the running daemon, as (succeeded, reply)."""
        client = self.client()
        try:
            status, reply = client.call(op, json.dumps(body).encode(), request_id=request_id)
        finally:
            client.close()
        return status == OK, reply.decode()

    def asking(self, op, body):
        """A stock ZeroMQ socket on which that request has reached the daemon."""
        dealer = zmq.Context.instance().socket(zmq.DEALER)
        dealer.linger, dealer.rcvtimeo = 0, 20_000
        with chdir(self.local):
            dealer.connect("ipc://daemon.sock")
            for its_op, its_body in (("ping", {}), (op, body)):
                envelope = {"v": 1, "id": os.urandom(8).hex(), "op": its_op}
                dealer.send_multipart([json.dumps(frame).encode() for frame in (envelope, its_body)])
            dealer.recv_multipart()
        return dealer

    def verb(self, action, session=SESSION, actor="owner", **fields):
        """A verb over the socket, which is quicker than a process."""
        is_ok, reply = self.send("command", {"action": action, "session": session, "actor": actor, **fields})
        assert is_ok, reply
        return json.loads(reply)

    def refusal(self, action, session=SESSION, actor="owner", **fields):
        is_ok, reply = self.send("command", {"action": action, "session": session, "actor": actor, **fields})
        assert not is_ok, reply
        return reply

    def mod(self, event, session=SESSION, **fields):
        is_ok, reply = self.send("mod", {"event": event, "session": session, "cwd": str(self.project), **fields})
        assert is_ok, reply
        return json.loads(reply)

    def hook_process(self, *args, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*self.wrapper, *client_command(self.places, "hook", *args)], env=self.env if env is None else env, **pipes
        )

    def hook(self, body, *args, env=None):
        process = self.hook_process(*args, env=env)
        output, errors = process.communicate(body if isinstance(body, bytes) else json.dumps(body).encode(), 60)
        assert process.returncode == 0, errors
        return output.decode()

    def compact(self, session=SESSION, **options):
        """What agent and owner are told after a compaction, through the real hook client, less the "Restored" line."""
        body = payload("SessionStart-compact", session_id=session, cwd=str(self.project))
        reply = json.loads(self.hook(body, **options) or "{}")
        told = re.sub(r"\Aworkface: Restored .*\n?", "", reply.get("systemMessage", ""))
        return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), told

    def handover(self, session=SESSION, **options):
        return self.compact(session, **options)[0]

    # The daemon

    def start_daemon(self, *args, python=sys.executable, env=None, prelude=""):
        main = f"{prelude}\nimport sys; del sys.argv[1]\nimport workfaced.daemon.__main__"
        command = [
            python,
            "-I",
            *(["-c", main] if prelude else ["-m"]),
            "workfaced.daemon",
            "--root",
            self.root,
            "--local",
            self.local,
            *args,
        ]
        if self._forks and not (args or env or prelude) and python == sys.executable:
            started = forking.Fork("workfaced.daemon.entry", ["--root", self.root, "--local", self.local], self.env)
            self._forked_daemons.append(psutil.Process(started.pid))
        else:
            started = subprocess.Popen(command, env=self.env | (env or {}), stderr=subprocess.DEVNULL)
        wait_for(lambda: (info := control.ping(self.places)) and info.pid == started.pid, explain=self.log)
        return started

    def start_daemon_with_worker(self, prelude):
        """Its worker runs `prelude` first."""
        command = child_command("workfaced.daemon.fallback", self.places)
        program = f"{prelude}\nfrom workfaced.daemon.fallback import main\nmain()"
        command[command.index("-m") : command.index("--root")] = ["-c", program]
        return self.start_daemon(
            prelude=f"import workfaced.daemon.worker as w; w.child_command = lambda *_: {command!r}"
        )

    def lift_reading_limits(self):
        """Restart the daemon, so that a huge conversation is read to its end however busy this machine is."""
        self.stop_daemons()
        self.start_daemon_with_worker("""from workfaced.commands import recall, search
from workfaced.hosts.transcripts.budget import Budget
Budget.spend = lambda *_: None
recall._MOST_SECONDS = search._READING_SECONDS = 100""")

    def daemon(self):
        return psutil.Process(wait_for(lambda: control.ping(self.places), explain=self.log).pid)

    def daemons(self):
        """Every process that is, or wants to be, a daemon for this lab."""
        return list({*self._processes("workfaced.daemon"), *filter(is_alive, self._forked_daemons)})

    def bridges(self):
        return self._processes("workface_client.bridge")

    def workers(self):
        return [it for it in self._processes("workfaced.daemon.fallback") if "--worker" in it.info["cmdline"]]

    def log(self):
        paths = (self.local / "workfaced.log", self.local / "daemon.stderr")
        return "".join(path.read_text() for path in paths if path.exists())

    def wait_until_still(self):
        """With no daemon. A worker outlives its daemon, and a fallback its reply, for as long as it closes state.db."""
        wait_for(lambda: not self.daemons() and not self._processes("workfaced.daemon.fallback"))

    def forbid_daemon(self):
        """From now on no daemon can start, so every request takes the fallback."""
        lock = self.local / "daemon.lock"
        self.local.mkdir(0o700, parents=True, exist_ok=True)
        # The lock comes first, or a client that is still running could start another daemon in between.
        while not lock.is_dir():
            lock.unlink(missing_ok=True)
            with suppress(FileExistsError):
                lock.mkdir()
        self.stop_daemons()
        self.wait_until_still()

    @contextmanager
    def unwritable_state(self, how):
        """Commands in the block find the local folder "read-only" or "full", each in a mount of its own."""
        require_private_mounts()
        self.wait_until_still()
        folder, copy = shlex.quote(str(self.local)), shlex.quote(str(self.folder / "state"))
        shutil.copytree(self.local, self.folder / "state", ignore=shutil.ignore_patterns("daemon.*"))
        spoil = f"mount -o remount,ro {folder}" if how == "read-only" else f"! cat /dev/zero >{folder}/rest 2>&-"
        script = f'mount -t tmpfs -o size=8m,mode=700 tmpfs {folder} && cp -a {copy}/. {folder} && {spoil} && exec "$@"'
        self.wrapper = ["unshare", "-m", "sh", "-c", script, "sh"]
        yield
        self.wrapper = []

    @contextmanager
    def frozen_daemon(self):
        daemon = self.daemon()
        daemon.suspend()
        try:
            yield daemon
        finally:
            with suppress(psutil.NoSuchProcess):
                daemon.resume()

    def remove(self, folder):
        """Delete a folder. A daemon that ran meanwhile could write there, and so make the removal fail."""
        daemons = self.daemons()
        for daemon in daemons:
            daemon.suspend()
        try:
            wait_for(lambda: all(daemon.status() == psutil.STATUS_STOPPED for daemon in daemons))
            shutil.rmtree(folder)
        finally:
            for daemon in daemons:
                daemon.resume()

    def stop_daemons(self):
        for daemon in self.daemons():
            control.end(daemon, signal.SIGKILL)

    def kill_bridges_and_daemons(self):
        for process in (*self.bridges(), *self.daemons()):
            control.end(process, signal.SIGKILL)

    def close(self):
        """Ends every process that runs in this home: hosts and their helpers, bridges, daemons and workers."""
        # Again, since one of them may have been starting another.
        while left := [*self.daemons(), *filter(self._runs_here, psutil.process_iter())]:
            for process in left:
                control.end(process, signal.SIGKILL)

    def _runs_here(self, process):
        with suppress(psutil.Error):
            is_the_fork_server = any("multiprocessing" in word for word in process.cmdline())
            is_ours = process.environ().get("HOME") == str(self.home) and process.pid != os.getpid()
            return is_ours and not is_the_fork_server and is_alive(process)
        return False

    def _processes(self, module):
        def is_ours(words):
            return str(self.local) in words and any(module == w or f"from {module} import" in w for w in words)

        return [p for p in psutil.process_iter(["cmdline"]) if is_ours(p.info["cmdline"] or []) and is_alive(p)]
