"""Installed copies of the package: this one, and the releases."""

import json
import shutil
import subprocess
import sys
import sysconfig

from support.lab import REPO, payload

# Each with its version, and the schema of its state.db.
RELEASES = {"ffad7e4": ("0.1.0", 1), "96cc5c6": ("0.2.0", 2), "8bd6711": ("0.3.0", 3)}
LATEST_RELEASE = "8bd6711"
UV = REPO / ".tools/uv/bin/uv"
SOURCES = ("pyproject.toml", "README.md", "LICENSE", "workfaced", "client", "hooks", "systemd", "launchd")


def from_git(commit):
    return f"git+file://{REPO}@{commit}"


class Copy:
    """An installed copy in a venv of its own. It borrows our dependencies, so that no network is needed."""

    def __init__(self, lab, name, source, python=sys.executable):
        self.lab, self.folder = lab, lab.folder / name
        self.python = self.folder / "bin/python"
        self._uv("venv", "--python", python, self.folder)
        self.packages = next(self.folder.glob("lib/*/site-packages"))
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.install(source)

    def install(self, source):
        self._uv("pip", "install", "--python", self.python, "--no-deps", "--no-build-isolation", "--reinstall", source)

    def run(self, program, *args, input=""):
        done = subprocess.run(
            [self.folder / "bin" / program, *args],
            env=self.lab.env,
            input=input,
            cwd="/",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def compact(self):
        return self.run("workface-hook", input=json.dumps(payload("SessionStart-compact")))

    def _uv(self, *args):
        subprocess.run([UV, "--quiet", "--no-cache", "--no-config", *args], env=self.lab.env, check=True)


def source_in(lab):
    (folder := lab.folder / "source").mkdir()
    for name in SOURCES:
        copy = shutil.copytree if (REPO / name).is_dir() else shutil.copy
        copy(REPO / name, folder / name)
    for cache in list(folder.rglob("__pycache__")):
        shutil.rmtree(cache)
    return folder


def wheel(source):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True, capture_output=True
    )
    return next(source.glob("dist/*.whl"))
