"""History, overwrites, and writes that meet each other, a crash or a full disk."""

import fcntl
import itertools
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest

from support.crashes import dying_at, fallback
from support.lab import SESSION, wait_for
from support.notes import ORDERS, sample, sized, with_entries
from workfaced.store import history, receipts


def every_entry(lab):
    paths = [lab.notes(), *lab.notes().parent.glob("log/2*.md")]
    return Counter(entry for path in paths for entry in re.findall(r"^- \d.* — (.*)", path.read_text(), re.MULTILINE))


def test_the_watcher_records_versions_that_no_request_saw(served):
    def recorded():
        with sqlite3.connect(served.local / "state.db") as database:
            return [data.decode() for (data,) in database.execute("SELECT data FROM versions ORDER BY number")]

    served.verb("list")
    path = served.write("- one\n")
    wait_for(lambda: recorded() == ["- one\n"])
    (saved := path.with_name("editor.tmp")).write_text("- two\n")
    saved.replace(path)
    wait_for(lambda: recorded() == ["- one\n", "- two\n"])


def test_undo_brings_a_version_back_and_can_itself_be_undone(served):
    path = served.write(ORDERS)
    served.verb("set", session=None, tranche="orders", section="Policies", text="- careless")
    careless = path.read_text()
    assert "-- dry run first\n+- careless" in served.run("history", 2, "--tranche", "orders").stdout
    for expected in (ORDERS, careless):
        served.run("undo", "--tranche", "orders")
        assert path.read_text() == expected
    path.unlink()
    served.run("undo", 1, "--session", SESSION)
    assert path.read_text() == ORDERS
    assert "no version 99" in served.refusal("undo", number=99)


@pytest.mark.parametrize("log", [ORDERS, sample("newest-first").decode()], ids=["oldest first", "newest first"])
def test_undo_keeps_what_others_have_logged_since_and_says_what_it_changed(served, log):
    path = served.write(log)
    served.mark("other", str(path))
    served.verb("log", "other", "agent", entry="theirs, before")
    served.verb("set", session=None, tranche="orders", section="Live state", text="- careless")
    served.verb("log", SESSION, "agent", entry="this session's own")
    served.verb("log", "other", "user", entry="by a script")
    served.verb("note", text="mine")
    served.write(path.read_text().replace("by a script", "by a script\n  and its second line"))
    assert "theirs, before" in (said := served.verb("undo", number=1)["text"] + path.read_text())
    assert "Kept 2 log lines" in said and "in 'Live state" in said and "by a script\n  and its second line" in said
    assert "careless" not in said and "session's own" not in said and ": mine" in said
    assert "No log line" in served.verb("recover")["text"]
    served.verb("undo")
    assert "careless" in path.read_text() and "session's own" in path.read_text()


def test_a_bare_undo_never_takes_another_sessions_log_line(served):
    path = served.write(ORDERS)
    served.verb("log", SESSION, "agent", entry="theirs")
    assert "only added to the log" in served.refused("undo", "--tranche", "orders") and "theirs" in path.read_text()


def test_undoing_an_edit_that_rewrote_the_log_doubles_nothing(served):
    path = served.write(ORDERS)
    served.verb("status")
    served.write(ORDERS.replace("staging", "prod"))
    served.verb("undo")
    assert path.read_text() == ORDERS


def test_history_and_receipts_are_bounded(served):
    served.write("")
    for number in range(history.MAX_VERSIONS + 5):
        served.write(f"- {number}\n")
        served.verb("resume")
    assert len(served.verb("history")["data"]) == history.MAX_VERSIONS
    assert served.verb("receipts")["data"][-1]["number"] == 6 == history.MAX_VERSIONS + 6 - receipts.MAX_RECEIPTS
    assert "no receipt 5" in served.refusal("receipts", number=5)
    for filler in "abcdefghijklmnopqrst":
        served.write(sized(2, width=2**20 - 100, filler=filler))
        served.verb("status")
    assert len(served.verb("history")["data"]) == 16
    with sqlite3.connect(served.local / "state.db") as database:
        database.execute("UPDATE receipts SET time = time - ?", (receipts.MAX_AGE_SECONDS + 1,))
    assert served.verb("receipts")["data"] == []


def test_forget_leaves_no_trace_of_a_secret(served):
    served.write(ORDERS)
    served.verb("log", entry="token hunter2")
    served.verb("omit", number=15)
    served.verb("ask", number=15)
    served.verb("log", entry="again hunter2")
    served.hook({"session_id": SESSION, "hook_event_name": "SessionStart", "source": "compact"}, "--part=1")
    served.write(ORDERS)
    served.run("forget", "--tranche", "orders")
    assert served.traces("hunter2") == []
    assert served.json("receipts") == []


def test_log_lines_that_an_overwrite_dropped_are_reported_and_come_back(served):
    served.write(ORDERS)
    for entry in ("archived", "twice", "twice"):
        served.verb("log", entry=entry)
    served.verb("archive", summary="old", keep=2)
    assert served.json("check", "--tranche", "orders")["ok"]
    served.write(ORDERS)
    assert "dropped 2 log lines from the file; `workface recover`" in served.handover()
    assert "dropped" not in served.handover()
    checked = served.run("check", "--tranche", "orders", check=False)
    assert checked.returncode == 1 and "— twice" in checked.stdout and "`workface recover`" in checked.stdout
    served.run("recover", "--tranche", "orders")
    assert served.notes().read_text().count("— twice") == 2 and served.json("check", "--tranche", "orders")["ok"]
    served.write(ORDERS)
    served.verb("recover", discard=True)
    served.verb("log", entry="undone on purpose")
    served.verb("undo")
    assert served.json("check", "--tranche", "orders")["ok"]


WRITER = """
import sys
from workface_client.places import Places
from workface_client.transport import Client
root, local, name, how = sys.argv[1:]
client = Client(Places(root, local), wait=5)
for n in range(50):
    body = b'{"action": "log", "tranche": "orders", "entry": "%s %d"}' % (name.encode(), n)
    client._is_suspect = lambda: how == "fallback" and n % 3 == 0
    status, reply = client.call("command", body)
    assert status == b"ok", reply
"""


def test_eight_writers_and_an_archiver_leave_each_line_exactly_once(served):
    served.write("# orders\n")
    places = (served.root, served.local)
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, *places, f"w{n}", "fallback" if n < 3 else "daemon"], env=served.env
        )
        for n in range(8)
    ]
    while any(writer.poll() is None for writer in writers):
        served.verb("archive", summary="by the daemon", keep=3)
        assert fallback(served, {"action": "archive", "summary": "by the fallback", "keep": 1}).stdout.startswith("ok")
    assert [writer.returncode for writer in writers] == [0] * 8
    assert every_entry(served) == Counter(f"w{writer} {n}" for writer in range(8) for n in range(50))
    assert served.json("check", "--tranche", "orders")["ok"]


def test_an_archive_killed_at_any_step_loses_nothing_and_the_next_doubles_nothing(lab):
    entries = Counter(["hand-kept", *(f"entry {n}" for n in range(12))])
    for step in itertools.count():
        shutil.rmtree(lab.root, ignore_errors=True)
        (hand_kept := lab.write(with_entries(12)).with_name("log.md")).write_text("- 2026-01-01 — hand-kept\n")
        was_killed = fallback(lab, {"action": "archive", "summary": "s"}, prelude=dying_at(step)).returncode == -9
        assert every_entry(lab).keys() | ({"hand-kept"} if hand_kept.exists() else set()) == entries.keys()
        assert fallback(lab, {"action": "archive", "summary": "s"}).stdout.startswith("ok")
        assert every_entry(lab) == entries
        assert len(re.findall(r"^- \[", (hand_kept.parent / "log/README.md").read_text(), re.MULTILINE)) == 2
        if not was_killed:
            break
    assert step > 10


def test_a_write_killed_at_any_step_and_sent_again_lands_once(lab):
    lab.write(ORDERS)
    for step in range(5):
        fields = {"action": "log", "entry": f"step {step}"}
        assert fallback(lab, fields, f"id-{step}", dying_at(step)).returncode == (-9 if step < 4 else 0)
        assert fallback(lab, fields, f"id-{step}").stdout.startswith("ok")
        assert every_entry(lab)[f"step {step}"] == 1


@pytest.mark.parametrize(
    "fields", [{"action": "log", "entry": "x"}, {"action": "archive", "summary": "x", "keep": 290}]
)
def test_a_disk_that_takes_no_more_gives_a_clear_error_and_leaves_the_file_whole(lab, fields):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    path = lab.write(notes := with_entries(300))
    said = fallback(lab, fields, preexec_fn=limit_file_size).stdout
    assert said.startswith("error\nCould not write") and "File too large" in said
    assert path.read_text() == notes and every_entry(lab).total() == 300
    assert not list(path.parent.rglob("*tmp"))


def test_a_read_only_folder_gives_a_clear_error(lab):
    path = lab.write(ORDERS)
    path.parent.chmod(0o555)
    lab.obey_file_modes()
    said = fallback(lab, {"action": "log", "entry": "x"}).stdout
    path.parent.chmod(0o755)
    assert "Permission denied. The notes are unchanged." in said and path.read_text() == ORDERS


def test_an_edit_made_during_our_write_is_kept(lab):
    path = lab.write(ORDERS)
    editor = f"""
import os
fsync = os.fsync
def edit_first(descriptor):
    os.fsync = fsync
    open({str(path)!r}, "a").write("- typed meanwhile\\n")
os.fsync = edit_first"""
    fallback(lab, {"action": "log", "entry": "ours"}, prelude=editor)
    assert re.search(r"- typed meanwhile\n- .* — ours\n$", path.read_text())


SAVES = {
    "in place": "open(path, 'w').write(text)",
    "by a rename": "open(path + '~', 'w').write(text); os.rename(path + '~', path)",
    "slowly": "file = open(path, 'w'); threading.Timer(0.02, lambda: (file.write(text), file.close())).start()",
}


@pytest.mark.parametrize(
    ("save", "can_exchange"), [*((save, True) for save in SAVES), ("in place", False), ("slowly", False)]
)
def test_a_save_in_the_instant_before_our_rename_is_kept(lab, save, can_exchange):
    if save == "slowly" and sys.platform != "linux":
        pytest.skip("only Linux tells that a file is open for writing")
    path = lab.write(ORDERS)
    editor = f"""
import os, threading
from workfaced.tranche import swap
path, text = {str(path)!r}, {ORDERS + "- typed meanwhile"!r}
exchange = swap.exchange if {can_exchange} else lambda *_: False
def save_first(*paths):
    swap.exchange = exchange
    {SAVES[save]}
    return exchange(*paths)
swap.exchange = save_first"""
    assert fallback(lab, {"action": "log", "entry": "ours"}, prelude=editor).stdout.startswith("ok")
    assert re.fullmatch(re.escape(ORDERS) + r"- typed meanwhile\n- .* — ours\n", path.read_text())
    assert not list(path.parent.glob(".*tmp"))


def test_a_lock_that_someone_else_holds_fails_a_write_clearly_but_never_a_hand_over(served):
    path = served.write(ORDERS)
    with open(path.with_name(".workface.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another process holds" in served.refused("log", "x", "--tranche", "orders")
        assert "4f2a91c" in served.handover()
    assert path.read_text() == ORDERS and len(served.daemons()) == 1


def test_a_lock_that_our_frozen_daemon_holds_is_taken_from_it(lab):
    path = lab.write(ORDERS)
    freeze_in_mid_write = """
import signal
from workfaced.daemon.entry import main
from workfaced.tranche.writer import Writer
Writer.replace = lambda *_: signal.raise_signal(signal.SIGSTOP)
main()"""
    daemon = subprocess.Popen([sys.executable, "-c", freeze_in_mid_write], env=lab.env, stderr=subprocess.DEVNULL)
    try:
        lab.daemon()
        lab.run("log", "once", "--tranche", "orders")
        assert daemon.wait(20) == -9 and path.read_text().count("— once") == 1
    finally:
        daemon.kill()


def test_very_long_notes_have_a_diff_too(served):
    for word in ("ok", "failed"):
        served.save_at_once("".join(f"- job {n} {word if n % 2 else 'ok'}\n" for n in range(20_000)))
        served.verb("status")
    diff = served.verb("history", number=2)["data"]["diff"].split("\n")
    assert (len(diff), diff[0], diff[-1]) == (20_000, "-- job 1 ok", "+- job 19999 failed")
