"""What only the mod does: the tool and the handoff brief; and the backup hooks behind it."""

import threading

import pytest

from support.api import BRIEF, SUMMARY, Reply
from support.lab import wait_for
from support.notes import FACT, HINT_LINE, ORDERS, sized
from support.reading import copies

TOOL = "mcp__workface__workface"
ECHO = ("Bash", {"command": "echo hi"})
LONG_PROMPT = "a long paste " * 1600
COMPACTING_MOD = """export const register = on => {
  on('turn.complete', ($, e, next) => {
    if (e.answer === 'squeeze') $.clock.after(50, () => $.session.compact({}).then(() => $.ui.log('SQUEEZED')))
    return next(e)
  })
}"""


def tamper(host, old, new):
    """Changes the installed mod. The daemon is started first, since it mends the plugin as it starts."""
    host.lab.run("daemon", "start")
    (path,) = host.lab.local.glob("plugin/hooks/*/delivery.js")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_agent_starts_and_leaves_a_tranche_with_the_tool(mod):
    calls = [{"action": "start", "tranche": "fresh"}, {"action": "note", "text": "mine"}, {"action": "detach"}]
    mod.api.script(*(Reply(tool=(TOOL, call)) for call in calls))
    (session := mod.session()).send("work")
    assert len(copies(mod.sent)) == 1 and "# fresh — workface" in mod.sent
    assert "mine" not in mod.lab.notes("fresh").read_text()
    assert not (mod.lab.root / "sessions" / session.id).exists()


def test_the_tool_works_with_no_daemon(mod):
    mod.lab.forbid_daemon()
    session = mod.attached()
    mod.api.script(Reply(tool=(TOOL, {"action": "log", "entry": "no daemon"})))
    session.send("work")
    assert mod.lab.notes().read_text().count("no daemon") == 1


def test_a_subagents_call_of_the_tool_is_refused(mod):
    session = mod.attached()
    task = {"description": "log", "prompt": "log it", "subagent_type": "general-purpose", "run_in_background": False}
    mod.api.script(Reply(tool=("Agent", task)))
    mod.api.script(Reply(tool=(TOOL, {"action": "log", "entry": "from below"})), kind="subagent")
    session.send("delegate")
    wait_for(lambda: "Only the main session" in mod.api.last("subagent").latest)
    assert mod.lab.notes().read_text() == ORDERS


def test_the_hand_over_directly_follows_the_summary(mod):
    pieces = mod.after_compaction(mod.attached()).pieces
    summary = next(index for index, piece in enumerate(pieces) if SUMMARY in piece)
    assert FACT in pieces[summary + 1]


def test_with_the_mod_broken_the_net_delivers_one_copy_and_tells_the_owner_once(mod):
    mod.lab.write(notes := sized(120), session=None)
    tamper(mod, "export async function compact(", "export {{ broken")
    session = mod.session()
    assert "--hooks-only" in session.send("hello")
    mod.lab.run("attach", "orders", "--session", session.id)
    request = mod.after_compaction(session)
    assert copies(request.text) == [notes.rstrip()] and request.text.count("line 0001") == 1
    assert "--hooks-only" not in mod.session().send("hello")
    assert "only the backup hooks" in mod.lab.run("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return slot === mine ?", "throw new Error('after next')\n  return slot === mine ?"),
        ("mine.isPlanned = !plan.failure\n", "throw new Error('before next')\n"),
        ("if (e.agent_id) return next(e)", "throw new Error('in the wrapper')"),
    ],
    ids=["after-next", "before-next", "in-the-wrapper"],
)
def test_a_throw_in_the_mod_still_leaves_exactly_one_copy(mod, old, new):
    tamper(mod, old, new)
    assert copies(mod.after_compaction(mod.attached()).text) == [ORDERS.rstrip()]


def test_a_failed_compaction_does_not_silence_the_net_for_one_that_passes_the_mod_by(mod):
    tamper(mod, "if (e.agentId) return next(e)", "if (e.instructions === 'as if precomputed') return next(e)")
    session = mod.attached()
    mod.api.always["summary"] = lambda _: Reply(error=400)
    assert "compact_boundary" not in session.send("/compact")
    del mod.api.always["summary"]
    assert copies(mod.after_compaction(session, "/compact as if precomputed").text) == [ORDERS.rstrip()]


def test_killing_bridge_and_daemon_during_the_summary_leaves_exactly_one_copy(mod):
    session = mod.attached()
    session.send(LONG_PROMPT)
    mod.lab.daemon()
    assert mod.lab.bridges()
    mod.api.always["summary"] = lambda _: mod.lab.kill_bridges_and_daemons()
    request = mod.after_compaction(session)
    assert copies(request.text) == [ORDERS.rstrip()] and request.text.count(BRIEF) == 1


def test_a_copy_from_just_before_the_compaction_does_not_stay_beside_the_new_one(mod):
    (session := mod.session()).send("hello")
    session.send("/workface attach orders")
    mod.lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    request = mod.after_compaction(session)
    assert len(copies(request.text)) == 1 and "marmalade" not in request.text


def test_in_a_nearly_full_window_the_summarizer_gets_only_the_section_names(mod):
    session = mod.attached()
    mod.api.script(Reply(tool=ECHO, tokens=990_000))
    session.send("work")
    told = mod.api.last("summary").latest.partition("[workface: automated instructions")[2]
    assert "Policies" in told and FACT not in told and "Do not repeat" not in told
    assert copies(mod.api.last().text) == [ORDERS.rstrip()]


def test_the_users_own_hooks_still_run(mod):
    theirs = {"matcher": "compact", "hooks": [{"type": "command", "command": "echo THEIR-HOOK"}]}
    mod.lab.host_settings(hooks={"SessionStart": [theirs]})
    assert "THEIR-HOOK" in mod.after_compaction(mod.attached()).text


@pytest.mark.parametrize("is_attached", [True, False], ids=["attached", "unattached"])
@pytest.mark.parametrize("trigger", ["manual", "mid-turn"])
def test_the_brief_reaches_the_summarizer_and_then_the_agent_once(mod, is_attached, trigger):
    mod.lab.configure("own_words = 0")  # in a receipt, a placeholder stands for those
    session = mod.attached() if is_attached else mod.session()
    session.send(LONG_PROMPT)
    if trigger == "manual":
        request, told = mod.after_compaction(session, "/compact OWNERS-TEXT"), session.told
        assert BRIEF in mod.api.last("summary").latest.partition("OWNERS-TEXT")[2]
    else:
        mod.api.script(Reply(tool=ECHO, tokens=990_000))
        told, request = session.send("work"), mod.api.last()
    assert "Writing the handoff brief" in told and "Handoff brief kept, 5 words" in told
    assert len(mod.api.of("fork")) == 1 and (FACT in mod.api.last("fork").latest) == is_attached
    assert mod.api.last("summary").latest.count(BRIEF) == 1
    assert request.text.count(BRIEF) == 1 and len(copies(request.text)) == is_attached
    assert mod.lab.json("receipts", mod.lab.json("receipts")[0]["number"])["text"] in map(str.strip, request.pieces)
    assert BRIEF in session.send("/workface brief") and mod.lab.json("brief", "--session", session.id)["text"] == BRIEF


def test_a_compaction_started_by_another_plugin_gets_the_brief_and_the_notes(mod):
    other = mod.lab.mod_folder("other", COMPACTING_MOD)
    terminal = mod.terminal("--plugin-dir", str(other))
    terminal.send("/workface attach orders")
    terminal.wait("Attached to orders")
    mod.api.script(Reply(LONG_PROMPT, ECHO), Reply("squeeze"))
    terminal.send("work")
    terminal.wait("SQUEEZED")
    terminal.send("go on")
    terminal.wait(lambda: "go on" in mod.api.last().latest)
    assert copies(mod.api.last().text) == [ORDERS.rstrip()] and mod.api.last().text.count(BRIEF) == 1


def test_tool_results_count_towards_the_length_of_a_conversation(mod):
    session = mod.attached("--allowedTools", "Bash")
    assert "skipped: short conversation" in session.send("/compact")
    assert not mod.api.of("fork")
    mod.api.script(Reply(tool=("Bash", {"command": "seq 10000 13600"})))
    session.send("work")
    assert "Handoff brief kept" in session.send("/compact")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(error=400), "the API gave an error (400)"),
        (Reply(""), "the reply was empty"),
        (None, "it timed out after 10 s"),
    ],
    ids=["api-error", "empty", "timeout"],
)
def test_when_the_fork_fails_the_compaction_goes_on_and_the_notes_arrive(mod, reply, reason):
    mod.lab.configure("brief_timeout_seconds = 10")
    is_over = threading.Event()
    mod.api.always["fork"] = lambda _: reply or (is_over.wait(60) and Reply("too late"))
    (session := mod.attached()).send(LONG_PROMPT)
    request = mod.after_compaction(session)
    is_over.set()
    assert f"Handoff brief not kept: {reason}" in session.told
    assert copies(request.text) == [ORDERS.rstrip()] and "handoff brief" not in request.text
    assert mod.lab.json("receipts")[0]["brief_outcome"] == f"not kept: {reason}"


def test_straight_after_a_resume_there_is_nothing_to_fork(mod):
    (first := mod.attached()).send(LONG_PROMPT)
    first.end()
    request = mod.after_compaction(session := mod.session("--resume", first.id))
    assert "had not begun" in session.told
    assert copies(request.text) == [ORDERS.rstrip()]


def test_a_prompt_set_in_config_replaces_the_default_and_omissions_still_apply(mod):
    mod.lab.configure('brief_prompt = "from the file"')
    mod.lab.host_settings(pluginConfigs={"workface@workfaced": {"options": {"brief_prompt": "CUSTOM-BRIEF-PROMPT"}}})
    mod.lab.in_terminal("omit", HINT_LINE, "--tranche", "orders")
    mod.api.script(Reply("Next: deploy.\nThe staging password hint is marmalade."), kind="fork")
    (session := mod.attached()).send(LONG_PROMPT)
    request = mod.after_compaction(session)
    asked = mod.api.last("fork").latest
    assert "600 words" not in asked and "marmalade" in asked.partition("Leave them out")[2]
    assert "Next: deploy." in request.text and "marmalade" not in request.text
