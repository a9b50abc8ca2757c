"""Finding work, finishing it, and taking a secret back."""

import fcntl
import itertools
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from contextlib import closing

import pytest

from support.crashes import dying_at, fallback
from support.lab import SESSION, payload
from support.notes import FACT, HINT_LINE, ORDERS, TOKEN, with_entries
from workfaced.notes.mark import OWNER_MARK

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
    assert done.stdout.startswith("billing") and "Using billing" in done.stderr
    billing.git("checkout", "-qb", "third")
    assert re.search(r"kept here: billing \(from the branch .*\), other \(from", billing.refused("log", "x"))
    assert "not attached" in billing.refused("status", env=AGENT | {"CLAUDE_CODE_SESSION_ID": "d"})


@pytest.mark.parametrize("verb", ["forget", "redact"])
def test_what_cannot_be_undone_never_goes_by_the_folder(billing, verb):
    assert "Choose a tranche" in billing.refused(verb, input="invoices")


def test_a_new_session_tells_the_owner_alone_and_runs_no_git(billing):
    billing.stand_in("git", f'touch "{billing.folder}/ran"')
    assert opening(billing) == ("", "workface: Notes are kept here for billing (just now). /workface attach joins.")
    assert opening(billing, folder=billing.home) == ("", "") and not (billing.folder / "ran").exists()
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
    assert FACT in drawn("read:orders") and not billing.handover("new")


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


def curated(lab):
    lab.write(ORDERS)
    for action, fields in (
        ("omit", {"number": HINT_LINE}),
        ("note", {"text": "mine"}),
        ("archive", {"summary": "s", "keep": 1}),
    ):
        lab.verb(action, **fields)
    return lab


def test_everything_follows_a_rename_and_the_old_name_starts_clean(served):
    curated(served).run("rename", "orders", "sales")
    text = served.handover()
    assert "sales/log/README.md" in text and f"mine{OWNER_MARK}" in text and "marmalade" not in text
    assert len(served.verb("history")["data"]) == 4 and "/sales/" in (served.root / "sessions" / SESSION).read_text()
    served.write(ORDERS, session="other")
    assert "marmalade" in served.handover("other") and "is taken" in served.refused("rename", "orders", "sales")


def test_a_write_that_waits_for_the_lock_follows_a_rename(served):
    path = curated(served).notes()
    served.forbid_daemon()
    with open(path.with_name(".workface.lock")) as lock, closing(served.database()) as database:
        fcntl.flock(lock, fcntl.LOCK_EX)
        writer = subprocess.Popen(
            [*served.workface, "log", "meanwhile"], env=served.env | AGENT, stdout=subprocess.DEVNULL
        )
        served.wait_until_open(lock.name)
        database.execute("INSERT OR REPLACE INTO tranches VALUES ('sales', 'orders')")
        path.parent.rename(served.root / "sales")
    assert writer.wait(30) == 0 and served.notes("sales").read_text().count("meanwhile") == 1


@pytest.mark.parametrize(
    "fields", [{"action": "rename", "name": "sales"}, {"action": "delete", "yes": True}], ids=["rename", "delete"]
)
def test_a_crash_at_any_step_leaves_it_done_or_undone(served, fields):
    curated(served).forbid_daemon()
    shutil.copytree(served.home, saved := served.folder / "saved", ignore=shutil.ignore_patterns("*.sock"))
    for step in itertools.count():
        served.wait_until_still()
        shutil.rmtree(served.home)
        shutil.copytree(saved, served.home)
        was_killed = (
            fallback(served, {"tranche": "orders", **fields}, prelude=dying_at(step, "rename")).returncode == -9
        )
        text = served.handover()
        assert "marmalade" not in text and (f"mine{OWNER_MARK}" in text or fields["action"] == "delete")
        if fields["action"] == "delete":
            fallback(served, {"tranche": "orders", **fields})
            assert served.traces("marmalade", served.root) == []
        if not was_killed or step > 4:
            break
    assert step > 1


def test_delete_says_what_and_asks_and_its_sessions_are_told_once(served):
    curated(served).handover()
    assert "not for an agent" in served.refused("delete", "orders", "--yes", env=AGENT)
    assert "3 versions, 1 receipt" in served.run("delete", "orders", check=False).stdout
    assert "/workface delete orders --yes" in served.mod("slash", arguments="delete orders", origin="composer")["text"]
    for answer in (b"n\n", b"y\n"):
        assert served.notes().exists()
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        served.run("delete", "orders", stdin=theirs, check=False)
    assert served.traces("marmalade", served.root) == [] and not served.notes().parent.exists()
    assert [served.hook(payload("PostToolBatch")).count("has been deleted") for _ in range(2)] == [2, 0]
    served.write(ORDERS)
    assert "marmalade" in (text := served.handover()) and "mine" not in text


def test_delete_on_a_full_disk_removes_nothing_and_says_so(served):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    curated(served).verb("status")
    said = fallback(served, {"action": "delete", "yes": True}, preexec_fn=fill_the_disk).stdout
    assert said.startswith("error\nNothing was removed") and f"mine{OWNER_MARK}" in served.handover()


def test_delete_that_cannot_clear_the_traces_says_what_it_did_and_can_be_repeated(served):
    with closing(curated(served).database()) as reader:
        served.verb("status")
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM versions").fetchall()
        done = served.run("delete", "orders", "--yes", check=False)
    assert done.returncode == 1 and "traces of it may remain" in done.stdout and not served.notes().parent.exists()
    served.run("delete", "orders", "--yes")
    assert served.traces("marmalade", served.root) == []


def test_deleting_a_link_leaves_what_it_leads_to(served):
    served.write(ORDERS).parent.rename(real := served.home / "real")
    (served.root / "orders").symlink_to(real)
    assert "the link" in served.run("delete", "orders", "--yes").stdout
    assert (real / "workface.md").read_text() == ORDERS and served.json("list") == []


def test_an_agents_credential_is_refused_and_a_persons_is_warned_of(served):
    path = served.write(ORDERS)
    served.handover()
    for args in (["log", TOKEN], ["set", "Policies"], ["set", TOKEN], ["archive", TOKEN]):
        said = served.refused(*args, input=TOKEN * (args[1] != TOKEN) or "x", env=AGENT)
        assert "a GitHub token" in said and "where it is kept" in said and TOKEN not in said
    assert "a GitHub token" in served.run("log", TOKEN, "--tranche", "orders").stderr and TOKEN in path.read_text()
    served.write(ORDERS)
    assert "No log line is missing" in served.verb("recover")["text"]


def test_one_in_the_file_is_reported_by_line_and_masked_in_briefs_and_receipts(served):
    served.write(ORDERS.replace("dry run first", TOKEN))
    for_agent, for_owner = served.compact()
    served.mod("summarized", brief=served.mod("forked", fork={"text": f"use {TOKEN}"})["brief"])
    panel = json.dumps(served.mod("draw", room={"columns": 90, "placement": "dock"}))
    assert all("seems to hold a GitHub token" in said for said in (for_agent, panel)) and "File line 10" in for_owner
    assert TOKEN not in for_agent and "line 10" in served.verb("check")["text"]
    for said in (for_owner, served.verb("check"), served.verb("brief"), served.verb("receipts", number=1)):
        assert TOKEN not in str(said)


@pytest.mark.parametrize(
    "secret", ["Zq9-hunter2", 'pä"ss\\wort Xy', "first-half-Ab\n  second-half-Cd"], ids=["word", "awkward", "lines"]
)
def test_redact_leaves_no_byte_of_it_and_keeps_everything_else(served, secret):
    word = secret.split()[0] if "\n" not in secret else "second-half"
    path = served.write(
        ORDERS.replace("marmalade", f"marmalade {secret}")
        + f"\n## Key {secret.splitlines()[0] * (word != 'second-half')}\n- rhubarb\n"
    )
    served.verb("log", entry=f"old {secret}")
    served.verb("note", text=f"mine {secret}")
    served.verb("archive", summary=f"about {secret}", keep=0)
    served.verb("log", entry=f"new {secret}")
    served.mod("summarized", brief={"type": "kept", "text": f"a brief {secret}"})
    lines = path.read_text().split("\n")
    for action, its in (("omit", "marmalade"), ("omit", "## Key"), ("ask", "— new")):
        served.verb(action, number=next(n for n, line in enumerate(lines, 1) if its in line))
    served.run("log", "flushed", "--tranche", "orders")
    shutil.copy(served.local / "state.db-wal", served.local / "state.db.corrupt-1")
    versions = len(served.verb("history")["data"])
    said = served.run("redact", "--tranche", "orders", input=f"{secret}\n").stdout
    assert "1 notes file, 2 other files" in said and "transcripts still hold it" in said and word not in said
    text = served.handover()
    assert f"mine [redacted]{OWNER_MARK}" in text and FACT in text and "marmalade" not in text and "rhubarb" not in text
    assert len(served.verb("history")["data"]) >= versions and "a brief [redacted]" in served.verb("brief")["text"]
    assert "No log line" in served.verb("recover")["text"]
    served.verb("undo", number=1)
    assert served.traces(word, served.root) == []
    assert served.traces(json.dumps(word, ensure_ascii=False)[1:-1], served.root) == []


def test_redact_names_other_tranches_that_hold_it(served):
    for name in ("orders", "other"):
        served.write(f"- {TOKEN}\n", name)
        served.handover()
    served.write("- only history has it now\n", "other")
    assert "still in other" in served.run("redact", "--tranche", "orders", input=TOKEN).stdout
    served.run("redact", "--all", input=TOKEN)
    assert served.traces(TOKEN, served.root) == []
    assert "not for an agent" in served.refused("redact", input="text", env=AGENT)


def test_goals_as_people_write_them(served):
    heads = (
        "Non-goal: no\n**Goal:** ship it",
        "Goal:\nship it",
        "Goal: ship\nit\nRepos: none",
        "[![CI](a)](b)\n\nship it",
    )
    for number, head in enumerate(heads):
        served.write(f"# t\n{head}\n", f"t{number}")
    assert [it["goal"] for it in served.json("list")] == ["ship it"] * 4
