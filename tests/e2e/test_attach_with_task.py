"""Attaching and giving a task in one step, as a script does."""

import subprocess
import threading

from support.lab import wait_for
from support.notes import FACT
from support.other_hosts import Codex, OpenCode, OpenCode2, Pi
from support.routes import SIX_ROUTES, on

COMMANDS = {
    Codex: ["codex", "exec", "--skip-git-repo-check"],
    OpenCode: ["opencode", "run"],
    OpenCode2: ["opencode", "run", "--standalone"],
    Pi: ["pi", "-p"],
}


def run_once(driver, prompt, command=None, **env):
    command = [*(command or COMMANDS.get(type(driver), ["claude", "-p"])), prompt]
    lab = driver.lab
    options = {"cwd": lab.project, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
    done = subprocess.run([*lab.wrapper, *command], env=lab.env | env, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def request_with(driver, text):
    return wait_for(lambda: next((it.text for it in driver.api.of("main") if text in it.text), None))


@on(*SIX_ROUTES)
def test_the_variable_attaches_a_single_run_and_a_wrong_name_is_reported(driver):
    for config in driver.lab.home.glob(".codex/config.toml"):  # as it is by default
        config.write_text(config.read_text().replace("daemon_auto_start = false, ", ""))
    run_once(driver, "fix the tests", WORKFACE_TRANCHE="orders")
    assert request_with(driver, "fix the tests").count(FACT) == 1
    printed = run_once(driver, "fix the build", WORKFACE_TRANCHE="order")
    sent = request_with(driver, "fix the build")
    assert "no such tranche. Did you mean 'orders'?" in sent and FACT not in sent
    # The others print no line of a hook's or a plugin's in such a run, so there the agent is the one to say it.
    assert "no such tranche" in printed or type(driver) not in (OpenCode, Pi)


@on("codex", "opencode", "opencode2")
def test_a_shared_server_never_attaches_by_the_variable_of_whoever_started_it(driver):
    driver.lab.env["WORKFACE_TRANCHE"] = "orders"
    driver.session().send("another terminal's work")
    assert FACT not in driver.sent


@on("claude-mod", "claude-hooks", "codex", "pi")
def test_attach_with_a_task_in_a_single_run(driver):
    prefix = "workface" if isinstance(driver, Codex) else "/workface"
    run_once(driver, f"{prefix} attach orders and fix the tests")
    sent = request_with(driver, "fix the tests")
    assert sent.count(FACT) == 1 and "no task yet" not in sent
    run_once(driver, f"{prefix} attach ordrs, then fix the build")
    assert "Nothing was attached" in request_with(driver, "fix the build")


@on("claude-mod", "oldest-mod", "guarded")
def test_a_single_run_never_exits_before_the_mod_has_sent_its_task(driver):
    for number in range(8):  # it is a race, so once would show little
        run_once(driver, f"/workface attach orders and do step {number}")
        assert FACT in request_with(driver, f"do step {number}")


@on("claude-mod")
def test_in_the_terminal_the_task_is_sent_once(driver):
    terminal = driver.terminal()
    terminal.send("/workface attach orders and fix the tests")
    assert request_with(driver, "fix the tests").count(FACT) == 1
    terminal.send("and the build")
    request_with(driver, "and the build")
    assert len(driver.api.of("main")) == 2


@on("claude-mod")
def test_a_task_that_is_typed_in_mid_turn_follows_that_turn(driver):
    may_answer = threading.Event()
    driver.api.always["main"] = lambda _: may_answer.wait(30) and None
    terminal = driver.terminal()
    terminal.send("slow work")
    terminal.wait("esc to interrupt")
    terminal.send("/workface attach orders and fix the tests")
    terminal.wait("Attached to orders")
    may_answer.set()
    assert "slow work" in request_with(driver, "fix the tests") and len(driver.api.of("main")) == 2


@on("opencode", "opencode2")
def test_attach_with_a_task_in_opencode(driver):
    driver.session().command("attach orders and fix the tests")
    assert request_with(driver, "fix the tests").count(FACT) == 1
    driver.session().command("attach ordrs, then fix the build")
    assert "Nothing was attached" in request_with(driver, "fix the build")


@on("claude-hooks", "codex", "opencode")
def test_where_attach_costs_a_turn_the_agent_is_asked_to_wait(driver):
    driver.attach(driver.session(), "orders")
    assert "Say in a few lines where the work stands, and then wait." in driver.sent


@on("codex")
def test_in_codex_only_a_valid_command_is_kept_from_the_model(driver):
    session = driver.session()
    driver.attach(session, "orders")
    for words in ("status is wrong, why?", "start working on it", "help me with this", "omit the tests", "is slow"):
        session.command(words)
        assert f"workface {words}" in driver.sent
    before = driver.lab.notes().read_text()
    told = session.command("log rotation is broken")
    assert "did not go to the agent. `workface undo` takes the entry back" in told and "rotation" not in driver.sent
    session.command("undo")
    assert driver.lab.notes().read_text() == before
