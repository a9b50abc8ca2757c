"""`rename` and `delete`, also across a crash and on a full disk."""

import fcntl
import itertools
import os
import pty
import resource
import shutil
import signal
import subprocess
from contextlib import closing

import pytest

from support.crashes import dying_at, fallback
from support.lab import SESSION, payload
from support.notes import HINT_LINE, ORDERS
from workfaced.notes.mark import OWNER_MARK

AGENT = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": SESSION}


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
        database.execute("INSERT OR REPLACE INTO tranches SELECT 'sales', id, '', NULL FROM tranches")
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
