"""The recap of a conversation: reading it ahead, its deadline, and what it checks on the disk and in git."""

import shutil

import pytest

from support.lab import wait_for
from support.notes import ORDERS
from support.transcripts import FORMATS, Claude, after_summary, attached


def test_a_long_conversation_is_read_while_its_summary_is_written(served):
    talk = Claude(served.home).add(("owner", "Move totals to cents"), *[("tool", "make x\n" + "row " * 700)] * 100)
    who = {"session": talk.id, "transcript": talk.transcript}
    served.mod("compacting", characters=1, **who)
    wait_for(served.workers)
    assert "Move totals" in served.mod("summarized", **who)["context"]
    # Only what was read ahead can still have the first words.
    talk.path.write_text(talk.path.read_text().replace("Move totals", "Something else"))
    assert "Move totals" in served.mod("summarized", **who)["context"]
    talk.add(("agent", "I went on"))
    assert "Something else" in served.mod("summarized", **who)["context"]


@pytest.mark.parametrize("name", FORMATS)
def test_the_first_request_is_quoted_when_time_runs_out_before_it(lab, name):
    out_of_time = """from workfaced.hosts.transcripts import budget, lines
def spend(self, size):
    self._spent_bytes += size
    if self._spent_bytes > 600_000: raise budget.OutOfTime
budget.Budget.spend, lines._START_BYTES = spend, 20_000
from workfaced.gather import recaps; recaps._MOST_CHARACTERS_ON_THE_LOOP = 1e9"""
    lab.start_daemon(prelude=out_of_time)
    talk = FORMATS[name](lab.home).add(("owner", "Move totals to cents"), *[("agent", "ok " * 200)] * 60)
    talk.add(("owner", "in the middle"), *[("tool", "make x\n" + "row " * 5000)] * 60, ("owner", "the latest"))
    text = after_summary(lab, talk.add(("agent", "ok")))
    assert "[owner] Move totals to cents" in text and "the latest" in text and "in the middle" not in text


def test_the_last_brief_goes_again_when_the_next_fails(served):
    talk = Claude(served.home).add(("owner", "hello"), ("agent", "ok"))
    who = {"session": talk.id, "transcript": talk.transcript}
    served.mod("summarized", brief=served.mod("forked", fork={"text": "THE-BRIEF"}, **who)["brief"], **who)
    failed = served.mod("forked", fork={"reason": "api-error"}, **who)["brief"]
    assert "THE-BRIEF" not in served.mod("summarized", brief=failed, **who)["context"]  # as if it had been rewound
    talk.add(("summary", "so far"), ("agent", "on"))
    assert "at an earlier compaction" in (text := served.mod("summarized", brief=failed, **who)["context"])
    assert "THE-BRIEF" in text


def test_the_owners_shell_and_a_deleted_output_in_claude_code(served):
    served.write(ORDERS, session=None)
    talk = attached(served, "claude")
    talk.add(("owner", "<bash-input>git pull</bash-input>"), ("owner", "<bash-stdout>a quokka</bash-stdout>"))
    talk.add(("tool", f"make\nFull output saved to: /x/{talk.id}/tool-results/gone.txt"))
    found = served.verb("search", talk.id, "agent", host="claude", query="quokka")["data"]
    assert [it["text"] for it in found["hits"]] == ["a quokka"] and "1 long output" in found["not_searched"][0]


def test_a_path_that_a_sparse_checkout_leaves_out_is_not_gone(served):
    for name in ("api/a.py", "web/b.py", "web/c.py"):
        (served.project / name).parent.mkdir(exist_ok=True)
        (served.project / name).write_text("x")
    served.commit(ahead=-60)
    served.git("add", ".")
    served.commit(ahead=-60)
    served.write("## Places\n")
    served.verb("set", section="Places", text="- `api/a.py`\n- `web/b.py`", cwd=str(served.project))
    served.git("sparse-checkout", "set", "web")
    (served.project / "web/b.py").unlink()
    text = served.handover()
    assert "web/b.py is gone" in text and "api/a.py is gone" not in text


def test_a_shallow_fetch_is_no_reset(served):
    origin = served.folder / "origin"
    served.commit(repo=origin, ahead=-60)
    shutil.rmtree(served.project)
    served.git("clone", "-q", "--depth=1", f"file://{origin}", str(served.project), repo=served.folder)
    served.write("## Live state\n")
    served.verb("set", section="Live state", text="- begun", cwd=str(served.project))
    for subject in ("one", "two", "three"):
        served.commit(subject, repo=origin)
    served.git("fetch", "-q", "--depth=1")
    served.git("reset", "-q", "--hard", "origin/main")
    text = served.handover()
    assert "1+ commits since" in text and "shallow clone" in text and "dropped" not in text and "reset" not in text
