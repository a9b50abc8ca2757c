"""Rules about the source itself."""

import re

from support.lab import REPO
from workface_client.places import ROOT_IN_HOME
from workfaced.hosts import HOSTS
from workfaced.store.local.records import Record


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
    assert set(kinds) >= {"EndedSession", "ModHealth", "PanelOpen", "PanelState", "Forked", "Shortcut", "CodexThread"}
