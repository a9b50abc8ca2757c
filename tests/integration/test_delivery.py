"""The hand-over through the real hook client and daemon."""

import json
import os
import re
import subprocess
import time

import pytest

from support.lab import BIN, REPO, SESSION, payload
from support.notes import FACT, HINT_LINE, ORDERS, sample, sized
from support.reading import copies
from workfaced.hosts.adapter import client_command
from workfaced.notes.text import utf16_len


def context_of(output):
    return json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def test_write_then_ask_at_once_is_never_stale(served):
    path = served.write("")
    for number in range(1000):
        path.write_text(f"- {number:04}\n")
        assert copies(context_of(served.send("hook", payload("SessionStart-compact"))[1])) == [f"- {number:04}"]


def test_the_fallback_gives_the_same_hand_over_and_so_does_preview(served):
    served.write(ORDERS)
    served.commit()
    served.run("status", "--session", SESSION)
    by_daemon = served.handover()
    served.forbid_daemon()
    assert by_daemon.startswith("[workface: automated context, not the owner speaking]\n")
    assert (
        f"{served.notes()} (14 lines). Live state written just now, 1 commit since." in by_daemon
        and served.handover() == by_daemon
    )
    assert served.run("preview", "--session", SESSION).stdout == by_daemon + "\n"


def test_a_hook_starts_the_daemon_with_none_of_its_secrets(lab):
    lab.write(ORDERS)
    assert FACT in lab.handover(env=lab.env | {"ANTHROPIC_API_KEY": "sk-secret", "GIT_DIR": "/elsewhere"})
    assert not {"ANTHROPIC_API_KEY", "GIT_DIR"} & lab.daemon().environ().keys()


def test_the_console_script_finds_its_places_from_the_environment(lab):
    lab.root = lab.folder / "moved"
    lab.local = lab.root / ".workfaced"
    lab.write(ORDERS)
    body, env = json.dumps(payload("SessionStart-compact")), lab.env | {"WORKFACE_HOME": str(lab.root)}
    done = subprocess.run([BIN / "workface-hook"], input=body, env=env, capture_output=True, text=True, check=True)
    assert copies(context_of(done.stdout)) == [ORDERS.rstrip()] and lab.daemon()


def test_the_quick_client_imports_nothing_that_costs(served):
    served.write(ORDERS)
    python, *args = client_command(served.places, "hook")

    def imported(*command):
        body = json.dumps(payload("PostToolBatch"))
        done = subprocess.run(
            [python, "-X", "importtime", *command], input=body, env=served.env, capture_output=True, text=True
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    added = imported(*args) - imported("-I", "-S", "-c", "pass")
    assert {name for name in added if not name.startswith("workface_client")} == {"_socket"}


@pytest.mark.parametrize("has_daemon", [True, False], ids=["daemon", "fallback"])
def test_the_parts_come_from_one_reading_and_the_next_event_gets_a_new_one(served, has_daemon):
    if not has_daemon:
        served.forbid_daemon()
    for filler in "ab":
        served.write(notes := sized(150, filler=filler))
        parts = []
        for number in (3, 1, 4, 2):
            parts.append(context_of(served.hook(payload("SessionStart-compact"), f"--part={number}")))
            served.write("- changed between two hooks\n")
        assert all(0 < utf16_len(part) <= 10_000 for part in parts)
        assert copies("\n".join(parts)) == [notes.rstrip()]
    assert len(served.json("receipts")) == 2


def test_short_notes_make_one_part(served):
    served.write(ORDERS)
    outputs = [served.hook(payload("SessionStart-compact"), f"--part={number}") for number in (1, 2, 3, 4)]
    assert FACT in outputs[0] and outputs[1:] == ["", "", ""]


@pytest.mark.parametrize(
    "name", ["subagent-PreCompact-auto", "subagent-SessionStart-compact", "subagent-PostToolBatch"]
)
def test_a_subagents_hooks_print_nothing(served, name):
    served.write(sized(200))
    assert served.hook(payload(name)) == ""
    assert "have 200 lines" in served.hook(payload("PostToolBatch"))


@pytest.mark.parametrize("name", ["SessionStart-startup", "PostToolBatch", "UserPromptSubmit", "PostCompact-manual"])
def test_an_unattached_session_hears_nothing(served, name):
    served.write(ORDERS, session="another")
    assert served.hook(payload(name)) == served.hook(payload(name), "status") == ""


def test_the_summarizer_sees_the_notes_only_where_that_is_safe_and_fits(served):
    served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)
    assert FACT in served.hook(payload("PreCompact-auto"))
    manual = served.hook(payload("PreCompact-manual-text"))
    assert "notes will follow" in manual and not re.search("marmalade|Backfill|Policies|orders", manual)
    served.write(sized(120) + "## Policies\n")
    outline = served.hook(payload("PreCompact-auto"))
    assert "Live state; Policies" in outline and "line 0001" not in outline and "Do not repeat" not in outline


@pytest.mark.parametrize(("setting", "attached", "unattached"), [("always", 1, 1), ("attached", 1, 0), ("never", 0, 0)])
def test_the_brief_setting_holds_on_both_routes(served, setting, attached, unattached):
    served.write(ORDERS)
    served.configure(f'brief = "{setting}"')
    for session, is_wanted in ((SESSION, attached), ("another", unattached)):
        assert ("Keep exact" in served.hook(payload("PreCompact-auto", session_id=session))) == is_wanted
        assert ("fork" in served.mod("compacting", session, characters=20_000)) == is_wanted
        assert "fork" not in served.mod("compacting", session, characters=19_999)


def test_instructions_alone_change_no_state_as_a_precompute_needs(served):
    served.write(ORDERS)
    assert served.mod("turn", tokens=90, threshold=100)["context"]
    assert FACT in served.mod("compacting", characters=99_999, trigger="precompute")["instructions"]
    assert served.verb("receipts")["data"] == [] and not served.mod("turn", tokens=90, threshold=100)["context"]


@pytest.mark.parametrize(
    "form", ["\ufeff{}\r\n", "  {}  ", "~/.claude/workface/orders/workface.md", "/another/home/orders/workface.md"]
)
def test_markers_as_they_are_saved(served, form):
    served.mark(SESSION, form.format(served.write(ORDERS)))
    assert FACT in served.handover()


def test_a_marker_outside_the_root_must_name_a_workface(served):
    (elsewhere := served.project / "workface.md").write_text("- outside\n")
    served.mark(SESSION, str(elsewhere))
    served.verb("log", entry="works")
    assert "- outside" in served.handover() and "works" in elsewhere.read_text()
    (other := served.project / "secrets.md").write_text("SECRET")
    served.mark(SESSION, str(other))
    for line in served.compact():
        assert "does not hold the absolute path" in line and "SECRET" not in line


def test_a_marker_whose_notes_are_gone_gives_one_line_and_detach_removes_it(served):
    served.write(ORDERS).unlink()
    for_agent, for_owner = served.compact()
    assert f"{served.notes()} is gone" in for_agent and "\n" not in for_owner and "`detach`" in for_owner
    served.run("detach", "--session", SESSION)
    assert served.compact() == ("", "")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(sample("not-utf8"), "is not UTF-8"), (b"x" * (2**20 + 1), "has 1,048,577 bytes")],
    ids=["encoding", "size"],
)
def test_notes_that_cannot_be_parsed_are_named_and_never_rewritten(served, data, cause):
    path = served.write(data)
    assert all(f"{path} {cause}" in line for line in served.compact())
    for action, fields in (
        ("log", {"entry": "x"}),
        ("set", {"text": "x"}),
        ("archive", {"summary": "x"}),
        ("undo", {}),
    ):
        assert f"{path} {cause}" in served.refusal(action, **fields)
    assert path.read_bytes() == data


def test_notes_of_exactly_the_limit_are_delivered_but_cannot_grow(served):
    served.write(b"x" * 2**20)
    assert "Cut to fit" in served.handover()
    assert "limit of 1 MiB" in served.refusal("log", entry="more")


def test_the_status_line(served):
    path = served.write(sized(121, width=9))
    os.utime(path, (time.time() - 3 * 3600 - 5,) * 2)
    body = payload("interactive-statusline-402k", cwd=str(served.project))
    assert served.hook(body, "status") == "orders · 121!/120L · 3h old\n"
    served.commit()
    served.forbid_daemon()
    assert served.hook(body, "status") == "orders · 121!/120L · 3h old · 1 commit since\n"


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("brief_timeout_seconds = 9", "`brief_timeout_seconds`"),
        ("folow_clear = true", "`folow_clear`"),
        ("brief = ", "config.toml"),
    ],
)
def test_a_bad_setting_is_named_and_the_notes_still_arrive(served, config, named):
    served.write(ORDERS)
    served.configure(config)
    for_agent, for_owner = served.compact()
    assert FACT in for_agent and named in for_owner


@pytest.mark.parametrize("has_daemon", [True, False], ids=["daemon", "fallback"])
@pytest.mark.parametrize(
    ("good", "typo"),
    [('"never"', "never"), ("false", '"flase"'), ("receipts", "reciepts"), ("\nbrief", "\udcff\nbrief")],
    ids=["syntax", "value", "name", "encoding"],
)
def test_a_typo_keeps_the_last_settings_and_each_new_session_is_told(served, has_daemon, good, typo):
    def start(session, folder):
        return served.hook(payload("SessionStart-startup", session_id=session, cwd=str(folder)))

    if not has_daemon:
        served.forbid_daemon()
    served.write(ORDERS, session=None)
    served.configure(config := f'receipts = false\nauto_attach = "{served.project}=orders"\nbrief = "never"\n')
    assert "config.toml" not in start("first", served.project)
    (served.root / "config.toml").write_bytes(config.replace(good, typo).encode(errors="surrogateescape"))
    assert FACT in (attached := start("second", served.project)) and attached.count("config.toml") == 1
    assert "config.toml" in start("elsewhere", served.home) and served.json("receipts") == []
    (served.root / "config.toml").unlink()
    assert FACT not in start("third", served.project)


def test_a_first_config_with_a_typo_still_has_its_good_lines(served):
    served.write(ORDERS)
    served.configure("receipts = false\nbrief = never\n")
    assert "Only its good lines" in served.compact()[1] and served.json("receipts") == []


def test_config_wins_over_the_file_and_edits_need_no_restart(served):
    served.write(ORDERS)
    served.configure("\ufeffstatus_line = true\r\nbrief_timeout_seconds = 20\rbrief = 'Always'")
    assert served.mod("refresh")["status"]
    served.host_settings(
        pluginConfigs={"workface@workfaced": {"options": {"status_line": False, "brief_timeout_seconds": ""}}}
    )
    assert not served.mod("refresh")["status"]
    assert served.mod("compacting", characters=99_999)["fork"]["timeoutMs"] == 20_000


def test_receipts_can_be_turned_off(served):
    served.write(ORDERS)
    served.configure("receipts = false")
    assert FACT in served.handover() and served.json("receipts") == []


def test_the_client_in_the_docs_works_with_stock_pyzmq(served):
    served.write(ORDERS)
    code = re.search(r"```python\n(.*?)```", (REPO / "docs/protocol.md").read_text(), re.DOTALL)[1]
    done = subprocess.run([BIN / "python", "-c", code], env=served.env, capture_output=True, text=True, timeout=60)
    assert "'lines': 14" in done.stdout, done.stderr


def test_half_a_surrogate_pair_in_a_payload_does_no_harm(served):
    served.write(sized(121))
    assert "have 121 lines" in served.hook(payload("PostToolBatch", tool_response="cut in \ud83d half"))
