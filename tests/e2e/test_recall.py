"""A detail that only a command printed is found again, in every host."""

import re

from support.other_hosts import Codex
from support.routes import SIX_ROUTES, after_compaction, attached, on, run_in_shell


@on(*SIX_ROUTES)
def test_an_error_from_three_compactions_ago_is_found_with_its_call(driver):
    (driver.lab.project / "build.log").write_text("ok\n" * 40_000 + "E4471 signature mismatch\n" + "ok\n" * 40_000)
    (driver.lab.project / "short.log").write_text("E9902 signature mismatch\n")
    session = attached(driver)
    for name in ("build.log", "short.log"):
        run_in_shell(driver, session, f"cat {name}")
    for _ in range(3):
        session.send("more")
        after_compaction(driver, session)

    for _ in range(2):
        driver.agent_calls(session, {"action": "search", "query": "E9902"})
    found = re.findall(r"tool result · ref ([\w-]+): .{0,200}?E9902 signature", driver.sent)
    assert len(found) == 2 and len(set(found)) == 1
    driver.agent_calls(session, {"action": "recall", "ref": found[0]})
    assert re.search(r"tool call\.(\n|\\n)<message-\w+>(\n|\\n)cat short.log", driver.sent)
    # Codex keeps only the two ends of a long output. The others save it in a file.
    in_long_output = driver.lab.run("search", "E4471", "--tranche", "orders").stdout
    assert ("E4471 signature" in in_long_output) == (not isinstance(driver, Codex))


@on(*SIX_ROUTES)
def test_a_session_that_never_started_searches_its_own_conversation(driver):
    session = driver.session()
    for prompt in ("the port is 9443, for the quokka", "more"):
        session.send(prompt)
    driver.agent_calls(session, {"action": "search", "query": "quokka"})
    assert re.search(r"owner · ref \w+: the port is 9443", driver.sent)
