"""Whatever happens to the daemon or its state, hooks exit 0 and the notes arrive."""

import json
import os
import socket
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import chdir, closing, suppress

import pytest
import zmq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.crashes import fallback
from support.lab import SESSION, is_alive, payload, wait_for
from support.notes import FACT, HINT_LINE, ORDERS
from workface_client import zmtp
from workface_client.transport import Client
from workfaced.commands.verb import VERBS
from workfaced.daemon import builds, control


def raw(lab, *frames):
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer, chdir(lab.local):
        dealer.linger, dealer.rcvtimeo = 0, 20_000
        dealer.connect("ipc://daemon.sock")
        dealer.send_multipart([frame if isinstance(frame, bytes) else json.dumps(frame).encode() for frame in frames])
        return dealer.recv_multipart()[1:]


def envelope(**fields):
    return {"v": 1, "id": os.urandom(8).hex(), "op": "command"} | fields


def test_a_frozen_daemon_costs_one_wait_and_is_replaced_and_no_write_is_doubled(served):
    served.write(ORDERS)
    with served.frozen_daemon() as frozen:
        served.write("- HEAD 77aa0b1\n")
        assert "77aa0b1" in served.handover()
        client = Client(served.places, wait=600)  # which would hang, were it to wait for that daemon again
        assert client.call("command", b'{"action": "log", "tranche": "orders", "entry": "once"}')[0] == b"ok"
        wait_for(lambda: not is_alive(frozen))
    assert served.daemon().pid != frozen.pid and served.notes().read_text().count("once") == 1


def test_a_daemon_that_thaws_does_not_repeat_what_the_fallback_did(served):
    served.write(ORDERS)
    (served.local / "daemon.attempts").write_text("." * 9)  # so that nobody replaces it
    with served.frozen_daemon() as frozen:
        assert (
            Client(served.places).call("command", b'{"action": "log", "tranche": "orders", "entry": "once"}')[0]
            == b"ok"
        )
    assert served.daemon().pid == frozen.pid and served.notes().read_text().count("once") == 1


def test_the_daemon_sees_at_once_what_a_fallback_has_stored(served):
    served.write(ORDERS)
    hint, as_owner = ORDERS.splitlines()[HINT_LINE - 1], {"actor": "owner", "number": HINT_LINE}
    for action, is_delivered in (("omit", False), ("restore", True)):
        assert [hint in served.verb("preview")["text"] for _ in range(2)] == [not is_delivered] * 2
        assert fallback(served, {"action": action, **as_owner}).stdout.startswith("ok")
        assert (hint in served.verb("preview")["text"]) == is_delivered


def test_an_expired_request_is_dropped_and_a_repeated_one_is_not_applied_again(served):
    served.write(ORDERS)
    body = {"action": "log", "tranche": "orders", "entry": "once"}
    assert raw(served, envelope(deadline=time.time() - 1), body)[0] == b"retry" and served.notes().read_text() == ORDERS
    assert [raw(served, envelope(id="same"), body)[0] for _ in range(2)] == [b"ok", b"ok"]
    assert served.notes().read_text().count("once") == 1


def test_a_request_that_expires_on_the_loop_is_left_to_its_fallback_and_not_given_to_the_worker(lab):
    lab.write(ORDERS)
    lab.start_daemon(
        prelude="""import time
from workfaced import handler
handle = handler.handle
def late(services, envelope, body):
    time.sleep(max((envelope.deadline or 0) - time.time(), 0))
    return handle(services, envelope, body)
handler.handle = late"""
    )
    body = {"action": "search", "tranche": "orders", "query": "backfill"}
    assert raw(lab, envelope(deadline=time.time() + 1, build=builds.RUNNING), body)[0] == b"retry"
    assert not lab.workers()


OPENING = zmtp.GREETING + zmtp.frame(zmtp.READY, zmtp.COMMAND)
ANSWERS = {
    "garbage": b"HTTP/1.1 500 no\r\n" * 9,
    "wrong-reply": OPENING + zmtp.frame(b"x", zmtp.MORE) + zmtp.frame(b"ok", zmtp.MORE) + zmtp.frame(b"GARBAGE", 0),
    "cut-off": OPENING + zmtp.frame(b"x" * 500, 0)[:100],
    "endless": OPENING + b"\x02" + b"\xff" * 8,
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_an_impostor_on_the_socket_is_passed_over_and_replaced(lab, answer):
    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(ANSWERS[answer])
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(1 << 16):
                pass

    lab.write(ORDERS)
    lab.local.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(lab.local):
            listener.bind("daemon.sock")
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        assert FACT in lab.handover() and lab.daemon()


def test_thirty_hooks_at_once_leave_one_daemon(lab):
    lab.write(ORDERS)
    hooks = [lab.hook_process() for _ in range(30)]
    for hook in hooks:
        hook.stdin.write(json.dumps(payload("SessionStart-compact")).encode())
        hook.stdin.close()
    assert all(FACT.encode() in hook.stdout.read() and hook.wait() == 0 for hook in hooks)
    lab.daemon()
    wait_for(lambda: len(lab.daemons()) == 1)


def test_a_stale_socket_and_pid_harm_no_other_process(served):
    served.stop_daemons()
    with subprocess.Popen(["sleep", "600"]) as bystander:
        (served.local / "daemon.lock").write_text(f"{bystander.pid}\n")
        assert served.json("daemon", "status") == {"running": False, "pid": None, "version": None}
        assert "not running" in served.run("daemon", "stop").stdout
        served.run("daemon", "start")
        is_unharmed = bystander.poll() is None
        bystander.kill()
    assert is_unharmed and served.json("daemon", "status")["running"]


def test_a_daemon_that_cannot_start_is_tried_ever_more_rarely_and_says_why(lab):
    lab.write(ORDERS)
    lab.forbid_daemon()
    (attempts := lab.local / "daemon.attempts").write_text("." * 6)
    for _ in range(5):
        assert FACT in lab.handover()
    assert attempts.stat().st_size == 6 and "The daemon does not start" in lab.compact()[1]
    os.utime(attempts, (time.time() - 129,) * 2)
    lab.handover()
    assert attempts.stat().st_size == 7
    assert "Is a directory" in lab.refused("daemon", "start")


@pytest.mark.parametrize("gone", ["socket", "folder"])
def test_a_daemon_whose_socket_is_gone_exits(lab, gone):
    daemon = lab.start_daemon()
    lab.verb("list")
    if gone == "socket":
        (lab.local / "daemon.sock").unlink()
    else:
        lab.remove(lab.local)
    assert daemon.wait(20) == 0


def is_pushed_after(lab, change):
    pushes = Client(lab.places, wait=20).subscribe()
    with closing(pushes.socket):
        with suppress(TimeoutError):
            while True:
                pushes.receive(time.time() + 0.2)
        change()
        return pushes.receive(time.time() + 20)[1] == b"push"


def test_the_watcher_pushes_for_notes_markers_settings_and_choices(served):
    path = served.write(ORDERS)
    assert is_pushed_after(served, lambda: path.write_text("- new\n"))
    assert is_pushed_after(served, lambda: served.mark("another", str(path)))
    assert is_pushed_after(served, lambda: served.configure("status_line = true"))
    assert is_pushed_after(served, lambda: served.verb("omit", number=1))


def test_a_root_that_is_deleted_and_made_again_is_watched_again(served):
    served.write(ORDERS)
    served.remove(served.root)
    assert served.handover() == ""
    path = served.write("- reborn\n")
    assert "- reborn" in served.handover()
    assert is_pushed_after(served, lambda: path.write_text("- again\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify has a queue that overflows")
def test_lost_watcher_events_are_made_up_for(served):
    path = served.write(ORDERS)
    served.verb("status")
    with open("/proc/sys/fs/inotify/max_queued_events") as limit, served.frozen_daemon():
        for number in range(int(limit.read()) + 10):
            os.utime(path if number % 2 else served.root / "sessions" / SESSION)
        served.write("- unheard\n", "unheard", session=None)
    with closing(sqlite3.connect(served.local / "state.db")) as database:
        wait_for(
            lambda: database.execute(
                "SELECT 1 FROM versions JOIN tranches ON tranche = id WHERE place = 'unheard'"
            ).fetchall()
        )


def test_a_corrupt_database_is_set_aside_and_the_owner_is_told_once(served):
    served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)
    served.run("daemon", "stop")
    (served.local / "state.db").write_bytes(garbage := b"garbage" * 999)
    for_agent, for_owner = served.compact()
    assert "marmalade" not in for_agent and "state.db was corrupt" in for_owner
    assert [path.read_bytes() for path in served.local.glob("state.db.corrupt-*[0-9a-f]") if path.name[-4] != "-"] == [
        garbage
    ]
    assert served.compact()[1] == "" and served.verb("omit", number=HINT_LINE)


def test_a_locked_database_holds_up_neither_hand_over_nor_log(served):
    served.write(ORDERS)
    served.verb("omit", number=HINT_LINE)
    with closing(sqlite3.connect(served.local / "state.db", isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        served.verb("log", entry="while locked")
        assert "while locked" in served.handover() and "marmalade" not in served.handover()
        assert "cannot be written" in served.refusal("omit", number=4)
    wait_for(lambda: served.verb("receipts")["data"])


def test_a_database_from_a_newer_release_is_left_untouched(lab):
    lab.write(ORDERS)
    lab.local.mkdir(parents=True)
    with closing(sqlite3.connect(path := lab.local / "state.db")) as database:
        database.executescript("CREATE TABLE future (x); PRAGMA user_version = 99")
    before = path.read_bytes()
    for_agent, for_owner = lab.compact()
    lab.daemon()
    lab.verb("log", entry="still works")
    assert FACT in for_agent and "newer workfaced" in for_owner and "newer workfaced" in lab.refusal("omit", number=4)
    assert path.read_bytes() == before


def test_with_no_place_for_state_the_notes_still_arrive(lab):
    lab.write(ORDERS)
    (lab.home / ".local").write_text("a file in the way")
    assert FACT in lab.hook(payload("SessionStart-compact"), "--part=1")
    lab.run("log", "still works", "--tranche", "orders")


@pytest.mark.parametrize("env", [{}, {"LC_ALL": "C"}, {"LC_ALL": "POSIX", "PYTHONIOENCODING": "ascii"}], ids=str)
def test_an_empty_environment_or_an_ascii_locale(lab, env):
    lab.write("- naïve 𝄞\n")
    assert "- naïve 𝄞" in lab.handover(env=env)
    lab.daemon()
    lab.run("log", "café", "--tranche", "orders", env=env)
    assert "café" in lab.handover(env=env) and "café" in lab.run("show", "--tranche", "orders", env=env).stdout


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b'{"session_id": 5}',
        b'{"session_id": "../../x"}',
        b"[" * 100_000,
        b" " * (17 << 20),
    ],
    ids=range(8),
)
def test_a_bad_payload_prints_nothing_and_the_daemon_carries_on(served, body):
    served.write(ORDERS)
    daemon = served.daemon()
    assert served.hook(body) == served.hook(body, "status") == served.hook(body, "--nonsense") == ""
    assert FACT in served.handover() and served.daemon() == daemon


@pytest.mark.parametrize(
    ("frames", "said"),
    [
        ((b"one frame",), b"two frames"),
        ((b"{", b""), b"Malformed envelope"),
        ((envelope(id="../../escape"), {}), b"Malformed envelope"),
        ((envelope(v=2), {}), b"protocol 1"),
        ((envelope(op="nope"), {}), b"Unknown op"),
        ((envelope(), {"action": "attach", "tranche": "a", "session": "../b"}), b"Malformed request"),
        ((envelope(), b" " * (2**24 + 1)), b"16 MiB"),
        ((envelope(), b'{"action": "nope"}'.ljust(2**24)), b"no verb"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_refused_and_the_daemon_carries_on(served, frames, said):
    status, message = raw(served, *frames)
    assert status == b"error" and said in message and control.ping(served.places, 20)


values = (
    st.none()
    | st.booleans()
    | st.integers(-2, 20)
    | st.text()
    | st.sampled_from(["orders", "..", "../x", "/", "\0", "- a"])
)
FIELDS = ["tranche", "session", "cwd", "entry", "section", "text", "summary", "query", "keep", "number"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=500)
@given(
    st.sampled_from(list(VERBS)), st.dictionaries(st.sampled_from(FIELDS), values, max_size=3), st.binary(max_size=40)
)
def test_no_request_crashes_the_handler_or_reaches_outside_the_root(served, action, fields, noise):
    served.write(ORDERS)
    body = {
        "action": action,
        "session": SESSION,
        "actor": "owner",
        "entry": "e",
        "text": "t",
        "number": 4,
        "query": "q",
    } | fields
    for frames in ((envelope(), body), (noise, body), (envelope(op="mod"), noise), (envelope(op="hook"), noise)):
        assert b"workfaced failed" not in raw(served, *frames)[1], served.log()
    assert sorted(os.listdir(served.config)) == ["workface"] and sorted(os.listdir(served.home)) == [
        ".claude",
        ".local",
    ]


def test_state_is_private_and_holds_neither_environment_nor_prompts(lab):
    lab.write(ORDERS)
    lab.local.mkdir(0o777, parents=True)
    env = lab.env | {"ANTHROPIC_API_KEY": "sk-WOMBAT"}
    for _ in ("fallback", "daemon"):
        lab.hook(payload("UserPromptSubmit", prompt="WOMBAT"), env=env)
        lab.hook(payload("PreCompact-manual-text", custom_instructions="WOMBAT"), env=env)
        lab.hook(payload("SessionStart-compact"), "--part=1", env=env)
        lab.hook(b'{"prompt": "WOMBAT", ', env=env)
        lab.daemon()
    modes = {name: stat.S_IMODE((lab.local / name).stat().st_mode) for name in (".", "daemon.sock", "state.db")}
    assert modes == {".": 0o700, "daemon.sock": 0o600, "state.db": 0o600}
    assert lab.traces("WOMBAT") == []
