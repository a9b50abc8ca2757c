"""A Debian guest with a real systemd and no network. Building it needs root, debootstrap and qemu-system-x86."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from support.lab import REPO, wait_for

SUITE, PYTHON = "trixie", "3.13"
PACKAGES = (
    "systemd,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd,login,python3-venv,git,procps,kmod,"
    "linux-image-cloud-amd64"
)
RELEASE = "96cc5c6"
BASE = REPO / f".tools/debian-{SUITE}"
TOOL = "/home/tester/tool"
_PIP = [REPO / ".tools/uv/bin/python", "-m", "pip"]


def run(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def bootstrap():
    """Only once: it takes some minutes."""
    if not BASE.exists():
        shutil.rmtree(partial := BASE.with_suffix(".partial"), ignore_errors=True)
        subprocess.run(["debootstrap", "--variant=minbase", f"--include={PACKAGES}", SUITE, partial], check=True)
        partial.rename(BASE)


def build_wheels(folder):
    """This checkout's and the last release's, with all that they need."""
    run("git", "clone", "-q", REPO, old := folder.parent / "release")
    run("git", "-C", old, "checkout", "-q", RELEASE)
    for name, source in (("new", REPO), ("old", old)):
        run(Path(sys.executable).with_name("hatchling"), "build", "-t", "wheel", "-d", folder / name, cwd=source)
        wanted = ["--only-binary=:all:", f"--python-version={PYTHON}", "-c", REPO / "constraints.txt"]
        run(*_PIP, "download", "-q", *wanted, "--dest", folder / "needed", *(folder / name).glob("*.whl"))
    for ours in folder.glob("needed/workfaced-*"):
        ours.unlink()


def build_disk(folder):
    """The user `tester` has the last release installed in a venv. This checkout's wheel is in /wheels/new."""
    bootstrap()
    run("cp", "-a", BASE, tree := folder / "tree")
    build_wheels(wheels := folder / "wheels")
    shutil.move(wheels, tree / "wheels")
    script = f"""set -e
        useradd -m -s /bin/bash tester; passwd -d tester; passwd -d root
        systemctl enable serial-getty@ttyS1 serial-getty@ttyS2
        python3 -m venv {TOOL}
        {TOOL}/bin/pip install -q --no-index --find-links /wheels/needed /wheels/old/*.whl
        {TOOL}/bin/pip install -q --no-index --find-links /wheels/needed textual
        chown -R tester: /home/tester
        echo 'PATH={TOOL}/bin:$PATH' >> /home/tester/.profile"""
    run("chroot", tree, "/bin/sh", "-c", script, env={"PATH": "/usr/sbin:/usr/bin"})
    run("mke2fs", "-q", "-t", "ext4", "-d", tree, folder / "disk", "3G")
    shutil.rmtree(tree)


class Guest:
    def __init__(self, folder):
        self.folder = folder
        build_disk(folder)
        (kernel,), (initrd,) = BASE.glob("boot/vmlinuz-*"), BASE.glob("boot/initrd.img-*")
        # With icount the guest's clock follows its instructions, so that our time-outs hold under emulation.
        machine = "-accel tcg -icount shift=0,sleep=on -m 1024 -nic none -display none"
        machine += " -drive file=disk,format=raw,if=virtio"
        ports = "-serial file:console -serial unix:user,server,nowait -serial unix:root,server,nowait"
        boot = ["-kernel", kernel, "-initrd", initrd, "-append", "root=/dev/vda rw console=ttyS0 quiet"]
        self.process = subprocess.Popen(["qemu-system-x86_64", *machine.split(), *ports.split(), *boot], cwd=folder)
        wait_for((folder / "root").exists)
        self.user, self.root = Port(folder, "user", "tester"), Port(folder, "root", "root")

    def reboot(self):
        self.root.send("systemctl reboot")
        self.root.log_in()

    def close(self):
        self.process.kill()
        self.process.wait()


class Port:
    """A serial line. To log in on it begins a real session, with a user manager."""

    def __init__(self, folder, name, user):
        self._user, self._unread = user, ""
        self._socket = socket.socket(socket.AF_UNIX)
        with chdir(folder):
            self._socket.connect(name)
        self._socket.settimeout(900)

    def send(self, line):
        self._socket.sendall(f"{line}\n".encode())

    def until(self, pattern):
        while not (found := re.search(pattern, self._unread)):
            self._unread += self._socket.recv(1 << 16).decode(errors="replace").replace("\r", "")
        before, self._unread = self._unread[: found.start()], self._unread[found.end() :]
        return before, found

    def log_in(self):
        self.until("login: $")
        self.send(self._user)
        self.until(r"[$#] $")
        self.send("bind 'set enable-bracketed-paste off'; stty -echo cols 500; export SYSTEMD_PAGER= TERM=dumb; PS1=")
        self.run("true")

    def log_out(self):
        self.send("exit")

    def run(self, command, check=True):
        """Returns all that it prints."""
        self.send(f"echo BEGIN$$; {{ {command}; }} 2>&1 </dev/null; echo END$$ $?")
        self.until(r"BEGIN\d+\n")
        output, end = self.until(r"END\d+ (\d+)\n")
        assert not check or end[1] == "0", f"{command}: {output}"
        return output.strip()

    def wait(self, condition, seconds=60):
        """The seconds are the guest's."""
        self.run(f"for _ in $(seq {2 * seconds}); do {condition} && break; sleep 0.5; done; {condition}")
