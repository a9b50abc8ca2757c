"""Rules about the source itself."""

import re

from support.lab import REPO
from workface_client.places import ROOT_IN_HOME
from workfaced.data.record import Record
from workfaced.hosts import HOSTS


def test_outside_hosts_only_the_roots_default_path_names_a_host():
    names = re.compile("|".join(rf"(?<![a-z]){host.name}(?![a-z])" for host in HOSTS), re.IGNORECASE)
    sources = [
        path for top in ("workfaced", "client") for path in (REPO / top).rglob("*") if path.suffix in (".py", ".md")
    ]
    outside = [path for path in sources if "hosts" not in path.relative_to(REPO).with_suffix("").parts]
    assert len(outside) > 50
    assert [path for path in outside if names.search(path.read_text().replace(ROOT_IN_HOME, ""))] == []


def test_the_keys_of_stored_records_stay_as_they_were_released():
    for host in HOSTS:
        host.routes()  # which declares its records
    kinds = [record.kind for record in Record.__subclasses__()]
    assert len(set(kinds)) == len(kinds)
    assert set(kinds) >= {"EndedSession", "ModHealth", "PanelOpen", "PanelState", "Forked", "CodexThread"}


def _files_with(pattern):
    sources = (REPO / "workfaced").rglob("*.py")
    return {str(path.relative_to(REPO / "workfaced")) for path in sources if re.search(pattern, path.read_text())}


def test_one_module_decides_what_a_gate_hides_and_one_type_can_be_shortened_for_a_model():
    assert _files_with(r"\bGate\(") == {"gate.py", "gather/visibility.py"}
    cutters = {"notes/text.py", "safe_text.py", "view/clipping.py", "hosts/claude_code/parts.py"}
    assert _files_with(r"\butf16_prefix\(") <= cutters


def test_one_module_starts_git_and_two_say_that_a_request_has_written():
    assert _files_with(r'\["git"|"git", \*args') == {"reality/git_process.py"}
    assert _files_with(r"\.note_write\(") == {"commit.py", "tranche/edit.py"}
