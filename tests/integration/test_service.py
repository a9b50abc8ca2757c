"""The login service, against recording stand-ins for the managers."""

import plistlib
import shutil
import socket
import subprocess
import sys
from contextlib import chdir

import pytest

from support.lab import Lab, is_alive, wait_for
from support.notes import FACT, ORDERS
from workfaced.daemon import control


def with_manager(lab, name, answers=""):
    """Returns a function that gives the calls made since it was last asked."""
    calls, active = lab.folder / "calls", lab.folder / "active"
    script = f"""echo "$*" >> '{calls}'
case "$*" in {answers}
 *is-active*) test -e '{active}';; "print "*/workfaced) test ! -e '{active}' || echo 'state = running';;
 *restart*|bootstrap*) touch '{active}';; esac"""
    lab.stand_in(name, script)

    def take():
        made = [
            line
            for line in calls.read_text().splitlines()
            if not any(w in line for w in ("print", "show", "is-active"))
        ]
        calls.write_text("")
        return made

    return take


def test_systemd_is_set_up_once_and_taken_down_again(host):
    lab, calls = host.lab, with_manager(host.lab, "systemctl")
    assert "Started the login service" in lab.run("install").stdout
    verbs = [call.split()[1] for call in calls()]
    assert verbs == ["daemon-reload", "enable", "reset-failed", "restart"]
    assert "login service is running" in lab.run("install").stdout and calls() == []
    lab.run("uninstall")
    assert calls() == ["--user disable --now workfaced.service", "--user daemon-reload"]
    assert not (lab.home / ".config/systemd/user/workfaced.service").exists()


def test_no_service_asks_nothing_of_the_manager(host):
    with_manager(host.lab, "systemctl")
    assert "starts on demand" in host.lab.run("install", "--no-service").stdout
    assert not (host.lab.folder / "calls").exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_passes_systemds_own_check_whatever_the_home_is_called(tmp_path):
    lab = Lab(tmp_path, home="""it's 100% "$odd" \\ дом""")
    with_manager(lab, "systemctl")
    lab.run("install")
    shutil.copy(lab.home / ".config/systemd/user/workfaced.service", tmp_path)
    command = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", tmp_path / "workfaced.service"]
    done = subprocess.run(command, env=lab.env | {"XDG_RUNTIME_DIR": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_launch_agent_runs_a_daemon(host):
    lab, calls = host.lab, with_manager(host.lab, "launchctl")
    lab.wrapper = ["sh", "-c", 'umask 002 && exec "$@"', "sh"]
    lab.run("install")
    path = lab.home / "Library/LaunchAgents/workfaced.plist"
    assert [call.split()[0] for call in calls()] == ["bootout", "enable", "bootstrap"]
    agent = plistlib.loads(path.read_bytes())
    assert path.stat().st_mode & 0o777 == 0o644 and agent["StandardErrorPath"].startswith(str(lab.local))
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    daemon = subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"], stderr=subprocess.DEVNULL)
    assert lab.daemon().pid == daemon.pid
    lab.run("uninstall")
    assert calls()[0].startswith("bootout") and not path.exists() and daemon.wait(20) == 0


def test_the_service_takes_over_and_is_ready_only_once_it_answers(lab):
    lab.run("daemon", "start")
    on_demand = lab.daemon()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
        with chdir(lab.local):
            notify.bind("notify")
        notify.settimeout(30)
        service = subprocess.Popen(
            ["workfaced", "--service", "--local", lab.local], env=lab.env | {"NOTIFY_SOCKET": "notify"}
        )
        try:
            assert notify.recv(100) == b"READY=1"
            assert control.ping(lab.places, 20).pid == service.pid and not is_alive(on_demand)
            assert subprocess.run(["workfaced"], env=lab.env, timeout=60).returncode == 0
            lab.run("daemon", "start")
            assert lab.daemon().pid == service.pid
        finally:
            service.terminate()
    assert service.wait(20) == 0


def test_launchd_is_given_time_and_a_job_that_cannot_start_is_not_tried_for_ever(host):
    lab, tries = host.lab, host.lab.folder / "tries"
    lab.stand_in("launchctl", f"""[ "$1" != bootstrap ] || {{ echo >>'{tries}'; [ $(wc -l <'{tries}') = 3 ]; }}""")
    assert "Started the login service" in lab.run("install").stdout
    assert "is not running" in lab.unwell()["service"]  # it is loaded, and no more
    (program,) = plistlib.loads((lab.home / "Library/LaunchAgents/workfaced.plist").read_bytes())["ProgramArguments"]
    lab.forbid_daemon()
    statuses = [subprocess.run([program], env=lab.env, capture_output=True).returncode for _ in range(12)]
    assert program.endswith("/workfaced") and statuses == [1] * 10 + [0, 1]


def unit_in(folder):
    return folder / "systemd/user/workfaced.service"


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ("*show-environment) echo HOME=/home/real;;", "another home folder"),
        ("*FragmentPath*) echo /etc/systemd/user/workfaced.service;;", "which is not our file"),
    ],
)
def test_a_unit_that_is_not_ours_is_left_alone(lab, answers, reason):
    calls = with_manager(lab, "systemctl", answers)
    assert reason in lab.run("install", "pi").stdout
    (lab.local / "install.json").write_text('{"service": "systemd"}')  # as release 0.2.0 left it
    assert "Removed the login service" not in lab.run("uninstall").stdout
    assert calls() == [] and not unit_in(lab.home / ".config").exists()


@pytest.mark.parametrize("manager", ["systemctl", "launchctl"])
def test_a_second_root_does_not_take_the_service(lab, manager):
    calls = with_manager(lab, manager)
    lab.run("install", "pi")
    calls()
    other = {"WORKFACE_HOME": str(lab.home / "other")}
    assert "serves another root" in lab.run("install", "pi", env=other).stdout
    lab.run("uninstall", env=other)
    assert calls() == []


def test_the_unit_goes_where_the_manager_looks_whatever_the_shell_says(lab):
    theirs, shells = lab.home / "of the manager", lab.home / "of-the-shell"
    with_manager(lab, "systemctl", f"""*UnitPath*) echo '"{theirs}/systemd/user.control" /run/other';;""")
    lab.run("install", "pi", env={"XDG_CONFIG_HOME": str(shells)})
    assert unit_in(theirs).exists() and not shells.exists()
    assert f"Removed the login service {unit_in(theirs)}" in lab.run("uninstall").stdout


def test_a_manager_out_of_reach_is_named_and_no_link_is_left(lab):
    with_manager(lab, "systemctl")
    lab.run("install", "pi")
    unit = unit_in(lab.home / ".config")
    (link := unit.parent / "default.target.wants" / unit.name).parent.mkdir()
    link.symlink_to(unit)
    lab.stand_in("systemctl", "exit 1")
    assert "cannot be reached" in lab.unwell()["service"]
    assert "cannot be reached" in lab.run("install").stdout and unit.exists()
    assert "cannot be reached" in lab.run("uninstall").stdout
    assert not link.is_symlink() and not unit.exists()


@pytest.mark.parametrize(("manager", "waking"), [("systemctl", '*" start "*'), ("launchctl", "kickstart*")])
def test_a_client_starts_the_daemon_through_its_manager(lab, manager, waking):
    lab.write(ORDERS)
    service = f"{sys.executable} -m workfaced.daemon --local {lab.local} --service"
    with_manager(lab, manager, f"{waking}) {service} >/dev/null 2>&1 & ;;")
    lab.run("install", "pi")
    assert FACT in lab.handover()
    assert wait_for(lambda: control.ping(lab.places)).service
    lab.run("daemon", "stop")
    lab.run("daemon", "start")
    assert control.ping(lab.places, 20).service


def test_the_service_outlives_its_socket(lab):
    service = lab.start_daemon("--service")
    (lab.local / "daemon.sock").unlink()
    assert lab.daemon().pid == service.pid


def test_a_crash_at_import_reaches_the_log(lab):
    broken = "import sys; sys.modules['psutil'] = None; import workfaced.daemon.__main__"
    assert subprocess.run([sys.executable, "-c", broken], env=lab.env, capture_output=True).returncode == 1
    assert "import of psutil halted" in (lab.local / "workfaced.log").read_text()


def test_doctor_sees_that_inotify_has_reached_its_limit(lab):
    if subprocess.run(["unshare", "-Ur", "true"], capture_output=True).returncode:
        pytest.skip("a user namespace is not allowed here")
    limited = 'echo 6 >/proc/sys/user/max_inotify_watches && exec "$@"'
    daemon = subprocess.Popen(["unshare", "-Ur", "sh", "-c", limited, "sh", "workfaced"], env=lab.env)
    assert wait_for(lambda: control.ping(lab.places)).watching
    for number in range(8):
        lab.write(ORDERS, f"t{number}", session=None)
    wait_for(lambda: not control.ping(lab.places, 20).watching)
    assert "max_user_watches" in lab.unwell()["daemon"]
    daemon.kill()
