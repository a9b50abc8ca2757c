"""Where people run it: an editor's extension, a read-only root, native Windows, and beside huge files."""

import json
import os
import subprocess
import sys

import pytest

from support.lab import payload
from support.notes import FACT, HINT_LINE, ORDERS


@pytest.fixture(params=["claude-vscode", "claude-desktop"])
def in_an_app(served, request):
    served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)

    def hook(name, **changes):
        env = served.env | {"CLAUDE_CODE_ENTRYPOINT": request.param}
        return json.loads(served.hook(payload(name, cwd=str(served.project), **changes), env=env) or "{}")

    return hook


def for_model(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def command(hook, words):
    return hook("UserPromptSubmit", hook_event_name="UserPromptExpansion", command_name="workface", command_args=words)


def test_in_an_app_a_reply_goes_through_the_model_with_only_what_an_agent_may_see(in_an_app):
    shown = command(in_an_app, "show")
    assert "decision" not in shown and FACT in for_model(shown) and "marmalade" not in json.dumps(shown)
    assert "in a terminal" in for_model(command(in_an_app, "omit 3"))


def test_in_an_app_text_to_redact_is_blocked_and_the_owner_hears_at_the_next_prompt(in_an_app):
    assert command(in_an_app, "redact = hunter2hunter2")["decision"] == "block"
    told = [for_model(in_an_app("UserPromptSubmit")) for _ in range(2)]
    assert ["Run `workface redact` in a terminal" in it for it in told] == [True, False] and "hunter2" not in told[0]


def test_in_an_app_only_lines_that_need_the_owner_cost_context(in_an_app, served):
    assert "<for-owner" not in for_model(in_an_app("SessionStart-compact"))
    served.configure("status_line = 'perhaps'")
    assert "status_line" in for_model(in_an_app("SessionStart-compact")).partition("<for-owner")[2]


def test_on_a_read_only_root_the_variable_still_brings_the_notes_and_the_owner_is_told(lab):
    lab.write(ORDERS, session=None)
    lab.configure(f'auto_attach = "{lab.project}=orders"')
    lab.obey_file_modes()
    folders = [lab.root, *(path for path in lab.root.rglob("*") if path.is_dir())]
    for folder in folders:
        folder.chmod(0o500)
    env = lab.env | {"WORKFACE_TRANCHE": "orders"}
    reply = json.loads(lab.hook(payload("SessionStart-startup", cwd=str(lab.project)), env=env))
    after_summary = lab.handover(env=env)
    by_setting = json.loads(lab.hook(payload("SessionStart-startup", session_id="other", cwd=str(lab.project))))
    for folder in folders:
        folder.chmod(0o700)
    assert FACT in after_summary
    assert all(FACT in for_model(it) and "cannot be written" in it["systemMessage"] for it in (reply, by_setting))


def test_on_native_windows_every_command_names_wsl():
    for module in ("workfaced.cli", "workfaced.daemon.entry", "workface_client.hook"):
        program = f"import sys; sys.platform = 'win32'; sys.modules['posix'] = None; import {module}"
        done = subprocess.run([sys.executable, "-c", program], env={}, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n"), "WSL" in done.stderr) == (1, 1, True)


def test_a_huge_file_is_named_and_never_read_whole(served):
    served.write(ORDERS)
    served.write("", "huge", session=None)
    (served.root / "orders/log").mkdir()
    for path in (served.notes("huge"), served.root / "orders/log/2026-01-01_2026-01-02.md"):
        path.touch()
        os.truncate(path, 3 << 30)
    found = served.run("search", "--all", "backfill")
    assert FACT in found.stdout and "over 1 MiB" in found.stderr and "over 16 MiB" in found.stderr
    redacted = served.run("redact", "--all", input="marmalade", check=False)
    assert redacted.returncode == 1 and "huge/workface.md (it has over 16 MiB" in redacted.stdout
    assert "marmalade" not in served.notes().read_text()
