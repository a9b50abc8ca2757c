"""What a hand-over says of files, commands, ids and the owner's words, and that it is true."""

import re
from itertools import count

import pytest
from msgspec import structs

from support.facts import NOW, facts
from support.notes import TOKEN
from workfaced.conversation import shell
from workfaced.conversation.message import Message, Said
from workfaced.conversation.recapping import recap
from workfaced.gate import Gate
from workfaced.handover.brief import BriefFailed, BriefKept
from workfaced.handover.quotes import quote_messages
from workfaced.session import events
from workfaced.session.facts import HandoverFacts, WorkingTree
from workfaced.session.machine import decide

_ids = map(str, count())


def called(text, output="", ending="ok", **fields):
    call_id = next(_ids)
    job = fields.pop("job", "")
    result = Message("result", output, NOW, call_id, call_id=call_id, ending=ending, job=job)
    return [Message("call", text, NOW, call_id, call_id=call_id, **fields), result]


def ran(command, output="", ending="ok", **fields):
    return called(command, output, ending, command=command, tool="bash", **fields)


def edited(path, ending="ok"):
    return called(path, "", ending, tool="edit", paths=(path,), edited=(path,))


def said(*texts):
    return [Message("owner", text, NOW, next(_ids)) for text in texts]


def outcome_of(*groups, brief=None, handover=None, **changes):
    found = recap([message for group in groups for message in group][::-1], "/src")
    about = HandoverFacts(cwd="/src", recap=found, **handover or {})
    return decide(events.Compacted(brief), facts(handover=about, **{"notes": None} | changes))


def told(*groups, **options):
    return outcome_of(*groups, **options).for_agent


@pytest.mark.parametrize(
    "command",
    [
        "python -m unittest 2>&1 | tail -3",
        "pytest; echo done",
        "pytest || true",
        "pytest &",
        "pytest\ngit status",
        "make build && pytest | tee log",
        "bash -c 'pytest | tail'",
        "for f in a b; do pytest $f; done",
    ],
)
def test_a_hidden_status_gets_no_label_and_the_end_of_the_output(command):
    text = told(ran(command, "Ran 3 tests\nFAILED (failures=1)"))
    assert "[ok]" not in text and "output ends: Ran 3 tests FAILED (failures=1)" in text


@pytest.mark.parametrize(
    "command",
    ["pytest -k 'a | b; c'", "cd api; pytest", "set -o pipefail; pytest | tail", "echo 1 | pytest", "pytest 2>&1 >log"],
)
def test_a_status_that_shows_is_given(command):
    assert f"[FAILED] {command}\n" in told(ran(command, ending="failed"))


def test_a_background_command_goes_by_the_hosts_later_word():
    started = ran("pytest -q", "Command running in background", "unknown", job="j1")
    assert re.search(r"\npytest -q\n  output ends: Command running", told(started))
    assert "[FAILED] pytest -q" in told(started, [Message("shown", "it failed", NOW, job="j1", ending="failed")])


def test_the_hosts_notice_does_not_vouch_for_a_background_command_whose_status_is_hidden():
    started = ran("pytest -q | tail", "Command running in background", "unknown", job="j1")
    text = told(started, [Message("shown", "completed (exit code 0)", NOW, job="j1", ending="ok", is_job_notice=True)])
    assert "\npytest -q | tail\n<" in text
    printed = Message("shown", "1 failed", NOW, job="j1", ending="ok")
    assert "\npytest -q | tail\n  output ends: 1 failed\n" in told(started, [printed])


@pytest.mark.parametrize("is_attached", [False, True])
def test_refused_and_chained_commands_and_scripts_are_told_as_they_were(is_attached):
    calls = (
        ran("make deploy", ending="refused"),
        ran("workface log x && pytest -q", ending="failed"),
        ran("cd /src && workface log 'only ours'"),
        ran("# Check the types first\nmypy src"),
        edited("/src/a.py"),
        edited("/src/never.py", "refused"),
    )
    text = told(*calls, **{"notes": facts().notes} if is_attached else {})
    for row in (
        "[refused, and never ran; ask first] make deploy",
        "[FAILED] workface log x && pytest -q",
        "[ok] mypy src",
    ):
        assert text.count(f"\n{row}\n") == 1
    assert text.count("Edited: a.py\n") == 1 and "only ours" not in text and "never.py" not in text


def test_a_result_from_before_the_last_edit_says_so_and_a_push_is_not_offered_again():
    later = [structs.replace(it, time=NOW + 1) for it in (*edited("/src/a.py"), *ran("tsc", ending="failed"))]
    earlier = ran("make test"), ran("mypy", ending="failed"), ran("pytest | tail", "1 failed")
    text = told(*earlier, ran("jj git push -b main"), later)
    for row in ("[ok] make test", "[FAILED] mypy", "pytest | tail"):
        assert f"\n{row}  # before the last edit\n" in text
    assert "\n[FAILED] tsc\n" in text and "push" not in text


@pytest.mark.parametrize("first", ["kill -9 80554 80555", "git reset --hard", "git -C api commit -am wip"])
def test_a_step_that_would_do_harm_a_second_time_is_not_offered_with_the_one_after_it(first):
    text = told(ran(f"{first}; make test | tail", "2 passed"))
    assert "\nmake test | tail\n  output ends: 2 passed\n" in text and first not in text
    assert f"ask first] {first}; make test\n" in told(ran(f"{first}; make test", ending="refused"))


def test_a_command_keeps_its_folder_and_a_heredocs_body_is_no_step():
    for command in ("make test", "cd api && make test"):
        assert "[ok] cd api && make test" in told(ran(command, cwd="/src/api"))
    assert [step.text for step in shell.parse("cat > x <<'E'\nrm -rf a; b\nE\nmake").steps] == ["cat > x <<'E'", "make"]


def test_files_are_ranked_by_use_and_recency_and_ids_come_with_their_words():
    old = [edited(f"/src/old/file_{number}.py") for number in range(300)]
    pushed = ran("git log --oneline", "4f2a91c Round half to even"), ran("git show 4f2a91c && gh pr checks 812")
    text = told(edited("/src/core.py") * 40, *old, *pushed)
    assert "Edited: core.py, old/file_299.py" in text and "old/file_150.py" not in text
    assert "Read or named: tests/test_x.py\n" in told(ran("pytest", "tests/test_x.py:3: error in self.total"))
    assert "\n4f2a91c Round half to even" in text and "pull request 812: " in text


@pytest.mark.parametrize("limit", [0, 300, 1000, 3000])
@pytest.mark.parametrize("is_attached", [False, True])
def test_it_keeps_to_its_setting_and_no_receipt_has_it(limit, is_attached):
    calls = [it for n in range(200) for it in (edited(f"/src/pkg/module_{n}.py"), ran(f"tool{'x' * (n % 30)} run"))]
    notes = {"notes": facts().notes} if is_attached else {}
    outcome = outcome_of(*calls, settings={"working_set": limit}, handover={"token": "t"}, **notes)
    quoted = [
        text for _, text in re.findall(r"<((?:activity|working-set)-\w+)>(.*?)</\1>", outcome.for_agent, re.DOTALL)
    ]
    assert len("".join(quoted)) <= limit and bool(quoted) == bool(limit) and "module_" not in outcome.storable_text


def test_secrets_and_what_a_secret_file_held_stay_out():
    text = told(
        ran(f"deploy --key {TOKEN}"), ran("deploy < .env | tail", "quokka"), ran("x", "token=" + "a1b2" * 10) * 3
    )
    assert "deploy --key" in text and not re.search(f"{TOKEN[6:14]}|quokka|a1b2a1b2", text)


def test_the_first_request_and_an_early_rule_outlast_many_later_messages():
    later = [f"Message {number}: " + "more detail " * 100 for number in range(60)]
    text = told(said("Move totals to cents", "what is the schema?", "never touch HISTORY.rst", *later, "go on", "ok"))
    assert "[owner] Move totals to cents" in text and "never touch HISTORY.rst" in text and "Message 59" in text
    assert "go on" not in text and re.search(r"\[\d+ left out here\]", text) and len(text) < 4500


def test_a_sessions_own_first_request_outlasts_many_later_messages_beside_that_of_one_that_it_resumed():
    later = [Said("owner", f"Message {number}: " + "more detail " * 100, 0) for number in range(60)]
    firsts = [Said("owner", "Now write the refunds report", 0), Said("owner", "Move to cents", 0, is_resumed=True)]
    text = quote_messages([*later, *firsts], Gate([]), 3000)
    assert "refunds report" in text and "Move to cents" in text and "left out here" in text


def test_long_messages_are_shortened_before_any_is_dropped():
    text = told(said(*(f"Message {number}: " + "more detail " * 500 for number in range(12))))
    assert re.findall(r"Message (\d+)", text) == [str(number) for number in range(12)]


def test_with_no_tranche_it_has_gits_state_and_asks_for_no_notes():
    tree = WorkingTree("/src", "cents", "7e1a96f" * 5, operation="merge", uncommitted=("a.py",), uncommitted_count=1)
    outcome = outcome_of(said("Move totals"), brief=BriefKept("B"), handover={"working_trees": (tree,)})
    assert "/src (cents at 7e1a96f) has a merge under way, 1 uncommitted file (a.py)" in outcome.for_agent
    assert "notes" not in outcome.for_agent and outcome.for_owner[0] == "Restored git's state, a brief, your messages"
    assert told() == ""


@pytest.mark.parametrize("notes", [None, facts().notes])
def test_the_earlier_brief_goes_again_only_in_place_of_one_that_failed(notes):
    earlier = {"earlier_brief": BriefKept("EARLIER", time=NOW - 3600)}
    assert re.search(
        r"on 2027-01-15 \d\d:00.*\n.*\nEARLIER", told(brief=BriefFailed("x"), handover=earlier, notes=notes)
    )
    assert "EARLIER" not in told(brief=BriefKept("new"), handover=earlier, notes=notes)
