"""The next session knows the last one, on the real hosts and with nothing typed."""

import re

from support.reading import copies
from support.routes import SIX_ROUTES, on
from support.terminals import answered


def _last_quoted_messages(driver):
    return re.search(r"The owner's earlier messages.*?</messages-", driver.sent, re.DOTALL)[0]


@on(*SIX_ROUTES)
def test_a_new_session_searches_and_resumes_the_last(driver):
    driver.lab.commit()
    first = driver.session()
    first.send("We round half to even, and never touch HISTORY.rst")
    first.end()
    today = driver.session()
    today.send("hello")
    assert "HISTORY" not in driver.sent and "earlier session" not in driver.sent
    assert "half to even" in driver.agent_calls(today, {"action": "search", "query": "HISTORY.rst"})
    assert "had no notes, and stopped" in driver.agent_calls(today, {"action": "resume"})
    for prompt in ("one more thing", "and another"):
        today.send(prompt)
    driver.compact(today)
    today.send("next step")
    quoted = _last_quoted_messages(driver)
    assert "never touch HISTORY.rst" in quoted
    driver.resume(today).send("go on")
    assert _last_quoted_messages(driver) == quoted


@on("claude-mod", "claude-hooks", "codex", "opencode", "pi")
def test_in_a_terminal_the_branchs_tranche_attaches_by_itself(driver, terminals):
    driver.lab.commit()
    driver.lab.git("checkout", "-qb", "cents")
    driver.lab.run("start")
    answered(driver, terminals(), "begin")
    assert len(copies(driver.sent)) == 1
