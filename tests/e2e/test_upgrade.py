"""The two promises, against each release as installed from git."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.api import BRIEF
from support.copies import RELEASES, UV, Copy, from_git, source_in, wheel
from support.lab import BIN, REPO, SESSION, Lab, is_alive, payload, wait_for
from support.notes import FACT, HINT_LINE, ORDERS
from support.reading import copies
from workface_client import __version__
from workfaced.notes.mark import OWNER_MARK
from workfaced.store import schema

ON_ORDERS = ("--session", SESSION)
VIEWS = (
    ["show"],
    ["status"],
    ["list"],
    ["check"],
    ["history"],
    ["history", 2],
    ["receipts"],
    ["receipts", 1],
    ["search", "dry"],
)


@pytest.fixture(params=RELEASES)
def release(request, lab):
    copy = Copy(lab, "venv", from_git(request.param))
    copy.version, copy.schema = RELEASES[request.param]
    lab.workface = [copy.folder / "bin/workface"]
    lab.env["PATH"] = lab.env["PATH"].replace(str(BIN), str(copy.folder / "bin"))
    lab.write(ORDERS)
    return copy


def use(lab):
    lab.run("daemon", "start")
    lab.run("resume", *ON_ORDERS)
    for args in (["omit", HINT_LINE], ["note", "keep the column"], ["ask", 5], ["log", "by the release"]):
        lab.in_terminal(*args, *ON_ORDERS)
    lab.run("archive", "the first days", "--keep", 2, *ON_ORDERS)


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return schema.version_of(database), {
            name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names
        }


def is_within(old, new):
    """Fields may be added, and time passes."""
    if isinstance(old, dict):
        return all(key.endswith("age_seconds") or is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_all_that_the_release_stored_opens_whole_while_its_daemon_still_runs(lab, release):
    use(lab)
    before = [lab.json(*args, *ON_ORDERS * (args != ["list"])) for args in VIEWS]
    stored = tables(lab.local / "state.db")
    release.install(wheel(source_in(lab)))
    for args, old in zip(VIEWS, before, strict=True):
        assert is_within(old, new := lab.json(*args, *ON_ORDERS)), f"{args}\n{old}\n{new}"
    assert (
        tables(lab.local / f"state.db.schema-{release.schema}") == stored
        and tables(lab.local / "state.db")[0] == schema.VERSION
    )
    lab.run("set", "Policies", *ON_ORDERS, input="- it had seen this section")
    assert FACT in lab.hook(payload("UserPromptSubmit"))
    for_agent, for_owner = lab.compact()
    assert f"keep the column{OWNER_MARK}" in for_agent and "marmalade" not in for_agent and not for_owner


def test_a_stored_session_is_told_nothing_twice_and_may_still_set_what_it_has_seen(lab, release):
    lab.run("daemon", "start")
    lab.is_served_by_another_copy = True
    lab.write(ORDERS + "".join(f"- 2026-10-04 10:{n:02} — entry {n}\n" for n in range(40)))
    lab.verb("note", text="keep the column")
    lab.verb("resume", actor="agent")
    assert "archive" in lab.mod("turn", tokens=90_000, threshold=100_000)["context"]
    release.install(wheel(source_in(lab)))
    lab.run("daemon", "start")
    assert lab.mod("turn", tokens=90_000, threshold=100_000)["context"] == ""
    lab.verb("set", actor="agent", section="Live state", text="- it had seen this section")


def test_the_releases_choices_are_copied_to_every_folder_at_the_first_request(lab, release):
    use(lab)
    lab.write(ORDERS, "other", session=None)
    (lab.root / "alias").symlink_to("other")
    lab.in_terminal("omit", HINT_LINE, "--tranche", "alias")
    lab.forbid_daemon()
    release.install(wheel(source_in(lab)))
    lab.run("list")
    lab.wait_until_still()
    for path in lab.local.glob("state.db*"):
        path.unlink()
    for name in ("orders", "other"):
        assert FACT in (shown := lab.run("preview", "--tranche", name).stdout) and "marmalade" not in shown


@pytest.mark.parametrize("release", ["8bd6711"], indirect=True)
def test_what_the_release_redacted_stays_out_and_a_password_in_a_remote_goes(lab, release):
    lab.commit()
    lab.git("remote", "add", "origin", "https://me:pass/word9@example.com/a/b")
    lab.run("log", "Zq9-hunter2", *ON_ORDERS)
    lab.run("redact", "--tranche", "orders", input="Zq9-hunter2")
    assert lab.traces("word9", lab.root) == [".workface.repos.json"]
    lab.forbid_daemon()
    release.install(wheel(source_in(lab)))
    lab.run("list")
    lab.wait_until_still()
    for path in lab.local.glob("state.db*"):
        path.unlink()
    lab.write("- back: Zq9-hunter2\n")
    assert "back: [redacted]" in lab.handover() and lab.traces("word9", lab.root) == []


def test_a_release_still_reads_a_folder_that_this_version_has_used(lab, release):
    theirs, lab.workface = lab.workface, [BIN / "workface"]
    use(lab)
    lab.stop_daemons()
    lab.wait_until_still()
    shutil.rmtree(lab.local)
    lab.workface = theirs
    assert "keep the column" in lab.run("preview", *ON_ORDERS).stdout and len(lab.json("list")) == 1


@pytest.mark.parametrize("release", ["8bd6711"], indirect=True)
def test_a_release_that_shares_the_root_warns_before_it_delivers_a_line_that_we_omit(lab, release):
    use(lab)
    with closing(Lab(lab.folder / "container", forks=True)) as ours:
        ours.root.symlink_to(lab.root)
        ours.run("log", "nothing is omitted yet", *ON_ORDERS)
        assert "marmalade" not in (before := release.compact()) and "Upgrade" not in before
        ours.in_terminal("omit", 5, *ON_ORDERS)
        assert "from a newer workfaced" in release.compact()
        assert "marmalade" not in (sent := ours.handover()) and FACT not in sent


def test_a_migration_that_fails_halfway_changes_nothing_and_is_reported(lab, release):
    use(lab)
    lab.forbid_daemon()
    with closing(sqlite3.connect(lab.local / "state.db")) as database:
        database.execute("CREATE TABLE seals (in_the_way)")
    stored = tables(lab.local / "state.db")
    for_agent, for_owner = lab.compact()
    assert FACT in for_agent and "seals" in for_owner and tables(lab.local / "state.db") == stored


def test_the_releases_database_is_read_where_it_cannot_be_migrated(lab, release):
    use(lab)
    lab.stop_daemons()
    release.install(wheel(source_in(lab)))
    with lab.unwritable_state("read-only"):
        shown = lab.run("preview", *ON_ORDERS).stdout
    assert f"keep the column{OWNER_MARK}" in shown and "marmalade" not in shown


def test_an_older_daemon_of_another_copy_never_serves_a_migrated_database(lab, release):
    use(lab)
    old = lab.daemon()
    assert "marmalade" not in lab.handover()
    assert tables(lab.local / "state.db")[0] == schema.VERSION and not is_alive(old)


@pytest.mark.parametrize("route", ["mod", "hooks"])
def test_a_session_stays_open_across_the_upgrade_with_no_second_install(host, release, route):
    lab, host.has_tool = host.lab, route == "mod"
    lab.run("install", "--no-service", "--status-line", *["--hooks-only"] * (route == "hooks"))
    use(lab)
    session = host.attached("--allowedTools", "Bash")
    session.send("a long paste " * 1600)
    release.install(wheel(source_in(lab)))
    if release.version == "0.1.0":  # the changelog's steps
        lab.run("install", "--no-service", *["--hooks-only"] * (route == "hooks"))
        lab.run("daemon", "start")
    for each in (session, host.attached("--allowedTools", "Bash")):
        host.agent_calls(each, {"action": "log", "entry": f"upgraded, in {each.id}"})
        sent = host.after_compaction(each).text
        (notes,) = copies(sent)
        assert f"upgraded, in {each.id}" in notes and "marmalade" not in sent
        # The first release's mod does not say how long the conversation is, so it gets no brief until it is reloaded.
        assert (BRIEF in sent) == (route == "mod" and each is session and release.version != "0.1.0")
    wait_for(lambda: lab.log().count("is serving") == 2, explain=lab.log)
    assert lab.json("daemon", "status")["version"] == __version__
    line, body = lab.host_settings()["statusLine"]["command"], json.dumps(payload("interactive-statusline-402k"))
    assert subprocess.run(line, shell=True, env=lab.env, input=body.encode(), capture_output=True).stdout.startswith(
        b"orders"
    )
    assert lab.unwell() == {}
    lab.run("uninstall")
    assert "statusLine" not in lab.host_settings()


def test_a_second_copy_takes_nothing_over_until_it_is_installed(host, release):
    lab = host.lab
    use(lab)
    plugin = {path: path.read_bytes() for path in host.install().lab.local.glob("plugin/hooks/**/*.js*")}
    lab.workface = [BIN / "workface"]
    for _ in range(2):
        assert "marmalade" not in lab.handover() and "Logged" in lab.run("log", "from a checkout", *ON_ORDERS).stdout
        lab.run("daemon", "start")
        assert "not the copy" in lab.unwell()["copy"] and lab.json("daemon", "status")["version"] == release.version
        lab.stop_daemons()
    assert tables(lab.local / "state.db")[0] == release.schema and all(
        path.read_bytes() == data for path, data in plugin.items()
    )
    host.install()
    assert lab.unwell() == {} and tables(lab.local / "state.db")[0] == schema.VERSION


@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_delivery_survives_an_upgrade_of_python_and_of_the_package(host, installer):
    lab, wheels = host.lab, REPO / ".tools/wheels"
    lab.write(ORDERS)
    lab.workface = [lab.home / ".local/bin/workface"]
    offline = {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheels), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    command = (
        [UV, "tool", "install", "--force", "--no-index"]
        if installer == "uv"
        else [BIN / "pipx", "install", "--backend", "pip"]
    )
    package = wheel(source_in(lab))

    def install(python):
        if installer == "pipx":  # which is what `pipx reinstall` does
            subprocess.run([BIN / "pipx", "uninstall", "workfaced"], env=lab.env, capture_output=True)
        subprocess.run([*command, "--python", python, package], env=lab.env | offline, check=True)

    install(BIN / "python")
    lab.run("install", "--no-service", "--status-line")
    session = host.attached()
    install(REPO / ".tools/newest/bin/python")
    for each in (session, host.attached()):
        assert copies(host.after_compaction(each).text) == [ORDERS.rstrip()], lab.log() + each.told
    line, body = lab.host_settings()["statusLine"]["command"], json.dumps(payload("interactive-statusline-402k"))
    assert b"orders" in subprocess.run(line, shell=True, env=lab.env, input=body.encode(), capture_output=True).stdout
    assert lab.unwell() == {}
