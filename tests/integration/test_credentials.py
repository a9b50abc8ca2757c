"""A credential that someone writes is refused or reported, and can be taken back."""

import json
import shutil

import pytest

from support.lab import SESSION
from support.notes import FACT, ORDERS, TOKEN
from workfaced.notes.mark import OWNER_MARK

AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}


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
