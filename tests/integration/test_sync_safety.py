"""`sync` sends only what it should, trusts nothing that arrives, and loses nothing when it fails."""

import subprocess

import pytest

from support.crashes import dying_at
from support.git_server import serving
from support.lab import BIN
from support.machines import everything_in, sync
from support.notes import ORDERS, TOKEN


def tamper(lab, change):
    """Pushes a commit that `change` has made in a checkout of the tranche's ref."""
    ref = lab.git("for-each-ref", "--format=%(refname)", repo=lab.remote)
    lab.git("init", "-q", work := lab.folder / "tampered")
    lab.git("pull", "-q", lab.remote, ref, repo=work)
    change(work)
    lab.git("add", "-A", repo=work)
    lab.git("commit", "-qm", "tampered", repo=work)
    lab.git("push", "-q", lab.remote, f"HEAD:{ref}", repo=work)


def test_an_agent_cannot_sync(laptop):
    assert "not for an agent" in laptop.refused("sync", "--all", env={"CLAUDECODE": "1"})
    assert "in a terminal" in laptop.refusal("sync", actor="agent")


def test_a_credential_is_refused_and_never_goes_later_and_nor_does_a_link_or_any_other_file(laptop):
    (laptop.home / "private").write_text("private words")
    laptop.verb("archive", summary="old", keep=0)
    (laptop.root / "orders/log/link.md").symlink_to(laptop.home / "private")
    (laptop.root / "orders/scratch.md").write_text("private words")
    laptop.verb("log", entry=f"use {TOKEN}")
    assert "seems to hold" in laptop.refused("sync", "orders")
    laptop.verb("undo", None, tranche="orders")
    sync(laptop)
    assert TOKEN not in (sent := everything_in(laptop, laptop.remote)) and "private words" not in sent and "old" in sent


def test_redacted_text_leaves_this_machine_and_does_not_come_back(laptop, desk):
    desk.verb("add", section="Policies", text="- remember marmalade")
    sync(desk)
    assert "other machines still hold it" in laptop.run("redact", "--tranche", "orders", input="marmalade").stdout
    sync(laptop, desk)
    assert laptop.traces("marmalade", laptop.root) == [] and not (laptop.local / "sync.git").exists()
    assert "remember [redacted]" in desk.notes().read_text() and "marmalade" not in desk.notes().read_text()


def test_only_known_names_arrive_and_only_as_plain_files(laptop):
    def change(work):
        (work / "log").mkdir()
        (work / "log/2026-01-01_2026-01-02.md").symlink_to("/etc/hostname")
        (work / "run.sh").write_text("echo")
        (work / ".workface/id-000000000000000000000000").touch()
        (work / "workface.md").write_text(ORDERS + "- 2026-10-04 09:00 — theirs\n")

    tamper(laptop, change)
    assert "3 files" in sync(laptop) and "theirs" in laptop.notes().read_text()
    arrived = {path.name for path in laptop.root.glob("orders/**/*")}
    assert "workface.md" in arrived and not any(laptop.root.glob("orders/log/*"))
    assert arrived.isdisjoint({"2026-01-01_2026-01-02.md", "run.sh", "id-000000000000000000000000"})


@pytest.mark.parametrize(
    ("path", "data", "reason"),
    [
        ("workface.md", b"x" * (2 << 20), "limit"),
        ("workface.md", b"\xff\xfe", "damaged"),
        ("workface-sync.json", b'{"format": 2}', "newer"),
        ("workface-sync.json", b'{"format": 1, "id": "0000000000000000", "name": "../up"}', "no tranche can have"),
    ],
    ids=["large", "no text", "newer", "bad name"],
)
def test_what_cannot_be_taken_changes_nothing(laptop, path, data, reason):
    tamper(laptop, lambda work: (work / path).write_bytes(data))
    assert reason in laptop.refused("sync", "orders") and laptop.notes().read_text() == ORDERS


@pytest.mark.parametrize("how", ["vanished", "set back"])
def test_a_remote_that_has_lost_commits_deletes_nothing_here(laptop, how):
    ref = laptop.git("for-each-ref", "--format=%(refname)", repo=laptop.remote)
    laptop.verb("log", entry="kept")
    sync(laptop)
    laptop.git("update-ref", *(("-d", ref) if how == "vanished" else (ref, f"{ref}~")), repo=laptop.remote)
    assert ("has gone" in laptop.run("sync", "--all", check=False).stderr) == (how == "vanished")
    laptop.run("sync", "orders", "--yes")
    assert "kept" in laptop.notes().read_text() and "kept" in laptop.git(
        "show", f"{ref}:workface.md", repo=laptop.remote
    )


def test_the_users_rewrites_apply_and_their_hooks_signing_and_filters_do_not(laptop):
    (hooks := laptop.folder / "hooks").mkdir()
    for name in ("pre-push", "reference-transaction", "filter"):
        (hooks / name).write_text('#!/bin/sh\ncase "$GIT_DIR" in *sync.git) exit 1;; esac\n')
        (hooks / name).chmod(0o755)
    (laptop.home / "attributes").write_text("* filter=bad\n")
    settings = {"core.hooksPath": hooks, "commit.gpgSign": "true", "push.gpgSign": "true", "user.useConfigOnly": "true"}
    settings |= {
        "core.attributesFile": laptop.home / "attributes",
        "filter.bad.clean": "false",
        "filter.bad.required": "true",
    }
    for key, value in (settings | {f"url.{laptop.remote}.insteadOf": "short:"}).items():
        laptop.git("config", "--global", key, value)
    laptop.verb("log", entry="through the rewrite")
    laptop.run("sync", "orders", "--remote", "short:")
    assert "through the rewrite" in everything_in(laptop, laptop.remote)


def test_over_http_a_password_is_not_remembered_nor_waited_for_and_a_helper_works(laptop):
    with serving(laptop, laptop.folder, "dana:pa55word") as address:
        laptop.verb("log", entry="over http")
        done = laptop.run("sync", "orders", "--remote", f"http://dana:pa55word@{address}/remote.git")
        assert "pa55word" not in done.stdout + done.stderr and laptop.traces("pa55word", laptop.root) == []
        assert "terminal prompts disabled" in laptop.refused("sync", "orders")
        laptop.git("config", "--global", "credential.helper", "!f() { echo username=dana; echo password=pa55word; }; f")
        laptop.verb("log", entry="by the helper")
        sync(laptop)
    assert "by the helper" in everything_in(laptop, laptop.remote)
    assert "Failed to connect" in laptop.refused("sync", "orders")


def test_a_refused_push_passes_gits_words_on_and_the_next_sync_finishes(laptop):
    (hook := laptop.remote / "hooks/pre-receive").write_text("#!/bin/sh\necho closed on Fridays; exit 1\n")
    hook.chmod(0o755)
    laptop.verb("log", entry="waiting")
    assert "closed on Fridays" in laptop.refused("sync", "orders") and laptop.json("list")[0]["unsent"]
    hook.unlink()
    assert "Sent orders" in sync(laptop)


def test_a_race_with_another_machine_and_a_write_in_the_middle_lose_nothing(laptop, desk):
    desk.verb("log", entry="the rival")
    laptop.verb("log", entry="ours")
    rival = f"env -i HOME={desk.home} PATH={desk.env['PATH']} workface sync orders; workface log meanwhile -t orders"
    once = f'case "$*" in *" push "*) mkdir {laptop.folder}/once 2>&- && {{ {rival}; }} >&2;; esac'
    laptop.stand_in("git", f'{once}; exec {subprocess.getoutput("command -v git")} "$@"')
    sync(laptop, desk)
    assert all(desk.notes().read_text().count(f"— {word}") == 1 for word in ("the rival", "ours", "meanwhile"))


@pytest.mark.parametrize(
    "step", [0, 3, *(pytest.param(it, marks=pytest.mark.matrix) for it in (1, 2, 4, 5, 6, 7, 8, 9)), "push"]
)
def test_a_kill_at_any_step_loses_nothing_and_the_next_sync_finishes(laptop, desk, step):
    for lab, word in ((desk, "desk"), (laptop, "laptop")):
        lab.verb("log", entry=f"{word} archived")
        lab.verb("archive", summary=word, keep=0)
        lab.verb("log", entry=f"{word} logged")
    sync(desk)
    after_push = (
        "import os\nfrom workfaced.sync.repository import Repository\n"
        "push = Repository.push\nRepository.push = lambda *arguments: (push(*arguments), os._exit(9))"
    )
    program = f"{after_push if step == 'push' else dying_at(step)}\nfrom workfaced.cli import main\nmain()"
    subprocess.run([BIN / "python", "-c", program, "sync", "orders"], env=laptop.env, capture_output=True)
    sync(laptop, desk)
    assert laptop.notes().read_text() == desk.notes().read_text()
    everything = "".join(path.read_text() for path in (desk.notes(), *desk.root.glob("orders/log/2*.md")))
    counts = [everything.count(f"{who} {what}") for who in ("desk", "laptop") for what in ("archived", "logged")]
    assert counts == [1, 1, 1, 1], everything
