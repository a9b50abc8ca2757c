"""Runs one request in a fallback that can be made to die at any step."""

import json
import os
import subprocess

from workface_client.recovery import child_command


def fallback(lab, fields, request_id=None, prelude="", op="command", **options):
    """One request straight to a fallback process, after running `prelude` in it."""
    command = child_command("workfaced.daemon.fallback", lab.places)
    if prelude:
        command[command.index("-m") : command.index("--root")] = [
            "-c",
            f"{prelude}\nfrom workfaced.daemon.fallback import main\nmain()",
        ]
    envelope = {"v": 1, "id": request_id or os.urandom(8).hex(), "op": op}
    request = f"{json.dumps(envelope)}\n{json.dumps({'tranche': 'orders', **fields})}"
    return subprocess.run(
        [*lab.wrapper, *command], input=request, env=lab.env, capture_output=True, text=True, **options
    )


def dying_at(step, call="replace"):
    """Kills the process just before or after one of its renames and removals."""
    return f"""
import itertools, os
steps = itertools.count()
def fatal(call):
    def wrapped(*args, **options):
        if next(steps) == {step}: os.kill(os.getpid(), 9)
        result = call(*args, **options)
        if next(steps) == {step}: os.kill(os.getpid(), 9)
        return result
    return wrapped
os.{call}, os.unlink = fatal(os.{call}), fatal(os.unlink)
from workfaced.tranche import swap
swap.exchange = fatal(swap.exchange)"""
