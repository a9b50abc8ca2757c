"""Other versions, profiles and sandboxes than the first day's."""

import shutil

import pytest

from support.lab import require_private_mounts
from support.notes import FACT, ORDERS
from support.reading import copies

LOG = {"action": "log", "entry": "from inside the sandbox"}


def test_an_old_host_gets_the_hook_route_and_its_upgrade_is_noticed(host):
    lab, path = host.lab, host.lab.env["PATH"]
    lab.use_claude("2.1.250")
    said = host.install().install_said
    assert "2.1.250 cannot run our mod (2.1.337 is the first)" in said and '"Bash(workface log:*)"' in said
    assert "permissions" not in lab.host_settings() and "workface install" not in host.session().send("hello")
    lab.env["PATH"] = path
    assert ["`workface install` adds them" in host.session().send("hello") for _ in range(2)] == [True, False]
    assert "can now run the panel" in lab.run("doctor").stdout and "(mod route)" in host.install().install_said


def test_after_a_downgrade_the_net_delivers_and_the_owner_is_told(mod):
    mod.lab.use_claude("2.1.250")
    session = mod.session()
    assert "2.1.250 is too old for the mod" in session.send("hello")
    mod.lab.run("attach", "orders", "--session", session.id)
    session.send("more, or there is too little to compact")
    assert copies(mod.after_compaction(session).text) == [ORDERS.rstrip()]
    assert "cannot run our mod" in mod.lab.unwell()["route"]
    mod.install()
    assert mod.lab.unwell() == {} and mod.after_compaction(mod.attached()).text.count(FACT) == 1


def test_a_host_before_the_oldest_that_we_claim_is_refused(lab):
    lab.stand_in("claude", "echo '2.1.249 (Claude Code)'")
    assert "claude update" in lab.refused("install", env={"PATH": str(lab.stand_ins)})


@pytest.mark.parametrize("name", ["CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"])
def test_doctor_names_a_variable_that_turns_hooks_off(mod, name):
    assert name in mod.lab.unwell(env={name: "1"})["policy"]


@pytest.mark.skipif(not (shutil.which("bwrap") and shutil.which("socat")), reason="the sandbox needs bwrap and socat")
def test_in_the_bash_sandbox_the_agent_and_doctor_name_the_setting_and_it_works(host):
    require_private_mounts()
    lab = host.lab
    lab.write(ORDERS, session=None)
    lab.host_settings(sandbox={"enabled": True, "failIfUnavailable": True})
    host.install("hooks").allow_as_advised()
    for said in (host.install_said, lab.unwell()["tool"], host.agent_calls(host.attached(), LOG)):
        assert '"workface *" to `sandbox.excludedCommands`' in said
    lab.host_settings(sandbox={"enabled": True, "excludedCommands": ["workface *"]})
    assert "Logged in orders" in host.agent_calls(host.attached(), LOG) and lab.unwell() == {}


def test_each_profile_is_installed_examined_and_removed_on_its_own(mod):
    lab = mod.lab
    (work := lab.home / "work-profile").mkdir()
    shutil.copy(lab.home / ".claude.json", work)
    in_work = {"CLAUDE_CONFIG_DIR": str(work)}
    assert {"plugin", "route"} <= lab.unwell(env=in_work).keys()
    lab.run("install", "--hooks-only", "--no-service", env=in_work)
    assert lab.unwell() == lab.unwell(env=in_work) == {}
    assert "mcp__workface" in mod.after_compaction(mod.attached()).text
    assert "nothing was purged" in lab.run("uninstall", "--purge").stdout and "plugin" in lab.unwell()
    lab.env |= in_work
    assert lab.unwell() == {} and "`workface log" in mod.after_compaction(mod.attached()).text
    lab.run("uninstall", "--purge")
    assert not lab.local.exists()


def test_a_bridge_that_is_slow_to_start_costs_neither_the_command_nor_the_tool(mod):
    mod.lab.run("daemon", "start")
    slow = f'[ -e "{mod.lab.folder}/once" ] || {{ touch "{mod.lab.folder}/once"; exec sleep 30; }}; exec "$@"'
    mod.lab.stand_in("slow", slow)
    (path,) = mod.lab.local.glob("plugin/hooks/*/installed.js")
    path.write_text(path.read_text().replace('"bridge": [', f'"bridge": ["{mod.lab.stand_ins}/slow",'))
    session = mod.attached()
    assert "Logged in orders" in mod.agent_calls(session, LOG) and "not running" not in str(session.events)


@pytest.mark.parametrize("how", ["--resume", "--continue"])
def test_a_forked_session_follows_its_parent(either, how):
    (parent := either.attached()).end()
    (fork := either.session(how, *[parent.id] * (how == "--resume"), "--fork-session")).send("in the fork")
    assert fork.id != parent.id and copies(either.sent)
    assert copies(either.after_compaction(fork).text) == [ORDERS.rstrip()]


def test_an_agent_that_runs_the_host_itself_is_still_an_agent(either):
    either.lab.env["CLAUDECODE"] = "1"
    assert "not for an agent" in either.attached().send("/workface forget --yes")
