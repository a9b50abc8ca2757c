"""Starting from a file, passing the notes on, and the habits that the command line forgives."""

import os
import re
import time

import pytest
import typer

from support.lab import wait_for
from support.notes import FACT, HINT_LINE, ORDERS, TOKEN
from workfaced.cli.app import app

PLAN = "# Plan\n\nGoal: move to cents\n\n## Live state\n- the backfill is half done\n"


@pytest.mark.parametrize("saved", [PLAN.encode(), b"\xef\xbb\xbf" + PLAN.replace("\n", "\r\n").encode()])
def test_start_adopts_a_file_with_its_age_and_leaves_it_alone(served, saved):
    served.commit(ahead=-400_000)
    (original := served.project / "HAND OFF.md").write_bytes(saved)
    os.utime(original, (time.time() - 3.5 * 86400,) * 2)
    served.commit(ahead=-60)
    served.run("start", "orders", "--from", "HAND OFF.md")
    assert served.notes().read_bytes() == saved == original.read_bytes()
    wait_for(lambda: "3d old · 1 commit since" in served.run("status").stdout)
    reply = served.mod("slash", arguments='start other --from "HAND OFF.md"', origin="composer")
    assert "the backfill is half done" in reply["context"] and "written 3d ago" in reply["context"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"x" * 2_000_000, "the limit is 1 MiB"),
        (PLAN.encode("utf-16"), "not UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not UTF-8"),
        (b"\n", "is empty"),
    ],
    ids=["missing", "large", "utf-16", "image", "empty"],
)
def test_a_file_or_a_template_that_cannot_be_used_starts_nothing(served, content, cause):
    path = served.home / "plan.md"
    if content:
        path.write_bytes(content)
    assert cause in served.refused("start", "orders", "--from", path)
    served.configure('template = "~/plan.md"')
    assert cause in (said := served.refused("start", "orders")) and "`template`" in said
    assert not served.notes().parent.exists()


def test_a_credential_in_the_file_is_named_and_the_tool_cannot_read_files(served):
    (served.project / "plan.md").write_text(f"{PLAN}- token {TOKEN}\n")
    assert "line 7" in served.refused("start", "a", "--from", "plan.md", env={"CLAUDECODE": "1"})
    assert "line 7" in served.run("start", "b", "--from", "plan.md").stderr
    result = served.mod("tool", arguments={"action": "start", "tranche": "c", "source": "plan.md"})
    assert "still empty" in result["answer"]["result"]


def test_the_template_takes_the_skeletons_place(served):
    served.configure('template = "ours.md"')
    (served.root / "ours.md").write_text("# {name}\n\n## Risks {and braces}\n")
    context = served.mod("slash", arguments="start orders", origin="composer")["context"]
    assert served.notes().read_text() == "# orders\n\n## Risks {and braces}\n" and "Fill them in now" in context


def test_export_has_only_what_a_colleague_should_read(served):
    served.write(
        ORDERS.replace("dry run first", f"use {TOKEN}")
        + "\n## Links\n- <specs, designs, measurements, the tracker's query>\n"
    )
    served.verb("omit", number=HINT_LINE)
    served.verb("note", text="keep the old column")
    served.verb("archive", summary="the start", keep=1)
    exported = served.run("export", "orders").stdout
    assert exported.startswith("# orders\n") and all(it in exported for it in (FACT, "keep the old", "on staging"))
    assert not re.search(f"marmalade|Fridays|{TOKEN}|Archive|workface|Links|\n\n\n", exported)
    served.run("start", "fresh")
    assert served.run("export", "fresh").stdout == "# fresh\n"


def test_words_need_no_quotes_and_a_dash_in_them_is_text(served):
    served.write(ORDERS, session=None)
    entries = [["the", "build", "passed"], ["- the tests hold"], ["ran", "du", "-h"], ["-truncated", "--force"]]
    for words in entries:
        served.run("log", *words, "-t", "orders")
    served.in_terminal("note", "-t", "orders", "keep", "the", "column")
    text = served.notes().read_text()
    assert all(
        it in text for it in ("the build passed", "the tests hold", "ran du -h", "-truncated --force", ": keep the")
    )
    for words in ("ran docker build -t shop . again", "ran git checkout -- file.py", "ran pytest --help twice"):
        served.run("log", "-t=orders", *words.split())
        assert words in served.notes().read_text()
    assert "Usage:" in served.run("log", "-t", "orders", "-h").stdout
    assert "Did you mean --tranche?" in served.refused("log", "oops", "--tranch", "orders")


def test_a_name_may_follow_the_verb_or_come_from_the_environment(served):
    served.write(ORDERS, session=None)
    assert FACT in served.run("show", "orders").stdout and "just now" in served.run("show", "orders").stdout
    assert served.run("status", "orders").stdout.startswith("orders · 14/120L · 0m old")
    assert served.json("check", "orders")["ok"] and "just now" in served.run("list").stdout
    assert served.json("status", env={"WORKFACE_TRANCHE": "orders"})["tranche"] == "orders"


def test_a_miss_says_what_there_is(served):
    for name in ("old-billing", "billing-v2", "orders"):
        served.write(ORDERS, name)
    assert "Did you mean 'billing-v2' or 'old-billing'? `workface start" in served.refused("show", "Bill")
    served.verb("note", text="keep the old column")
    assert re.search(r"\n +13  - owner .*keep the old column", served.refusal("withdraw", number=1))


def test_every_help_page_explains_each_flag_and_shows_no_type(lab):
    commands = typer.main.get_command(app).commands
    assert all(it.help for command in commands.values() for it in command.params)
    top = lab.run("-h").stdout
    assert re.findall(r"^  (\w+) ", top, re.MULTILINE)[:6] == ["start", "attach", "list", "panel", "search", "done"]
    pages = [lab.run(*words.split(), "-h").stdout for words in ("log", "start", "omit", "install", "daemon status")]
    assert not re.search(r"<(bool|str|int|list)|\{|x>=", "".join([top, *pages]))
    assert "-t, --tranche NAME" in pages[0] and "workface start orders --from HANDOFF.md" in pages[1]


def test_two_different_tranches_in_one_command_are_refused(served):
    for name in ("one", "two"):
        served.write(ORDERS, name)
    assert "Two tranches" in served.refused("delete", "one", "-t", "two", "--yes")
    assert "Two tranches" in served.mod("slash", arguments="done --tranche two one", origin="composer")["text"]
    assert len(served.json("list")) == 2


def test_export_keeps_what_was_written_beside_a_placeholder(served):
    served.run("start", "orders")
    served.notes().write_text(served.notes().read_text().replace("what is parked>", "what is parked> ship on Friday"))
    assert "- Next:  ship on Friday" in served.run("export", "orders").stdout


def test_what_would_do_nothing_or_break_the_notes_is_refused(served):
    served.write("## Recipes\n```sh\nmake backfill\n```\n")
    assert "code block" in served.refusal("omit", number=2) and "code block" in served.refusal("omit", number=4)
    served.verb("note", text="keep the old column")
    assert "withdraw N" in served.refusal("undo")
