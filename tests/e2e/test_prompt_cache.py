"""Between two compactions each request begins with the last one, unless the host alone would have changed it."""

from contextlib import closing

import pytest

from support import prefixes
from support.api import BRIEF, Reply
from support.lab import Lab
from support.notes import HINT_LINE, ORDERS
from support.routes import SIX_ROUTES, on, run_in_shell, without_us

EXTENDED = ("opencode", "opencode2", "pi")


class Day:
    """Works through a day, and notes each step at which a request broke one of the providers' rules."""

    def __init__(self, driver, has_tranche):
        self.faults = set()
        self._driver, self._has_tranche = driver, has_tranche
        self._last, self._seen = None, 0
        # A host that keeps the last turns across a compaction has made their thinking invalid by itself.
        self._invalid_after_summary = 0

    def run(self):
        driver, lab = self._driver, self._driver.lab
        (lab.project / "a.py").write_text("x\n")
        session = driver.session()
        self._step("the first prompt", session.send, "Move the totals in a.py to cents")
        if self._has_tranche:
            driver.attach(session, "orders")
        self._step("an attach", session.send, "begin")
        driver.api.script(Reply(tool=driver.shell("cat a.py"), more_tools=[driver.shell("echo 2")]))
        self._step("parallel calls", session.send, "work")
        self._as_owner("note", "keep the column")
        self._step("an update", session.send, "more")
        self._as_owner("omit", HINT_LINE)
        driver.api.script(Reply(tool=driver.shell("echo 3"), tokens=int(0.85 * driver.threshold)))
        self._step("an omission and a reminder", session.send, "and more")

        before = self._last
        self._as_owner("log", "told twice")
        self._step("a prompt", session.send, "a mistake")
        driver.go_back(session, "a mistake")
        self._last = before
        self._step("a rewind", session.send, "put right")
        session = self._resume("a resume", session)

        driver.compact_in_mid_turn(session)
        self._last, self._seen = driver.api.last().body, len(driver.api.of("main"))
        self._invalid_after_summary = prefixes.invalid_thinking(self._last)
        self._step("a turn after a compaction", run_in_shell, driver, session, "sha1sum a.py")
        (lab.project / "a.py").unlink()
        self._as_owner("restore", HINT_LINE)
        session = self._resume("a resume after a compaction", session)
        (lab.project / "AGENTS.md").write_text("Use tabs.\n")
        self._resume("a change of AGENTS.md", session)
        return self.faults

    def _resume(self, name, session):
        self._as_owner("log", name)
        session = self._driver.resume(session)
        self._step(name, session.send, f"after {name}")
        return session

    def _as_owner(self, *words):
        if self._has_tranche:
            self._driver.lab.in_terminal(*words, "--tranche", "orders")

    def _step(self, name, act, *arguments):
        act(*arguments)
        requests = [request.body for request in self._driver.api.of("main")]
        assert len(requests) > self._seen, name
        for body in requests[self._seen :]:
            if self._last and not prefixes.begins_with(body, self._last):
                self.faults.add((name, "the prefix has changed"))
            if prefixes.invalid_thinking(body) > self._invalid_after_summary or prefixes.unanswered_calls(body):
                self.faults.add((name, "the reasoning is invalid"))
            self._last = body
        self._seen = len(requests)


def speaking(driver, provider):
    driver.api.thinks = True
    if provider != "its own" and hasattr(driver, "use_provider"):
        driver.use_provider(provider)
    return driver


def check_a_day(driver, route, provider, has_tranche, folder):
    faults = Day(speaking(driver, provider), has_tranche).run()
    if faults:  # only then does it matter what the host does alone
        with closing(Lab(folder / "control")) as lab, closing(without_us(route, lab)) as control:
            assert faults <= Day(speaking(control, provider), has_tranche=False).run()


@on(*SIX_ROUTES)
@pytest.mark.parametrize("has_tranche", [True, pytest.param(False, marks=pytest.mark.matrix)])
def test_a_day_only_appends(driver, has_tranche, tmp_path, request):
    check_a_day(driver, request.node.callspec.params["driver"], "anthropic", has_tranche, tmp_path)


@on(*EXTENDED)
@pytest.mark.matrix
@pytest.mark.parametrize("provider", ["its own", "google"], ids=["openai", "gemini"])
def test_a_day_only_appends_in_the_other_providers_formats(driver, provider, tmp_path, request):
    check_a_day(driver, request.node.callspec.params["driver"], provider, True, tmp_path)


@on("opencode2", "pi")
def test_the_brief_and_opencodes_summary_begin_with_the_last_request(driver):
    speaking(driver, "anthropic")
    driver.attach(session := driver.session(), "orders")
    for prompt in ("a long paste " * 2000, "more"):
        session.send(prompt)
    last = driver.api.last().body
    driver.compact(session)
    for kind in ("fork", "summary") if driver.name == "opencode" else ("fork",):
        (request,) = driver.api.of(kind)
        assert prefixes.begins_with(request.body, last) and not prefixes.invalid_thinking(request.body)
        assert "showed the owner" not in request.text
    assert "Do not repeat them" in driver.api.of("summary")[0].text


@on("opencode2", "pi")
def test_after_an_overflow_the_summarizer_still_has_our_instructions(driver):
    speaking(driver, "anthropic")
    driver.attach(session := driver.session(), "orders")
    for number in range(6):
        driver.api.script(Reply("ok", tokens=20_000 * (number + 1)))
        session.send(f"paste {number} " * 10_000)
    driver.api.script(Reply(error=400, error_text="prompt is too long: 210000 tokens > 200000 maximum"))
    session.send("once more")
    assert any("Do not repeat them" in str(it.body) for it in driver.api.of("summary")) and BRIEF in driver.sent


@on("pi")
def test_only_a_redaction_rewrites_what_was_sent(driver):
    driver.attach(session := driver.session(), "orders")
    session.send("begin")
    driver.lab.run("redact", "--tranche", "orders", input="marmalade")
    session.send("more")
    assert "marmalade" in ORDERS and "marmalade" not in driver.sent and "[redacted]" in driver.sent
