"""Where the notes and this machine's state are."""

import posix

ROOT_IN_HOME = "/.claude/workface"
SOCKET = "daemon.sock"
# While this file is fresh, the daemon has just failed to answer and nobody waits for it again.
SUSPECT = "daemon.suspect"
# The last attempt to start a daemon: its time, and one byte for each attempt since the last success.
ATTEMPTS = "daemon.attempts"
START_ERRORS = "daemon.stderr"
# It exists for as long as any host has us installed.
INSTALLATION = "install.json"


def variable(name: str) -> str:
    return posix.environ.get(name.encode(), b"").decode(errors="surrogateescape")


def home() -> str:
    import pwd

    return variable("HOME") or pwd.getpwuid(posix.getuid()).pw_dir


class Places:
    def __init__(self, root: str, local: str) -> None:
        self.root = root
        self.local = local

    def home(self) -> str:
        """Return the home folder. With no HOME in the environment, the default root still shows whose it is."""
        above, is_default, _ = self.root.rpartition(ROOT_IN_HOME)
        return variable("HOME") or (above if is_default else home())

    @classmethod
    def from_environment(cls) -> "Places":
        from os.path import abspath, expanduser

        moved = variable("WORKFACE_HOME")
        if moved:
            root = abspath(expanduser(moved))
            return cls(root, f"{root}/.workfaced")
        state = variable("XDG_STATE_HOME")
        if not state.startswith("/"):
            state = f"{home()}/.local/state"
        return cls(abspath(home() + ROOT_IN_HOME), abspath(f"{state}/workfaced"))
