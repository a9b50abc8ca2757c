"""What has been redacted stays out, and `redact` does all that it can."""

from contextlib import closing

import pytest

from support.crashes import fallback
from support.lab import SESSION, payload, wait_for
from support.notes import FACT, HINT_LINE, ORDERS

SECRETS = ["Zq9-hunter2", "the löwe\n  sleeps at nine"]


def test_a_write_that_was_queued_before_the_redaction_does_not_bring_it_back(served):
    served.write(ORDERS)
    served.handover()
    served.verb("status")
    with closing(served.database()) as database:
        database.execute("BEGIN IMMEDIATE")  # so that the daemon's own writes have to wait
        served.verb("log", entry="the code is Zq9-hunter2")
        served.handover()
        served.verb("status")
        with served.frozen_daemon():
            database.execute("ROLLBACK")
            assert fallback(served, {"action": "redact", "text": "Zq9-hunter2"}).stdout.startswith("ok")
    wait_for(lambda: len(served.verb("receipts")["data"]) == 2)
    assert "recover" not in served.handover() and "No log line is missing" in served.verb("recover")["text"]
    assert served.traces("hunter2", served.root) == []


@pytest.mark.parametrize("secret", SECRETS)
def test_both_gates_keep_it_out_from_then_on(served, secret):
    word = secret.split()[-1]
    stale = ORDERS.replace("not pushed", f"x{secret}y").replace("marmalade", f"marmalade {secret}")
    path = served.write(stale)
    served.verb("omit", number=HINT_LINE + secret.count("\n"))
    served.run("redact", "--tranche", "orders", input=secret)

    path.write_text(stale)  # an editor that still had it open
    for_agent, for_owner = served.compact()
    assert FACT in for_agent and "x[redacted]" in for_agent and "marmalade" not in for_agent
    assert "redacted text again" in for_owner and served.verb("search", actor="agent", query=word)["data"]["hits"] == []
    brief = served.mod("forked", fork={"text": f"use {secret}"})["brief"]
    assert word not in for_agent + served.mod("summarized", brief=brief)["context"]
    assert word not in served.hook(payload("PreCompact-auto")) and served.traces(word) == []

    assert "has redacted" in served.verb("log", actor="agent", entry=f"again {secret}")["warnings"][0]
    served.verb("note", text=secret)
    served.verb("archive", summary=secret, keep=0)
    assert served.traces(word, served.root) == []


def test_it_is_remembered_only_where_it_was_redacted(served):
    for name in ("orders", "other"):
        served.write("- Dana owns it\n", name, session=name)
    served.run("redact", "--tranche", "orders", input="Dana")
    assert "Dana" in served.handover("other")
    served.run("redact", "--all", input="Dana")
    served.write("- Dana again\n", "later")
    assert "- [redacted] again" in served.handover()


def test_redact_all_does_what_it_can_names_the_rest_and_fails(lab):
    for name in ("a", "locked", "café", "utf16", "z"):
        lab.write("- Zq9-hunter2\n".encode("utf-16" if name == "utf16" else "utf-8"), name, session=None)
    lab.write("- Zq9-hunter2\n" + "x" * 2**20, "huge", session=None)
    (outside := lab.project / "workface.md").write_text("- Zq9-hunter2\n")
    lab.mark(SESSION, str(outside))
    lab.forbid_daemon()
    lab.obey_file_modes()
    (lab.root / "locked").chmod(0)
    done = lab.run("redact", "--all", input="Zq9-hunter2", check=False)
    (lab.root / "locked").chmod(0o700)
    assert done.returncode == 1 and "5 notes files" in done.stdout and "unchanged" not in done.stdout
    assert f"{lab.notes('locked')} (Permission denied)" in done.stdout
    assert f"{lab.notes('utf16')} (it is not UTF-8)" in done.stdout
    assert lab.traces("hunter2", lab.root, lab.project) == ["workface.md"]


def test_redacting_one_tranche_opens_no_other(served):
    for name in ("orders", "other"):
        served.write("- Zq9-hunter2\n", name)
    served.forbid_daemon()
    watch = "import sys; sys.addaudithook(lambda e, a: e == 'open' and '/other/' in str(a[0]) and print('OPENED'))"
    said = fallback(served, {"action": "redact", "text": "Zq9-hunter2"}, prelude=watch).stdout
    assert "1 notes file" in said and "OPENED" not in said
