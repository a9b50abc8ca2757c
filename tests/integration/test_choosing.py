"""Which tranche a command or a new session goes to, and how the owner finds one."""

import json
import re

import pytest

from support.lab import SESSION, payload
from support.notes import FACT, HINT_LINE, ORDERS, with_entries
from support.reading import copies

AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}


def here(lab, action, folder=None, **fields):
    return lab.verb(action, cwd=str(folder or lab.project), **fields)


def opening(lab, session="new", folder=None, **changes):
    body = payload("SessionStart-startup", session_id=session, cwd=str(folder or lab.project), **changes)
    reply = json.loads(lab.hook(body, env=lab.env | {"CLAUDE_PID": "1"}) or "{}")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply.get("systemMessage", "")


@pytest.fixture
def billing(served):
    served.commit()
    served.git("checkout", "-qb", "feature/Abrechnung-für-Q4")
    assert "Started feature-Abrechnung-fur-Q4" in here(served, "start")["text"]
    here(served, "rename", tranche="feature-Abrechnung-fur-Q4", name="billing")
    here(served, "set", text="Goal: move the invoices. Soon.", actor="agent", session=None, tranche="billing")
    return served


def test_a_bare_attach_and_the_cli_go_by_worktree_and_branch_and_then_by_repo(billing):
    billing.git("worktree", "add", "-q", tree := billing.home / "tree")
    assert "Attached to billing" in here(billing, "attach", tree, session="a")["text"]
    here(billing, "start", tree, tranche="other", session="b")
    assert "Attached to other" in here(billing, "attach", tree / "src", session="c")["text"]
    done = billing.run("status")
    assert done.stdout.startswith("billing") and not done.stderr
    billing.git("checkout", "-qb", "third")
    assert re.search(r"kept here: billing \(from the branch .*\), other \(from", billing.refused("log", "x"))
    assert "not attached" in billing.refused("status", env=AGENT | {"CLAUDE_CODE_SESSION_ID": "d"})


@pytest.mark.parametrize("verb", ["forget", "redact"])
def test_what_cannot_be_undone_never_goes_by_the_folder(billing, verb):
    assert "Choose a tranche" in billing.refused(verb, input="invoices")


def test_a_new_session_tells_the_owner_alone_and_needs_no_git(billing):
    billing.stand_in("git", "exit 128")
    assert opening(billing) == ("", "workface: Notes are kept here for billing (just now). /workface attach joins.")
    assert opening(billing, folder=billing.home) == ("", "")
    billing.verb("done")
    assert opening(billing) == ("", "")


def test_follow_branch_and_auto_attach_and_a_detach_that_holds_against_both(billing):
    billing.write(ORDERS, session=None)
    billing.configure("follow_branch = true")
    assert "move the invoices" in opening(billing, "a")[0]
    billing.configure(
        f'follow_branch = true\nauto_attach = "/=billing; {billing.project}/=orders;{billing.project}x=no"'
    )
    assert FACT in opening(billing, "b", billing.project / "src")[0] and "invoices" in billing.handover("a")
    billing.verb("detach", session="b")
    billing.hook(
        payload("SessionStart-startup", session_id="b", hook_event_name="SessionEnd"),
        env=billing.env | {"CLAUDE_PID": "1"},
    )
    assert [opening(billing, name, source=source)[0] for name, source in (("b", "resume"), ("c", "clear"))] == ["", ""]
    assert "no such tranche" in opening(billing, "d", f"{billing.project}x")[1]


def test_the_tools_resume_attaches_only_a_main_session_that_has_nothing(billing):
    billing.write(ORDERS, session=None)
    for session, more, is_on_orders in (("a", {"agentId": "x"}, False), (SESSION, {}, False), ("b", {}, True)):
        answer = billing.mod("tool", session, arguments={"action": "resume", "tranche": "orders", **more})["answer"]
        assert FACT in answer["result"] and (FACT in billing.handover(session)) == is_on_orders


def test_the_list_has_goals_and_this_repos_first_and_can_be_filtered(billing):
    billing.write("# o\n\nShip the *orders* table. Then more.\n", session=None)
    first, second = billing.run("list").stdout.splitlines()
    assert first.endswith("project on feature/Abrechnung-für-Q4 · move the invoices. Soon.")
    assert second.endswith("Ship the *orders* table.")
    assert [it["tranche"] for it in billing.json("list", "TABLE", "ship")] == ["orders"]
    billing.verb("omit", tranche="billing", number=3)
    assert "invoices" not in billing.run("list", env=AGENT).stdout and billing.json("list", "invoices", env=AGENT) == []
    billing.run("done", "orders", env=AGENT)
    assert [len(billing.json("list", *more)) for more in ([], ["--all"])] == [1, 2]
    assert "open again" in billing.verb("attach", tranche="orders")["text"] and len(billing.json("list")) == 2


def test_browse_filters_and_reads_without_attaching(billing):
    def drawn(action, value=""):
        billing.mod("press", "new", action=action, value=value)
        return json.dumps(billing.mod("draw", "new", room={"columns": 90, "placement": "dock"}))

    billing.write(ORDERS, session=None)
    assert "move the invoices" in drawn("filter") and "billing" not in drawn("filter", "orders")
    assert FACT in drawn("read:orders") and not copies(billing.handover("new"))


def test_search_all_names_the_tranche_and_hides_what_is_omitted(billing):
    billing.write(ORDERS, session=None)
    billing.verb("archive", tranche="orders", summary="s", keep=0)
    billing.verb("omit", tranche="orders", number=HINT_LINE)
    hits = billing.json("search", "--all", "staging", env=AGENT)["hits"]
    assert [(hit["tranche"], hit["date"], hit["source"][:3]) for hit in hits] == [("orders", "2026-10-03 15:05", "log")]
    assert "orders · notes" in billing.run("search", "--all", "marmalade", "staging").stdout


def test_search_all_shows_the_newest_of_many(served):
    for month in range(1, 10):
        served.write(with_entries(12).replace("2026-10", f"2025-0{month}"), f"t{month % 3}{month}")
        served.verb("archive", summary="s", keep=0)
    found = served.verb("search", query="entry 2025", all=True)
    assert [hit["tranche"] for hit in found["data"]["hits"]] == ["t09"] * 12 + ["t28"] * 12 + ["t17"] * 6
    assert "at least 6 older" in found["text"]


def test_edit_runs_the_editor_on_the_notes(billing):
    billing.run("edit", env={"VISUAL": "sed -i.old s/Soon/Later/", "EDITOR": "false"})
    assert "Later" in billing.notes("billing").read_text() and "for a person" in billing.refused("edit", env=AGENT)
