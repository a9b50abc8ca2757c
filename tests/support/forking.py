"""Runs our programs in forks of a process that has imported them. Importing is most of a short command's time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "git",
        "workfaced.cli.app",
        "workfaced.cli.screen",
        "workfaced.daemon.entry",
        "workfaced.daemon.main",
        "workfaced.daemon.server",
        "workfaced.setup.install",
        "workfaced.sync.command",
        *(
            f"workfaced.hosts.{host}.{part}"
            for host in ("claude_code", "codex", "opencode", "pi")
            for part in ("routes", "install")
        ),
    ]
)


class Fork:
    """A module's `main` in a process of its own, with as much of Popen as the tests use."""

    def __init__(self, module, args, env, cwd="/", streams=(os.devnull,) * 3):
        self._process = _FORKS.Process(target=_become, args=(module, [*map(str, args)], env, cwd, streams))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=120):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired("a fork", timeout)
        return self.poll()


def run(module, args, env, cwd, input, terminal=None):
    with tempfile.TemporaryDirectory() as folder:
        given, output, errors = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_text(input)
        code = Fork(module, args, env, cwd, (os.ttyname(terminal) if terminal else given, output, errors)).wait()
        return subprocess.CompletedProcess(args, code, output.read_text(), errors.read_text())


def _become(module, args, env, cwd, streams):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for number, (name, path) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(os.open(path, (os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY) | os.O_NOCTTY), number)
        setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115
    sys.argv = [module, *args]
    import_module(module).main()
