"""The conversation readers, on transcripts that are damaged, huge or rewound."""

import json
import re
import shutil
import subprocess

import pytest

from support.lab import payload
from support.notes import FACT, ORDERS, sized
from support.reading import copies
from support.transcripts import FORMATS, after_summary, attached
from workfaced.hosts.codex import transcript as codex_transcript
from workfaced.timeouts import Timeouts

every_format = pytest.mark.parametrize("name", FORMATS)


@pytest.fixture(autouse=True)
def orders(served):
    served.write(ORDERS, session=None)


def owners_words(text):
    return re.findall(r"(?m)^\[owner\] (.*)", text)


@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
@pytest.mark.parametrize("damage", ["cut short", "gone", "not UTF-8", "another shape", "half a surrogate"])
def test_a_row_that_cannot_be_read_costs_no_other(served, name, damage):
    talk = attached(served, name).add(("owner", "one"), ("agent", "SPOILT"), ("owner", "two"), ("agent", "ok"))
    rows = talk.path.read_bytes().splitlines(keepends=True)
    rows[1] = {
        "cut short": rows[1][:70] + b"\n",
        "gone": b"",
        "not UTF-8": rows[1].replace(b"SPOILT", b"\xff\xfe"),
        "another shape": re.sub(rb'"(message|item)":{', rb'"\1":7,"was":{', rows[1]),
        "half a surrogate": rows[1].replace(b"SPOILT", rb"\ud83d"),
    }[damage]
    talk.path.write_bytes(b"".join(rows))
    assert owners_words(after_summary(served, talk)) == ["one", "two"]


@every_format
def test_a_huge_message_is_quoted_by_its_ends_and_hides_nothing_before_it(served, name):
    served.lift_reading_limits()
    huge = "BEGIN " + 'é"\\ 😀\n' * 600_000 + " END"
    talk = attached(served, name).add(("owner", "one"), ("owner", huge), ("tool", f"cat\n{huge}"), ("agent", "ok"))
    text = after_summary(served, talk)
    assert FACT in text and re.search(r"\[owner\] one\n\[owner\] BEGIN .*cut.* END", text, re.DOTALL)


def prompt(lab, talk, event="UserPromptSubmit", *args):
    body = payload(event, session_id=talk.id, transcript_path=talk.transcript)
    reply = json.loads(lab.hook(body, *args) or "{}")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply.get("systemMessage", "")


def test_a_copy_that_the_host_dropped_is_sent_again_and_a_pasted_one_does_not_count(served):
    talk = attached(served, "claude")
    assert prompt(served, talk) == ("", "")
    talk.add(("owner", f"look: {talk.handover}"), ("agent", "ok"))
    again, _ = prompt(served, talk)
    assert copies(again) == [ORDERS.rstrip()]
    for _ in range(2):
        talk.add(("owner", "go on"), ("ours", again), ("agent", "ok"))
        assert prompt(served, talk) == ("", "")


def test_a_rewind_that_the_prompt_hook_could_not_see_is_made_good_at_the_first_tool_result(served):
    served.write(sized(200), session=None)
    talk = attached(served, "claude").add(("owner", "hello"), ("agent", "ok"))
    before_attach = talk.last
    talk.add(("ours", served.verb("resume", talk.id, "agent")["handover"]), ("owner", "begin"), ("agent", "ok"))
    assert not copies(prompt(served, talk)[0])
    talk.last = before_attach
    talk.add(("owner", "once more"), ("tool", "ls\n"))
    text, _ = prompt(served, talk, "PostToolBatch")
    assert "line 0001" in text and "Cut to fit" in text and len(text) < 10_000
    assert not copies(prompt(served, talk, "PostToolBatch")[0])


@pytest.mark.parametrize(("since", "advice"), [("log", "undo 1` reverts"), ("set", "history 2` shows")])
def test_undo_is_offered_only_if_it_would_revert_nothing_else(served, since, advice):
    talk = attached(served, "claude")
    talk.add(("ours", talk.handover), ("owner", "begin"), ("agent", "ok"))
    before = talk.last
    prompt(served, talk)
    talk.add(("owner", "switch"))
    served.verb("set", talk.id, "agent", section="Policies", text="- use Kafka")
    talk.add(("tool", "workface set\nSet"), ("agent", "done"))
    served.verb(since, None, "user", tranche="orders", entry="a script's line", section="Links", text="- a link")
    prompt(served, talk)
    talk.last = before
    talk.add(("owner", "another way"), ("agent", "ok"))
    for_agent, for_owner = prompt(served, talk)
    assert "\n- - dry run first\n+ - use Kafka\n<" in for_agent and advice in for_owner
    talk.add(("owner", "go on"), ("agent", "ok"))
    assert prompt(served, talk) == ("", "")


@pytest.mark.parametrize(("child", "status"), [("codex-code-mode-host", "waiting"), ("make", "working")])
def test_a_codex_call_that_needs_approval_waits_until_its_command_runs(tmp_path, child, status):
    call = {"type": "function_call", "name": "exec_command", "arguments": '{"sandbox_permissions":"require_escalated"}'}
    row = {"timestamp": "2020-01-01T00:00:00Z", "type": "response_item", "payload": call}
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text(json.dumps(row) + "\n")
    shutil.copy("/bin/sh", tmp_path / child)
    # Both read our pipe, so both end when it is closed.
    command = ["sh", "-c", f"{tmp_path / child} -c 'echo started; read line'; true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as codex:
        codex.stdout.readline()
        timeouts = Timeouts(lock_seconds=1, database_seconds=1, git_seconds=1)
        assert codex_transcript.status(str(transcript), codex.pid, timeouts) == status
