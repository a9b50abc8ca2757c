"""With nothing typed, a compaction is followed by a hand-over; and the readers yield all that the model saw."""

import json
import re
import threading

import pytest

from support.api import Reply
from support.lab import wait_for
from support.other_hosts import CodexServer
from support.routes import SIX_ROUTES, after_compaction, on, run_in_shell

OPENING = "Details from before the summary"


def found(lab, session, query):
    return [it["text"] for it in lab.json("search", query, "--session", session)["hits"] if not it["partial"]]


@on(*SIX_ROUTES)
def test_one_handover_follows_each_compaction_also_across_a_resume(driver):
    lab = driver.lab
    lab.commit()
    (lab.project / "totals.py").write_text("x = 1\n")
    session = driver.session()
    session.send("Move totals to cents, and never touch HISTORY.rst")
    run_in_shell(driver, session, "cat missing.py totals.py")
    run_in_shell(driver, session, "sha1sum -c totals.py")
    for prompt in ("one more thing", "and another"):
        session.send(prompt)
    driver.compact(session)
    session = driver.resume(session)
    for _ in range(2):
        session.send("next step")
        sent = driver.sent
        assert sent.count(OPENING) == 1 and "1 uncommitted file (totals.py)" in sent and "Keep the notes" not in sent
    working_set = re.search(r"<working-set-.*</working-set", sent, re.DOTALL)[0]
    assert "Read or named: totals.py\n" in working_set and re.search(r"(FAILED\]|first\]) sha1sum -c", working_set)
    assert "never touch HISTORY.rst" in sent and after_compaction(driver, session).count(OPENING) == 1
    assert "totals.py" in lab.run("preview", "--session", session.id).stdout and lab.traces("HISTORY.rst") == []


@on("claude-hooks")
def test_claude_codes_background_failure_its_refusal_and_a_move_to_a_worktree(driver):
    lab = driver.lab
    lab.commit()
    lab.host_settings(permissions={"allow": ["Bash(sha1sum *)", "EnterWorktree"]})
    session = driver.attached()
    driver.api.script(Reply(tool=("Bash", {"command": "sha1sum quokka", "run_in_background": True})))
    session.send("test it")
    wait_for(lambda: "<status>failed" in driver.transcript(session))
    driver.api.script(Reply(tool=("Bash", {"command": "sha1sum wombat | tail -3", "run_in_background": True})))
    session.send("and with a pipe")
    wait_for(lambda: "<status>completed" in driver.transcript(session))
    run_in_shell(driver, session, "make deploy")
    driver.api.script(Reply(tool=("EnterWorktree", {"name": "side"})))
    session.send("move over")
    wait_for(lambda: any(lab.config.glob(f"projects/*side/{session.id}.jsonl")))
    preview = lab.run("preview", "--session", session.id).stdout
    assert re.search(r"\[FAILED\] .*sha1sum quokka", preview) and re.search(
        r"never ran; ask first\] .*make deploy", preview
    )
    assert "sha1sum wombat | tail -3" in preview and not re.search(r"\[ok\] .*wombat|task-notification", preview)
    assert "sha1sum quokka" in lab.run("search", "quokka", "--tranche", "orders").stdout


@on("codex")
@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_codex_in_both_kinds_of_thread(driver, mode):
    server = CodexServer(driver)
    thread = server.call("thread/start", historyMode=mode, approvalPolicy="on-request")["thread"]["id"]

    def turn(method, **fields):
        server.call(method, threadId=thread, **fields)
        while True:
            server.until(lambda it: it.get("method") == "turn/completed" or ("method" in it and "id" in it))
            asked = server.events[-1]
            if "id" not in asked:
                return
            answer = (
                {"decision": "decline"}
                if "Approval" in asked["method"]
                else {"answers": {"q": {"answers": ["numbat"]}}}
            )
            server.write(id=asked["id"], result=answer)

    escalated = {"cmd": "make deploy", "sandbox_permissions": "require_escalated", "justification": "why not"}
    driver.api.script(Reply(tool=driver.shell("sha1sum quokka")), Reply(tool=("exec_command", escalated)))
    driver.api.script(Reply(tool=("exec", "text('wom' + 'bat')")))
    turn("turn/start", input=[{"type": "text", "text": "the platypus task"}])
    options = [{"label": label, "description": label} for label in "AB"]
    question = {"id": "q", "header": "h", "question": "Which one?", "options": options}
    driver.api.script(Reply(tool=(".request_user_input", {"questions": [question]})))
    driver.api.script(Reply("<proposed_plan>\nThe dingo plan\n</proposed_plan>"))
    planning = {"mode": "plan", "settings": {"model": "gpt-5.6-sol"}}
    turn("turn/start", input=[{"type": "text", "text": "plan it"}], collaborationMode=planning)
    turn("thread/shellCommand", command="echo wal''laby")

    expected = {"platypus": "the platypus task", "wombat": "wombat", "dingo": "The dingo plan", "wallaby": "wallaby"}
    assert {word: found(driver.lab, thread, word) for word in expected} == {key: [it] for key, it in expected.items()}
    assert "(asked: Which one?) numbat" in found(driver.lab, thread, "numbat")
    preview = driver.lab.run("preview", "--session", thread).stdout
    assert "\n[FAILED] sha1sum quokka\n" in preview and "\n[refused, and never ran; ask first] make deploy\n" in preview


@on("pi")
def test_pis_blocked_call_and_the_owners_own_commands(driver):
    gate = "export default pi => pi.on('tool_call', () => ({ block: true, reason: 'Not now' }))"
    driver.put(".pi/agent/extensions/gate.js", gate)
    run_in_shell(driver, session := driver.session(), "make deploy")
    session.call("bash", command="echo wal''laby")
    session.call("bash", command="echo wom''bat", excludeFromContext=True)
    assert found(driver.lab, session.id, "wallaby") == ["wallaby"] and found(driver.lab, session.id, "wombat") == []
    assert (
        "[refused, and never ran; ask first] make deploy" in driver.lab.run("preview", "--session", session.id).stdout
    )


@on("opencode", "opencode2")
def test_opencodes_refusal_and_the_owners_own_command_in_a_database_named_by_its_channel(driver):
    lab = driver.lab
    path = lab.home / ".config/opencode/opencode.json"
    driver.put(path, json.loads(path.read_text()) | {"permission": {"bash": {"*": "allow", "make *": "ask"}}})
    lab.env["OPENCODE_DB"] = "opencode-local.db"
    session = driver.session()
    turn = threading.Thread(target=run_in_shell, args=(driver, session, "make deploy"))
    turn.start()
    session.refuse_next_call()
    turn.join()
    session.run_as_owner("echo wal''laby")
    assert wait_for(lambda: found(lab, session.id, "wallaby")) == ["wallaby"]
    assert "[refused, and never ran; ask first] make deploy" in lab.run("preview", "--session", session.id).stdout
