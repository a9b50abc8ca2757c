"""`install`, `uninstall` and `doctor`, with the real `claude plugin` commands."""

import json
import stat
import subprocess

import pytest

from support.host import Host
from support.lab import SESSION, Lab, payload
from support.notes import ORDERS
from support.reading import copies
from workfaced.settings import Settings

THEIRS = {
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]},
    "permissions": {"allow": ["Bash(ls:*)"]},
}


def checks(lab):
    return {check["name"]: check for check in lab.json("doctor", check=False)["checks"]}


def test_the_rendered_plugin_passes_strict_validation(either):
    plugin = either.lab.local / "plugin"
    assert "Validation passed" in either.claude("plugin", "validate", "--strict", plugin)
    manifest = json.loads((plugin / ".claude-plugin/plugin.json").read_text())
    assert list(manifest["userConfig"]) == list(Settings.__struct_fields__)


def test_install_can_be_repeated_and_uninstall_takes_back_exactly_that(host):
    lab = host.lab
    (real := lab.home / "dotfiles.json").write_text(json.dumps(THEIRS))
    real.chmod(0o640)
    (lab.config / "settings.json").symlink_to(real)
    lab.write(ORDERS)
    first = lab.run("install", "--status-line").stdout
    assert "Installed the plugin" in first and "/reload-plugins" in first and "starts on demand" in first
    installed = real.read_bytes()
    assert "up to date" in lab.run("install", "--status-line").stdout and real.read_bytes() == installed

    status = subprocess.run(
        lab.host_settings()["statusLine"]["command"],
        shell=True,
        env=lab.env,
        input=json.dumps(payload("interactive-statusline-402k")),
        capture_output=True,
        encoding="utf-8",
    )
    assert status.stdout == "orders · 14/120L · 0m old\n"
    lab.run("log", "kept in history", "--session", SESSION)
    lab.daemon()

    lab.run("uninstall")
    assert {key: value for key, value in lab.host_settings().items() if value} == THEIRS
    assert (lab.config / "settings.json").is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert not lab.daemons() and (lab.local / "state.db").exists() and not (lab.local / "plugin").exists()
    lab.run("uninstall", "--purge")
    assert not lab.local.exists() and "kept in history" in lab.notes().read_text()


def test_someone_elses_status_line_stays(host):
    host.lab.host_settings(statusLine=(theirs := {"type": "command", "command": "their-line"}))
    assert "workface-hook status" in host.lab.run("install", "--status-line").stdout
    host.lab.run("uninstall")
    assert host.lab.host_settings()["statusLine"] == theirs


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_settings_that_cannot_be_parsed_are_left_alone(host, command):
    (path := host.lab.config / "settings.json").write_text('{"hooks": ')
    assert f"{path} cannot be parsed" in host.lab.refused(command)
    assert path.read_text() == '{"hooks": ' and not host.lab.local.exists()


def test_without_claude_it_says_what_to_do(lab):
    assert "Install Claude Code" in lab.refused("install", env={"PATH": str(lab.stand_ins)})


@pytest.mark.parametrize("routes", [("mod", "hooks"), ("hooks", "mod")], ids="-to-".join)
def test_switching_routes_leaves_one_copy_of_everything(host, routes):
    host.lab.write(ORDERS, session=None)
    for route in routes:
        host.install(route)
    session = host.attached()
    session.send("/workface log once")
    (notes,) = copies(host.after_compaction(session).text)
    assert notes.count("once") == 1 and host.lab.json("receipts")[0]["route"] == routes[-1]


def test_moving_over_carries_the_options_and_names_the_conflicts(host):
    old_options = {
        "workface@workface": {
            "options": {"color_sha": "cyan", "status_line": True, "color_bad": "no-such", "auto_attach": "~/a=b"}
        },
        "sharp-compact@market": {
            "options": {
                "timeoutSeconds": 45,
                "briefPrompt": "be brief",
                "compactAtPercent": 70,
                "idleMinutes": 50,
                "idleCompact": True,
            }
        },
    }
    host.lab.host_settings(enabledPlugins=dict.fromkeys(old_options, True), pluginConfigs=old_options)
    said = host.lab.run("install").stdout
    carried = {"color_sha": "cyan", "status_line": True, "brief_timeout_seconds": 45, "brief_prompt": "be brief"}
    carried |= {"auto_attach": "~/a=b", "compact_at_percent": 70, "idle_minutes": 50, "when_idle": "compact"}
    assert host.lab.host_settings()["pluginConfigs"] == old_options | {"workface@workfaced": {"options": carried}}
    assert "`color_bad` is ignored" in said and "omissions and owner marks do not carry over" in said
    for text in (said, json.dumps(checks(host.lab)["other mods"])):
        assert "arrive twice" in text and "two briefs" in text
        assert all(f"claude plugin disable {plugin}" in text for plugin in old_options)


def test_doctor_passes_a_healthy_install_and_leaves_no_trace(either):
    assert either.lab.json("doctor")["ok"]
    assert either.lab.json("receipts") == [] and not list((either.lab.root / "sessions").iterdir())


def test_doctor_names_a_fix_for_each_fault(mod):
    lab = mod.lab
    lab.run("daemon", "start")
    lab.configure("brief = 'sometimes'")
    lab.mark("left-behind", f"{lab.notes('gone')}\n")
    hooks = lab.local / "plugin/hooks/run"
    hooks.write_text(hooks.read_text().replace("workface_client", "not_installed"))
    lab.stand_in("git", "exit 1")
    lab.local.chmod(0o755)
    assert lab.run("doctor", check=False).returncode == 1
    failed = {name: check for name, check in checks(lab).items() if not check["ok"]}
    assert failed.keys() >= {"settings", "markers", "plugin", "round trip", "git"}
    assert all(check["fix"] for check in failed.values())


@pytest.mark.parametrize("route", ["mod", "hooks"])
def test_an_awkward_home_works(tmp_path, route):
    lab = Lab(tmp_path, home="""it's a "$HOME" дом """ + "long" * 50)
    host = Host(lab)
    try:
        lab.write(ORDERS, session=None)
        host.install(route)
        assert copies(host.after_compaction(host.attached()).text) == [ORDERS.rstrip()]
        assert lab.json("daemon", "status")["running"]
    finally:
        host.close()
        lab.close()
