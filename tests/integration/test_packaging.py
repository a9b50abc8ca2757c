"""The package as it is really installed, upgraded and removed."""

import json
import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

from support.copies import Copy, source_in, wheel
from support.lab import payload, wait_for
from support.notes import FACT, ORDERS
from workfaced.daemon import control


@pytest.fixture
def source(lab):
    return source_in(lab)


def changed(source):
    """A later build with the same version number."""
    (mod := source / "hooks/claude_code/mod/shapes.js").write_text(mod.read_text() + "// the later build\n")
    return wheel(source)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs_from_an_install_outside_the_checkout(lab, source, origin):
    if origin == "git":
        lab.git("init", "-q", repo=source)
        lab.git("add", ".", repo=source)
        lab.commit(repo=source)
    shown = Copy(lab, "venv", f"git+file://{source}" if origin == "git" else wheel(source)).run("workface", "demo")
    assert FACT in shown and "· 2 commits since" in shown
    assert all(it in shown.partition("Step 2")[0] for it in ("[FAILED] pytest -q", "Never touch HISTORY.rst"))
    assert not lab.root.exists() and not Path(shown.partition("serving ")[2].split()[0]).parent.exists()


def test_with_no_installation_two_copies_each_get_their_notes_and_do_not_fight_over_the_daemon(lab, source):
    lab.write(ORDERS)
    old = Copy(lab, "old", wheel(source))
    old.run("workface", "daemon", "start")
    new = Copy(lab, "new", changed(source))
    for _ in range(10):
        assert FACT in new.compact() and FACT in old.compact()
    assert lab.log().count("is serving") == 1
    new.run("workface", "daemon", "start")
    assert lab.daemon().cmdline()[0] == str(new.python)


def test_a_service_that_is_upgraded_in_place_keeps_its_pid(lab, source):
    lab.write(ORDERS)
    copy = Copy(lab, "venv", wheel(source))
    service = lab.start_daemon("--service", python=copy.python)
    before = control.ping(lab.places, 20)
    copy.install(changed(source))
    assert FACT in copy.compact()
    after = wait_for(lambda: (info := control.ping(lab.places)) and info.build != before.build and info)
    assert after.pid == service.pid and after.service


def installed_hooks(lab):
    events = json.loads((lab.local / "plugin/hooks/hooks.json").read_text())["hooks"]
    return {
        event: [[hook["command"], *hook["args"]] for hook in groups[0]["hooks"]] for event, groups in events.items()
    }


def run_hook(lab, command):
    body = json.dumps(payload("SessionStart-compact"))
    done = subprocess.run(command, input=body, env=lab.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_as_the_package_is_taken_away_hooks_say_so_and_nothing_fails_or_loops(host, source):
    lab = host.lab
    lab.write(ORDERS)
    lab.stand_in("launchctl", "exit 0")
    copy = Copy(lab, "venv", wheel(source))
    copy.run("workface", "install", "--hooks-only")
    first_part = installed_hooks(lab)["SessionStart"][0]

    (copy.packages / "borrowed.pth").unlink()
    reply = json.loads(run_hook(lab, first_part))
    for line in (reply["systemMessage"], reply["hookSpecificOutput"]["additionalContext"]):
        assert f"could not deliver this session's notes; they are in {lab.notes()}" in line

    wait_for(lambda: "Error" in lab.log() and not lab.daemons())
    for package in ("workfaced", "workface_client"):
        shutil.rmtree(copy.packages / package)
    (copy.folder / "bin/workfaced").unlink()
    hooks = installed_hooks(lab)
    said = [run_hook(lab, command) for event in ("PostToolBatch", "SessionStart") for command in hooks[event]]
    assert ["no longer installed" in output for output in said if output] == [True]
    agent = plistlib.loads((lab.home / "Library/LaunchAgents/workfaced.plist").read_bytes())
    assert subprocess.run(agent["ProgramArguments"], env={}).returncode == 0


@pytest.mark.parametrize("route", [["--hooks-only"], []])
def test_with_its_environment_deleted_the_daemon_leaves_and_the_owner_gets_one_line(host, source, route):
    lab = host.lab
    lab.write(ORDERS)
    copy = Copy(lab, "venv", wheel(source))
    copy.run("workface", "install", "claude", "codex", "--no-service", *route)
    copy.run("workface", "daemon", "start")
    before = installed_hooks(lab)
    shutil.copytree(copy.folder, spare := lab.folder / "spare", symlinks=True)
    lab.remove(copy.folder)
    wait_for(lambda: not lab.daemons())

    said = [run_hook(lab, command) for command in before["SessionStart"]]
    assert ["claude plugin uninstall" in output for output in said if output] == [True]
    assert "hooks.json" in run_hook(lab, [lab.local / "codex/hook"])
    for event, commands in installed_hooks(lab).items():  # which is what the next session loads
        for command in commands:
            body = json.dumps({"hook_event_name": event})
            done = subprocess.run(command, input=body, env=lab.env, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (0, "") and (event == "SessionStart" or not done.stdout)

    spare.rename(copy.folder)
    assert FACT in run_hook(lab, before["SessionStart"][0])
    wait_for(lambda: installed_hooks(lab) == before)
