"""Each host as people really run it: in its terminal UI, with its shared server, and beside their own extensions."""

import json
import re
import shutil
import time

import pytest

from support.api import SUMMARY, Reply
from support.lab import BIN, wait_for
from support.notes import FACT, ORDERS
from support.other_hosts import OpenCode2
from support.reading import copies
from support.routes import after_compaction, attached, on
from support.terminals import answered

NOTES = ORDERS.rstrip()


def attach_in(driver, terminal, tranche="orders"):
    if driver.name == "codex":
        answered(driver, terminal, f"workface attach {tranche}")
    else:
        terminal.send(f"/workface attach {tranche}")

        def is_attached():
            # OpenCode 2 drops an Enter that comes before it has its commands. One on an empty prompt does nothing.
            time.sleep(1)
            terminal.keys("\r")
            return f"Attached to {tranche}" in terminal.text()

        terminal.wait(is_attached)


@on("codex", "opencode", "opencode2", "pi")
def test_in_the_terminal_the_notes_follow_a_compaction_and_the_next_session_hears_of_this_one(driver, terminals):
    attach_in(driver, first := terminals())
    for prompt in ("count the rows", "now drop the column"):
        answered(driver, first, prompt)
    requests = len(driver.api.of("main"))
    first.send("/compact")
    wait_for(lambda: driver.api.of("summary"), explain=first.text)
    first.wait(lambda: re.search(f"(?i){SUMMARY}|compacted", first.text()))
    sent = answered(driver, first, "and then the index")
    assert copies(sent) == [NOTES] and SUMMARY in sent and len(driver.api.of("main")) == requests + 1

    first.send("/quit" if driver.name != "opencode" else "/exit")
    first.process.wait(30)
    attach_in(driver, second := terminals())
    assert "[owner] and then the index" in answered(driver, second, "where were we")


@on("codex")
def test_a_clear_never_takes_another_terminals_notes(driver, terminals):
    driver.lab.configure("follow_clear = true")
    driver.lab.write("- the other work\n", "other", session=None)
    attach_in(driver, first := terminals())
    attach_in(driver, terminals(), "other")
    first.send("/clear")
    first.wait(lambda: "reply-" not in first.text())
    assert "the other work" not in answered(driver, first, "hello again")


@on("opencode")
def test_the_notes_survive_an_upgrade_from_opencode_1_to_2_with_no_install(driver):
    (session := attached(driver)).end()
    newer = OpenCode2(driver.lab)
    try:
        resumed = newer.session(session.id)
        wait_for(lambda: session.id in str(resumed.call("/session", "GET")))  # it migrates in the background
        resumed.send("after the upgrade")
        assert copies(newer.sent) == [NOTES]
        assert copies(after_compaction(newer, resumed)) == [NOTES] and driver.lab.unwell() == {}
    finally:
        newer.close()


@on("opencode")
def test_two_installations_that_opencode_loads_together_give_one_copy(driver):
    driver.lab.env["OPENCODE_CONFIG_DIR"] = str(driver.lab.home / "second")
    driver.install()
    attached(driver)
    assert copies(driver.sent) == [NOTES]


@on("opencode", "opencode2", "pi")
def test_doctor_fails_if_the_host_does_not_load_the_adapter(driver):
    driver.lab.env["PATH"] = f"{driver.lab.stand_ins}:{driver.lab.env['PATH']}"
    driver.lab.stand_in(driver.name, "echo 9.0.0")
    assert "did not load" in driver.lab.unwell()[driver.name]


@on("opencode", "opencode2", "pi")
def test_of_a_command_only_the_typed_words_are_quoted(driver):
    template = "THE-TEMPLATE for $ARGUMENTS, and its end"
    driver.put(".config/opencode/commands/fix.md", f"---\ndescription: d\n---\n{template} !`echo THE-OUTPUT`\n")
    driver.put(".pi/agent/prompts/fix.md", template)
    sender = "pi.registerCommand('nag', { handler: async () => pi.sendUserMessage('THE-EXTENSION speaks') })"
    driver.put(".pi/agent/extensions/nag.js", f"export default pi => {sender}")
    session = attached(driver)
    if driver.name == "pi":
        session.send("/fix the flaky quokka")
        session.send("/nag")
    else:
        session.command("the flaky quokka", "fix")
    assert "THE-TEMPLATE" in driver.sent
    session.send("plain words")
    session.end()
    attached(driver)
    assert "[owner] begin\n[owner] the flaky quokka\n[owner] plain words" in driver.sent and "THE-" not in driver.sent
    assert driver.lab.traces("quokka") == []


_THEIRS = """export default pi => pi.on('session_before_compact', ({ preparation }) => {
  const { firstKeptEntryId, tokensBefore } = preparation
  return { compaction: { summary: 'THEIR-SUMMARY', firstKeptEntryId, tokensBefore } }
})"""


@on("pi")
@pytest.mark.parametrize("where", [".pi/agent/extensions/a.js", ".pi/agent/extensions/z/index.js", "flagged.js"])
def test_the_owners_own_compaction_extension_wins(driver, where):
    driver.put(where, _THEIRS)
    flags = ["-e", str(driver.lab.home / where)] if where == "flagged.js" else []
    unattached, session = driver.session(None, *flags), driver.session(None, *flags)
    driver.attach(session, "orders")
    for it in (unattached, session):
        for prompt in ("one", "two"):
            it.send(prompt)
        assert "THEIR-SUMMARY" in after_compaction(driver, it)
    assert copies(driver.sent) == [NOTES] and not driver.api.of("summary")


@on("pi")
def test_an_overloaded_provider_is_tried_again_and_is_not_blamed_on_us(driver):
    session = attached(driver)
    session.send("more")
    driver.api.script(Reply(error=529), kind="summary")
    told = session.compact()
    session.send("go on")
    assert "not answering" not in told and copies(driver.sent) == [NOTES]
    assert "automated instructions" in driver.api.of("summary")[1].text


@on("pi")
def test_a_fork_from_the_command_line_is_attached(driver):
    (parent := attached(driver)).end()
    (fork := driver.session(None, "--fork", parent.id)).send("go on")
    assert fork.id != parent.id and copies(driver.sent) == [NOTES]


@on("pi", "codex", "opencode", "opencode2", "claude-mod")
def test_a_session_without_our_tool_is_taught_the_shell(driver):
    lab = driver.lab
    flags = {"pi": (None, "--tools", "bash")}.get(getattr(driver, "name", ""), ())
    for config in lab.home.glob(".codex/config.toml"):
        config.write_text(
            config.read_text().replace("[mcp_servers.workface]", "[mcp_servers.workface]\nenabled = false")
        )
    for config in lab.home.glob(".config/opencode/opencode.json"):
        config.write_text(json.dumps(json.loads(config.read_text()) | {"permission": {"workface": "deny"}}))
    lab.host_settings(permissions={"deny": ["mcp__workface__workface"]})
    lab.env["PATH"] = lab.env["PATH"].replace(f"{BIN}:", "")
    driver.attach(session := driver.session(*flags), "orders")
    session.send("begin")
    sent = after_compaction(driver, session)
    assert "from the shell: `workface set" in sent and f"run it as {BIN}/workface" in sent


@on("codex", "pi", "claude-hooks")
def test_the_flush_reminder_follows_a_threshold_that_is_set_elsewhere(driver):
    lab = driver.lab
    (lab.project / ".codex").mkdir()
    (lab.project / ".codex/config.toml").write_text("model_auto_compact_token_limit = 100000")
    for path in lab.home.glob(".pi/agent/settings.json"):
        overrides = {"compaction": {"modelOverrides": {"scripted/m": {"reserveTokens": 100_000}}}}
        path.write_text(json.dumps(json.loads(path.read_text()) | overrides))
    flags = () if hasattr(driver, "name") else ("--settings", '{"autoCompactWindow": 133000}')
    driver.attach(session := driver.session(*flags), "orders")
    driver.api.script(*[Reply("ok", tokens=85_000)] * 3)
    for prompt in ("one", "two", "three"):
        session.send(prompt)
    assert driver.sent.count("will soon be compacted") == 1


@on("codex")
def test_after_new_context_the_owners_words_are_quoted(driver):
    config = driver.lab.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("features = { ", "features = { token_budget = { enabled = true }, "))
    session = attached(driver)
    session.send("never touch vendor/")
    driver.api.script(Reply(tool=(".new_context", {})))
    session.send("work")
    assert FACT in driver.sent and "[owner] never touch vendor/" in driver.sent


@on("codex")
def test_the_tool_outlives_the_sessions_folder(driver):
    session = attached(driver)
    shutil.rmtree(driver.lab.project)
    driver.lab.project.mkdir()
    driver.agent_calls(session, {"action": "log", "entry": "the worktree is merged"})
    assert "the worktree is merged" in driver.lab.notes().read_text()


@on("pi")
def test_an_agent_that_another_started_logs_to_its_own_tranche(driver):
    lab = driver.lab
    outer = lab.write("- the outer work\n", "outer", session="outer-session")
    lab.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "outer-session"}
    session = attached(driver)
    driver.api.script(Reply(tool=driver.shell("workface log 'from the inner agent'")))
    session.send("work")
    assert "from the inner agent" in lab.notes().read_text() and "inner" not in outer.read_text()
    assert "cannot tell whose session" in lab.refused("log", "both at once", env={"PI_SESSION_ID": session.id})
