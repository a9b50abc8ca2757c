"""Several homes that share one bare repository."""

import subprocess


def bare_repository(lab, name="remote.git"):
    lab.git("init", "-q", "--bare", lab.folder / name)
    return lab.folder / name


def everything_in(lab, repository):
    """The text of all its objects, reachable or not."""
    command = ["git", "-C", repository, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, env=lab.env, capture_output=True).stdout.decode(errors="replace")


def sync(*labs):
    return "".join(lab.run("sync", "--all").stdout for lab in labs)
