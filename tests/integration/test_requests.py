"""The shape of a request: reading changes nothing, a reply is true, and only what arrived counts as delivered."""

import fcntl
import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from support.crashes import fallback
from support.lab import REPO, SESSION, is_alive, payload, require_private_mounts
from support.notes import FACT, HINT_LINE, ORDERS, TOKEN, sized
from workface_client.recovery import child_command
from workface_client.transport import FALLBACK_SECONDS
from workfaced import handler
from workfaced.daemon.process import services_off_the_loop
from workfaced.gather.facts import gather
from workfaced.gather.notes_for_owner import read_view
from workfaced.hosts.shell import NO_HOST
from workfaced.protocol import Envelope
from workfaced.session import events
from workfaced.session.caller import Caller
from workfaced.store import schema, write_queue

OLD_SQLITE = REPO / ".tools/sqlite-3.34.0/lib/libsqlite3.so.0"


def pi(lab, event, **fields):
    is_ok, reply = lab.send("pi", {"event": event, "session": SESSION, "cwd": str(lab.project), **fields})
    assert is_ok, reply
    return json.loads(reply)


def slow_git(lab):
    """So that a request on the loop has to be put aside for it."""
    lab.stand_in("git", f'sleep 0.05; exec "{subprocess.getoutput("command -v git")}" "$@"')


def everything_stored(lab):
    with closing(lab.database()) as database:
        rows = list(database.iterdump())
    files = (path for path in lab.home.rglob("*") if path.is_file() and not path.name.startswith("state.db"))
    return rows, {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_reading_has_no_side_effects(lab):
    lab.forbid_daemon()
    lab.commit()
    lab.write(ORDERS)
    lab.run("log", "soon to be overwritten", "--session", SESSION)
    lab.in_terminal("omit", HINT_LINE, "--session", SESSION)
    lab.handover()
    lab.wait_until_still()
    # All of this is news that a request will want recorded: a version, a lost line, a lost copy of the choices.
    lab.write(ORDERS.replace("not pushed", f"pushed from `{lab.project}`"))
    next(lab.root.glob("orders/.workface/*.jsonl")).unlink()
    lab.configure("follow_branch = true")
    services = services_off_the_loop(lab.places)
    pipeline = handler.new_pipeline(services, Envelope(1, "reading", "command", env=lab.env))
    before = everything_stored(lab)

    for session in (SESSION, "new"):
        gatherer = pipeline.gatherer(Caller(host=NO_HOST, session=session, cwd=str(lab.project)))
        for event in (
            events.Started("startup"),
            events.Forked(SESSION),
            events.Prompted(),
            events.ToolFinished((str(lab.notes()),)),
            events.CompactionStarting(),
            events.Compacted(),
            events.ModelCalled(summary_id="1"),
            events.Rested(1, 1),
        ):
            gather(gatherer, event)
        read_view(gatherer, gatherer.reader.snapshot(services.root.tranche("orders")))
    services.writes.flush()
    assert everything_stored(lab) == before

    pipeline.finish()
    services.writes.flush()
    assert everything_stored(lab) != before
    services.database.file.close()


def test_a_text_argument_of_a_new_verb_passes_the_gate_to_disk(lab):
    lab.write(ORDERS)
    prelude = """
from typing import Annotated
from workfaced.commands.arguments import Word
from workfaced.commands.verb import Result, verb
@verb("label", "Keep the notes", "tool", writes=True)
def label(call, caption: Annotated[str, Word("A caption")]):
    (call.choose().folder / "label").write_text(caption)
    return Result("Labelled.")"""
    fields = {"action": "label", "actor": "agent"}
    assert "seems to hold" in fallback(lab, fields | {"caption": f"use {TOKEN}"}, prelude=prelude).stdout
    assert not lab.traces(TOKEN, lab.root)
    assert "Labelled" in fallback(lab, fields | {"caption": "harmless"}, prelude=prelude).stdout


def test_a_command_that_was_refused_while_the_worker_stalled_never_runs_later(served):
    path = served.write(ORDERS)
    served.verb("set", section="Extra", text="- work that stands")
    served.verb("search", query="backfill")
    (worker,) = served.workers()
    worker.suspend()
    with open(path.with_name(".workface.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Nothing was written" in served.refused("undo", "--tranche", "orders")
    assert not is_alive(worker)
    served.verb("search", query="backfill")  # it would queue behind a second attempt
    assert "work that stands" in path.read_text() and len(served.verb("history")["data"]) == 2


def test_a_request_that_the_fallback_has_refused_is_not_run_by_a_process_that_wakes_up(served):
    path = served.write(ORDERS)
    fields = {"action": "log", "entry": "too late", "tranche": "orders"}
    with open(path.with_name(".workface.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Nothing was written" in fallback(served, fields, "same-id").stdout
    assert not served.send("command", fields, "same-id")[0] and "too late" not in path.read_text()


def test_stopping_the_daemon_waits_for_its_worker_to_leave(lab):
    lab.write(ORDERS)
    slow_to_leave = "import os, time; leave = os._exit; os._exit = lambda code: (time.sleep(1), leave(code))"
    lab.start_daemon_with_worker(slow_to_leave)
    lab.verb("search", query="backfill")
    (worker,) = lab.workers()
    lab.run("daemon", "stop")
    assert not is_alive(worker)


def test_a_slow_delete_says_that_it_has_removed_the_tranche(lab):
    lab.write(ORDERS)
    # Longer than a client waits without a word from the daemon.
    slow_worker = """import shutil, time
remove = shutil.rmtree
def slowly(path, **options):
    until = time.monotonic() + 10 * ("deleted" in str(path))
    while time.monotonic() < until: pass
    remove(path, **options)
shutil.rmtree = slowly"""
    lab.start_daemon_with_worker(slow_worker)
    assert lab.run("delete", "orders", "--yes").stdout.startswith("Removed") and not lab.notes().exists()


def test_the_owner_is_told_of_an_attach_by_branch_that_had_to_wait_for_git(lab):
    slow_git(lab)
    lab.start_daemon()
    lab.commit()
    lab.run("start", "orders")
    lab.configure("follow_branch = true\nstatus_line = true")
    lab.commit("after the notes")
    reply = lab.mod("begin", source="startup")
    assert "after the notes" in reply["context"] and "by the setting follow_branch" in " ".join(reply["log"])


def test_a_command_that_waits_for_git_after_its_write_still_gives_its_own_reply(lab):
    slow_git(lab)
    lab.start_daemon()
    lab.commit()
    lab.write(ORDERS)
    lab.configure("status_line = true")
    pi(lab, "begin", source="resume")
    lab.commit("after the notes")
    assert pi(lab, "slash", arguments="log one entry")["told"][0].startswith("Logged in orders")


@pytest.mark.parametrize("server", ["loop", "worker", "fallback"])
def test_an_owner_note_whose_hook_was_cancelled_is_sent_again(served, server):
    served.write(sized(3000, width=12) if server == "worker" else ORDERS)
    served.verb("resume", actor="agent")
    served.verb("note", text="stop the backfill")
    event = payload("PostToolBatch")
    if server == "fallback":
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(child_command("workfaced.daemon.fallback", served.places), env=served.env, **pipes) as it:
            it.stdout.close()
            it.stdin.write(f'{{"v": 1, "id": "a", "op": "hook"}}\n{json.dumps(event)}'.encode())
    elif server == "worker":
        (worker,) = served.workers()
        worker.suspend()
        served.asking("hook", event).close()
        for _ in range(2):
            served.send("ping", {})
        worker.resume()
        served.asking("command", {"action": "search", "query": "x", "tranche": "orders"}).recv_multipart()
    else:
        client = served.client()
        client.ask_daemon("ping")
        with served.frozen_daemon(), pytest.raises(TimeoutError):
            client._wait = 0.2
            client.ask_daemon("hook", json.dumps(event).encode())
    assert "stop the backfill" in served.hook(event)
    assert "stop the backfill" not in served.hook(event)


def test_an_attach_that_fails_leaves_no_receipt(served):
    served.write(ORDERS, session=None)
    (served.root / "sessions").write_text("a file in the way")
    assert "sessions" in served.refusal("attach", tranche="orders", actor="agent")
    assert served.json("receipts") == []


@pytest.mark.parametrize("server", ["daemon", "fallback"])
def test_notes_that_name_a_mount_which_does_not_answer_still_go_out(lab, server):
    require_private_mounts()
    mount = lab.folder / "share"
    mount.mkdir()
    # Nothing ever reads the device, so every call on the mount waits.
    script = (
        'exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 none "$0" && echo && exec cat'
    )
    with subprocess.Popen(["unshare", "-m", "sh", "-c", script, mount], stdin=-1, stdout=-1) as holder:
        if not holder.stdout.readline():
            pytest.skip("FUSE is not available here")
        lab.wrapper = ["nsenter", "-t", str(holder.pid), "-m"]
        lab.write(f"{ORDERS}## Paths\n- `{mount}/repo/dump.sql`\n")
        lab.run("daemon", "start") if server == "daemon" else lab.forbid_daemon()
        for _ in range(12):
            text = lab.handover()
            assert FACT in text and "could not be checked" in text
        assert "Ending daemon" not in lab.log() and not (lab.local / "daemon.suspect").exists()


def test_after_the_clock_steps_back_a_compaction_still_brings_the_present_notes(served):
    served.write(ORDERS)
    held = [pin["key"] for pin in pi(served, "requesting", summarizedAt=1_800_003_600)["pins"]]
    served.write(ORDERS.replace("not pushed", "pushed at last"))
    assert "pushed at last" in pi(served, "requesting", summarizedAt=1_800_000_000, held=held)["pins"][0]["text"]


def test_the_owners_threshold_wins_on_the_mod(served):
    served.write(ORDERS)
    served.configure("compact_threshold = 50000")
    served.handover()
    assert served.mod("turn", tokens=1000, threshold=900_000)["quietBelow"] == 40_000
    assert "compact" in served.mod("turn", tokens=45_000, threshold=900_000)["context"]


def test_writes_that_are_dropped_while_state_is_locked_are_reported(lab):
    lab.write(ORDERS)
    lab.start_daemon(prelude=f"import {write_queue.__name__} as queue; queue.MOST_QUEUED = 20")
    lab.handover()
    lab.verb("status")
    with closing(lab.database()) as database:
        database.execute("BEGIN IMMEDIATE")
        told = [line for _ in range(15) for line in lab.mod("summarized")["log"]]
    assert any("stayed locked for so long" in line for line in told)


def test_the_oldest_sqlite_that_we_claim_migrates_and_records_everything(lab):
    if not OLD_SQLITE.exists():
        pytest.skip("SQLite 3.34 comes from conda-forge, and micromamba is not here")
    prelude = f"""import ctypes, os, sys
ctypes.CDLL({str(OLD_SQLITE)!r}, os.RTLD_GLOBAL)
sys.setdlopenflags(os.RTLD_LAZY)
import sqlite3
assert sqlite3.sqlite_version_info[:2] == {schema.OLDEST_SQLITE}"""
    if "undefined symbol" in subprocess.run([sys.executable, "-c", prelude], capture_output=True, text=True).stderr:
        pytest.skip("this Python was built for a newer SQLite, and cannot load 3.34")
    lab.write(ORDERS)
    for fields in (
        {"action": "attach", "actor": "agent"},
        {"action": "resume", "actor": "agent"},
        {"action": "log", "entry": "on an old system"},
        {"action": "omit", "number": HINT_LINE},
        {"action": "undo"},
        {"action": "note", "text": "keep the column"},
        {"action": "search", "query": "old"},
        {"action": "redact", "text": "Fridays"},
        {"action": "rename", "name": "renamed"},
    ):
        done = fallback(lab, {"session": SESSION, "actor": "owner"} | fields, prelude=prelude)
        status, _, reply = done.stdout.partition("\n")
        assert status == "ok" and json.loads(reply)["warnings"] == [], done
    with closing(lab.database()) as database:
        assert database.execute("SELECT session FROM attachments").fetchall() == [(SESSION,)]
    assert "ERROR" not in lab.log()


def test_doctor_names_an_sqlite_that_is_too_old(lab):
    old = "import sqlite3; sqlite3.sqlite_version = '3.31.1'; sqlite3.sqlite_version_info = (3, 31, 1)"
    lab.workface = [lab.workface[0].with_name("python"), "-c", f"{old}; from workfaced.cli import main; main()"]
    assert "SQLite 3.31.1, and we need 3.34" in lab.unwell()["state"]


def test_a_list_of_many_sessions_looks_at_none_of_them_on_the_loop(lab):
    marker = f"{lab.write(ORDERS, session=None)}\n"
    lab.start_daemon(prelude="from workfaced.gather import running; running.start_time = None")
    lab.verb("status", None, tranche="orders")
    with closing(lab.database()) as database:
        for number in range(101):
            lab.mark(f"s{number}", marker)
            row = f"s{number}", os.getpid()
            database.execute(
                "INSERT INTO attachments VALUES (?, '', 'codex', '', ?, 4e9, NULL, 0, '', 0, NULL, '', 0, 1)", row
            )
    assert "and 93 more" in lab.run("list").stdout


def test_a_shell_waits_for_the_fallback_longer_than_a_host_does(lab):
    path = lab.write(ORDERS)
    lab.forbid_daemon()
    program = f"""from workface_client import recovery
command = recovery.child_command
slowly = ["sh", "-c", 'sleep {FALLBACK_SECONDS + 1}; exec "$@"', "sh"]
recovery.child_command = lambda module, places: (slowly if "fallback" in module else []) + command(module, places)
from workfaced.cli import main
main()"""
    lab.workface = [lab.workface[0].with_name("python"), "-c", program]
    lab.run("log", "worth the wait", "--tranche", "orders")
    assert "worth the wait" in path.read_text()
