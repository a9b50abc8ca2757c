"""What macOS needs, as far as Linux can stand in for it."""

import os
import resource
import shutil

import pytest
from watchdog import events

from support.lab import payload, wait_for
from support.notes import FACT, ORDERS
from workfaced import files, macos
from workfaced.daemon.watcher import Watcher
from workfaced.tranche.root import Root

AS_MACOS = "from workfaced import macos; macos.IS_HERE = True"


def test_the_daemon_outlasts_more_clients_than_launchd_allows_descriptors(lab):
    lab.write(ORDERS)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    daemon = lab.start_daemon(prelude=f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))")
    subscribers = [lab.client().subscribe() for _ in range(300)]
    assert all(subscribers) and FACT in lab.verb("show")["text"] and daemon.poll() is None
    for subscriber in subscribers:
        subscriber.socket.close()


@pytest.mark.skipif(not os.path.exists("/usr/bin/git"), reason="there is no /usr/bin/git")
def test_without_the_developer_tools_git_is_never_run(lab):
    lab.commit(ahead=-60)
    lab.write(ORDERS)
    lab.commit()
    lab.stand_in("xcode-select", "exit 2")
    lab.start_daemon(prelude=AS_MACOS, env={"PATH": f"{lab.stand_ins}:/usr/bin"})
    wait_for(lambda: "git is not installed" in lab.verb("check", cwd=str(lab.project))["text"])


def test_silence_from_the_watcher_is_not_trusted(lab):
    lab.write(ORDERS)
    lab.start_daemon(prelude=AS_MACOS)
    assert lab.mod("turn", tokens=10, threshold=1000)["quietBelow"] == 0


def test_a_write_asks_for_a_full_flush_and_gets_by_without_one(tmp_path, monkeypatch):
    asked = []
    real = macos.fcntl.fcntl
    monkeypatch.setattr(macos, "IS_HERE", True)
    monkeypatch.setattr(macos.fcntl, "fcntl", lambda descriptor, what: asked.append(what) or real(descriptor, what))
    files.write_atomically(tmp_path / "notes", b"kept")
    assert asked == [51, 51] and (tmp_path / "notes").read_bytes() == b"kept"


def test_an_event_in_the_disks_own_letter_case_is_heard(lab):
    lab.local.mkdir(parents=True)
    reader, writer = os.pipe()
    watcher = Watcher(Root(lab.root, None), str(lab.local), shutil.which("workfaced"), writer)
    watcher.take_due()
    watcher.on_any_event(events.FileModifiedEvent(f"{str(lab.root).upper()}/orders/Workface.md"))
    watcher.collect()
    assert watcher.take_due() == (["orders"], True)
    watcher._observer.stop()
    watcher._observer.join()
    os.close(reader)
    os.close(writer)


def test_a_project_that_waits_for_the_privacy_dialog_holds_nothing_up(lab):
    lab.write(ORDERS)
    waiting = f"""
import os, threading
real_open = os.open
def waits(path, *rest, **more):
    if str(path).startswith({str(lab.project)!r}):
        threading.Event().wait()
    return real_open(path, *rest, **more)
os.open = waits
"""
    lab.start_daemon(prelude=waiting)
    start = payload("SessionStart-startup", cwd=str(lab.project))
    for op in ("hook", "codex"):
        assert FACT in lab.send(op, start)[1]
    submitted = {"event": "submitted", "session": "session-1", "cwd": str(lab.project), "text": "hi", "version": 2}
    assert lab.send("opencode", submitted) == (True, "{}")
