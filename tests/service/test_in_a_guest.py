"""The login service under a real systemd. `make test-service` runs these in their order, on one guest."""

import json
import shlex

import pytest

from support.guest import TOOL, Guest

UNIT = "~/.config/systemd/user/workfaced.service"
IS_ACTIVE = "systemctl --user -q is-active workfaced"
HOOK = "~/.local/state/workfaced/codex/hook"
COMPACTION = shlex.quote(json.dumps({"session_id": "s1", "hook_event_name": "SessionStart", "source": "compact"}))
INSTALL_NEW = f"{TOOL}/bin/pip install -q --no-index --no-deps --force-reinstall /wheels/new/*.whl"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"))
    try:
        guest.root.log_in()
        guest.user.log_in()
        yield guest
    finally:
        guest.close()


@pytest.fixture
def user(guest):
    return guest.user


def main_pid(user):
    return user.run("systemctl --user show workfaced -p MainPID --value")


def assert_the_unit_serves(user):
    user.wait(f"{IS_ACTIVE} && workface daemon status | grep -q pid")
    assert "the backfill is done" in user.run(f"echo {COMPACTION} | {HOOK}")
    assert f"pid {main_pid(user)}," in user.run("workface daemon status")
    assert user.run("pgrep -f 'workfaced.daemon --root'") == main_pid(user)


def doctor(port, check, prefix=""):
    checks = json.loads(port.run(prefix.format("workface doctor --json") or "workface doctor --json", check=False))
    return next(it for it in checks["checks"] if it["name"] == check)


def test_the_last_release_is_upgraded_in_place(user):
    assert "systemd 257" in user.run("systemctl --version")
    assert "Started the login service" in user.run("workface install codex")
    user.run("workface start orders --session s1 && workface log 'the backfill is done' --session s1")
    before = user.run("workface --version")
    user.run(INSTALL_NEW)
    assert "the backfill is done" in user.run(f"echo {COMPACTION} | {HOOK}")
    version = user.run("workface --version")
    user.wait(f"workface daemon status | grep -q 'version {version}'")
    assert version != before
    assert_the_unit_serves(user)


def test_it_is_upgraded_in_place_again_with_no_request(user):
    pid = main_pid(user)
    user.run(f"{INSTALL_NEW} && sleep 10")
    assert_the_unit_serves(user)
    assert main_pid(user) == pid


def test_install_from_a_shell_with_its_own_config_folder(user):
    assert "Removed the login service" in user.run("XDG_CONFIG_HOME=~/own workface uninstall")
    user.run(f"test ! -e {UNIT} && ! {IS_ACTIVE}")
    assert "Started the login service" in user.run("XDG_CONFIG_HOME=~/own workface install codex")
    user.run(f"test -e {UNIT} && test ! -e ~/own/systemd")
    assert_the_unit_serves(user)
    assert doctor(user, "service")["ok"]


def test_another_home_and_another_root_leave_it_alone(user):
    pid = main_pid(user)
    for variable in ("HOME", "WORKFACE_HOME"):
        elsewhere = f"mkdir -p /tmp/{variable} && {variable}=/tmp/{variable} CODEX_HOME=/tmp/{variable}/codex workface"
        assert "No login service was set up" in user.run(f"{elsewhere} install codex")
        assert "login service" not in user.run(f"{elsewhere} uninstall")
    assert main_pid(user) == pid and user.run("systemctl --user is-enabled workfaced") == "enabled"


@pytest.mark.parametrize(
    "fault",
    [
        "systemctl --user kill -s KILL workfaced; sleep 1",
        "rm ~/.local/state/workfaced/daemon.sock; sleep 1",
        f"workface daemon stop; echo {COMPACTION} | env -u XDG_RUNTIME_DIR -u DBUS_SESSION_BUS_ADDRESS {HOOK}",
        "workface daemon stop; workface daemon start",
        f"systemctl --user kill -s STOP workfaced; echo {COMPACTION} | {HOOK}; sleep 15",
    ],
    ids=["kill", "socket", "hook", "start", "freeze"],
)
def test_it_comes_back_inside_its_unit(user, fault):
    user.run(fault)
    assert_the_unit_serves(user)


def test_logout_ends_it_and_login_starts_it(guest):
    guest.user.log_out()
    guest.root.wait("! pgrep -u tester")
    guest.user.log_in()
    assert_the_unit_serves(guest.user)


def test_a_crash_at_import_is_logged_and_install_gets_past_the_start_limit(user):
    module = user.run(f"echo {TOOL}/lib/*/site-packages/workfaced/daemon/control.py")
    user.run(f"cp {module} ~/kept && echo 'import nowhere' > {module}")
    user.run("systemctl --user restart workfaced", check=False)
    user.wait("systemctl --user -q is-failed workfaced && journalctl --user | grep -q 'repeated too quickly'", 120)
    user.run(f"cp ~/kept {module}")
    assert "No module named 'nowhere'" in user.run("cat ~/.local/state/workfaced/workfaced.log")
    assert "Started the login service" in user.run("workface install")
    assert_the_unit_serves(user)


def test_doctor_sees_the_inotify_limit(guest):
    limit = "/proc/sys/fs/inotify/max_user_watches"
    before = guest.root.run(f"cat {limit}; echo 1 > {limit}")
    guest.user.run("workface start late; sleep 1")
    assert "cannot watch" in doctor(guest.user, "daemon")["detail"]
    guest.root.run(f"echo {before} > {limit}")
    guest.user.run("workface daemon stop")
    assert doctor(guest.user, "daemon")["ok"]


def test_it_starts_after_a_reboot(guest):
    guest.reboot()
    guest.user.log_in()
    assert_the_unit_serves(guest.user)


def test_under_su_the_manager_is_said_to_be_out_of_reach(guest):
    as_tester = f"setpriv --reuid tester --regid tester --init-groups --reset-env {TOOL}/bin/{{}}"
    assert "cannot be reached" in doctor(guest.root, "service", as_tester)["detail"]
    assert "cannot be reached" in guest.root.run(as_tester.format("workface uninstall"))
    assert not guest.user.run("find ~/.config/systemd -name 'workfaced*'")
    guest.user.run("workface install codex")
    assert_the_unit_serves(guest.user)


def test_with_its_environment_deleted_the_daemon_leaves_and_the_hook_says_so(user):
    user.run(f"cp -a {TOOL} ~/spare && rm -r {TOOL}")
    user.wait("! pgrep -f workfaced.daemon")
    assert "no longer installed" in user.run(f"echo {COMPACTION} | {HOOK}")
    assert user.run("systemctl --user is-active workfaced", check=False) == "inactive"
    user.run(f"mv ~/spare {TOOL}; echo {COMPACTION} | {HOOK}")
    assert_the_unit_serves(user)


def test_uninstall_leaves_only_the_notes(user):
    assert "Removed the login service" in user.run("workface uninstall --purge")
    user.run(f"! {IS_ACTIVE} && ! pgrep -f workfaced.daemon && test ! -e ~/.local/state/workfaced")
    assert not user.run("find ~/.config/systemd -name 'workfaced*'")
    assert "the backfill is done" in user.run("cat ~/.claude/workface/orders/workface.md")
