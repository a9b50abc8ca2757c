"""`install` and `uninstall` for Codex, OpenCode and pi: what they do to files."""

import json
import tomllib

import pytest

from support.lab import HOST_BIN

THEIRS = {"hooks": [{"type": "command", "command": "theirs"}]}
CONFIGS = [
    "",
    '# mine\nmodel = "x"',
    '[mcp_servers.theirs] # mine\r\ncommand = "x"\r\n\r\n[other]\r\na = 1\r\n',
    'mcp_servers.docs.command = "x"\nsandbox_mode = "read-only"\n',
    'mcp_servers.a.command = "x"\nmodel = "m"\nmcp_servers.b = { command = "y" }\n[features]\nx = true\n',
    '[mcp_servers]\ndocs.command = "x"\nweb = { url = "u" }\n',
    '[mcp_servers.a]\ncommand = "x"\n[other]\na = 1\n[mcp_servers.b]\ncommand = "y"\n',
    '\ufeffmodel = "x"\n',
]


@pytest.mark.parametrize("config", CONFIGS)
def test_codex_keeps_other_peoples_entries_comments_links_and_positions(lab, config):
    lab.env["CODEX_HOME"] = str(folder := lab.home / "elsewhere")
    folder.mkdir()
    (real := lab.home / "dotfile.toml").write_bytes(config.encode())
    (folder / "config.toml").symlink_to(real)
    (hooks := folder / "hooks.json").write_text(json.dumps({"hooks": {"SessionStart": [THEIRS]}}))
    said = lab.run("install", "codex", "--no-service").stdout
    assert "until you approve" in said and "will not prompt" in said and "Claude Code is here too" in said
    installed = tomllib.loads(real.read_text("utf-8-sig"))
    assert set(installed["mcp_servers"].pop("workface")) == {"command", "omit_tools_from", "env_vars"}
    assert installed == {"mcp_servers": {}} | tomllib.loads(config.removeprefix("\ufeff"))
    assert "approv" not in real.read_text()
    (changed := json.loads(hooks.read_text()))["hooks"]["PostToolUse"].append(THEIRS)
    hooks.write_text(json.dumps(changed))
    assert "up to date" in lab.run("install", "--no-service").stdout and hooks.read_text() == json.dumps(changed)
    lab.run("uninstall")
    assert json.loads(hooks.read_text())["hooks"] == {"SessionStart": [THEIRS], "PostToolUse": [{"hooks": []}, THEIRS]}
    assert real.read_bytes().split() == config.encode().split() and (folder / "config.toml").is_symlink()


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("codex", ".codex/hooks.json", "{"),
        ("codex", ".codex/hooks.json", '{"hooks": {"Stop": 3}}'),
        ("codex", ".codex/hooks.json", '{"weight": 0.12345678901234567890123}'),
        ("codex", ".codex/config.toml", "a = "),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
        ("codex", ".codex/config.toml", '[mcp_servers.workface]\ncommand = "theirs"'),
        ("opencode", ".config/opencode/plugins/workface.js", "// theirs"),
        ("pi", ".pi/agent/extensions/workface.js", "// theirs"),
    ],
)
def test_a_file_that_does_not_parse_or_is_not_ours_is_left_alone(lab, host, name, text):
    (path := lab.home / name).parent.mkdir(parents=True)
    path.write_text(text)
    assert "nothing was changed" in lab.refused("install", host) and path.read_text() == text and not lab.local.exists()


@pytest.mark.parametrize(
    ("host", "name"),
    [("opencode", ".config/opencode/plugins/workface.js"), ("pi", ".pi/agent/extensions/workface.js")],
)
def test_a_host_that_starts_during_an_install_never_reads_half_a_file(lab, host, name):
    lab.run("install", host, "--no-service")
    whole = (path := lab.home / name).read_bytes()
    path.write_bytes(older := whole + b"// an older build\n")
    with path.open("rb") as being_read:
        lab.run("install", host, "--no-service")
        assert being_read.read() == older and path.read_bytes() == whole


def test_with_no_claude_code_those_found_are_installed_each_in_its_own_folder(lab):
    lab.env["PATH"] = lab.env["PATH"].replace(f"{HOST_BIN}:", "")
    lab.env |= {"PI_CODING_AGENT_DIR": "~/p", "XDG_CONFIG_HOME": str(lab.home / "x")}
    for name in ("pi", "opencode"):
        lab.stand_in(name, "exit 0")
    lab.run("install", "--no-service")
    pi, opencode = lab.home / "p/extensions/workface.js", lab.home / "x/opencode/plugins/workface.js"
    unloaded = lab.unwell()  # the stand-ins load nothing
    assert set(unloaded) == {"pi", "opencode"} and str(pi) in unloaded["pi"] and str(opencode) in unloaded["opencode"]
    pi.write_text(pi.read_text()[:200])
    assert (
        "workface install pi" in lab.unwell()["pi"]
        and "OPENCODE_PURE" in lab.unwell(env={"OPENCODE_PURE": "1"})["opencode"]
    )
    assert "daemon and its state stay" in lab.run("uninstall", "pi").stdout and opencode.exists() and not pi.exists()


@pytest.mark.parametrize("servers", ["{}", '{ docs = { command = "x" } }'])
def test_codex_servers_in_an_inline_table_keep_their_meaning(lab, servers):
    (path := lab.home / ".codex/config.toml").parent.mkdir()
    path.write_text(config := f'mcp_servers = {servers}\nsandbox_mode = "read-only"\n')
    lab.run("install", "codex", "--no-service")
    assert "workface" in tomllib.loads(path.read_text())["mcp_servers"]
    lab.run("uninstall")
    assert tomllib.loads(path.read_text()) == tomllib.loads(config)


def test_what_the_owner_added_to_our_codex_table_survives_an_install_and_goes_with_an_uninstall(lab):
    lab.run("install", "codex", "--no-service")
    path = lab.home / ".codex/config.toml"
    edited = path.read_text().replace("/codex/mcp", "/old/codex/mcp")
    path.write_text(f'{edited}\n[mcp_servers.workface.env]\nA = "1"\n\n[other]\nb = 2\n')
    lab.run("install", "codex", "--no-service")
    ours = tomllib.loads(path.read_text())["mcp_servers"]["workface"]
    assert ours["env"] == {"A": "1"} and ours["command"] == str(lab.local / "codex/mcp")
    lab.run("uninstall")
    assert tomllib.loads(path.read_text()) == {"other": {"b": 2}}


@pytest.mark.parametrize(("position", "is_asked_again"), [(0, False), (1, True)])
def test_uninstall_says_when_their_codex_hooks_will_need_approval_again(lab, position, is_asked_again):
    lab.run("install", "codex", "--no-service")
    hooks = json.loads((path := lab.home / ".codex/hooks.json").read_text())
    hooks["hooks"]["SessionStart"][0]["hooks"].insert(position, THEIRS["hooks"][0])
    hooks["hooks"]["SessionEnd"].append({"matcher": "no hooks yet"})
    path.write_text(json.dumps(hooks))
    assert ("will ask about them again" in lab.run("uninstall").stdout) == is_asked_again
    left = json.loads(path.read_text())["hooks"]
    assert left == {"SessionStart": [THEIRS], "SessionEnd": [{"hooks": []}, {"matcher": "no hooks yet"}]}
