"""Who can read what we create."""

import stat

import pytest

from support.notes import ORDERS


def modes_after_use(lab, umask):
    lab.wrapper = ["sh", "-c", f'umask {umask}; exec "$@"', "sh"]
    lab.run("start", "orders", "--session", "a")
    lab.in_terminal("note", "mine", "--tranche", "orders")
    for args in (["archive", "old", "--keep", 0], ["done"]):
        lab.run(*args, "--tranche", "orders")
    lab.run("daemon", "stop")  # it may still be writing
    made = [path for path in (lab.root, *lab.root.rglob("*")) if ".workfaced" not in path.parts]
    assert len(made) >= 10
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in made}


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_root_that_we_create_is_private(lab, is_moved):
    if is_moved:
        lab.root = lab.folder / "moved"
        lab.local = lab.root / ".workfaced"
        lab.env["WORKFACE_HOME"] = str(lab.root)
    assert modes_after_use(lab, "000") == {(True, 0o700), (False, 0o600)}


def test_new_files_follow_a_root_that_was_opened_to_others(lab):
    lab.root.mkdir()
    lab.root.chmod(0o2770)
    assert modes_after_use(lab, "077") == {(True, 0o2770), (False, 0o660)}


def test_existing_modes_stay(lab):
    path = lab.write(ORDERS)
    lab.root.chmod(0o755)
    path.chmod(0o644)
    lab.run("log", "x", "--tranche", "orders")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (lab.root, path)] == [0o755, 0o644]


def test_doctor_names_a_root_that_it_cannot_read(lab):
    lab.write(ORDERS)
    lab.obey_file_modes()
    lab.root.chmod(0)
    unwell = lab.unwell()
    lab.root.chmod(0o700)
    assert f"{lab.root} cannot be read" in unwell["permissions"]
