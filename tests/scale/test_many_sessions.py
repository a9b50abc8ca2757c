"""`make soak` runs this. It takes over a minute."""

import os
from contextlib import closing

from support.notes import ORDERS


def test_with_100_000_markers_a_model_gets_a_short_list_and_rename_and_delete_work(served):
    marker = f"{served.write(ORDERS)}\n"
    for number in range(100_000):
        (served.root / f"sessions/s{number}").write_text(marker)
    served.verb("status")
    with closing(served.database()) as database:
        database.execute("BEGIN")
        rows = ((f"s{number}", os.getpid()) for number in range(100_000))
        database.executemany(
            "INSERT INTO attachments VALUES (?, '', 'codex', '', ?, 4e9, NULL, 0, '', 0, NULL, '', 0, 1)", rows
        )
        database.execute("COMMIT")
    agents_shell = {"CLAUDECODE": "1"}
    listed = served.run("list", env=agents_shell).stdout
    assert len(listed) < 1000 and "and 99,992 more" in listed
    assert len(served.run("list", "--json", env=agents_shell).stdout) < 3000
    served.run("rename", "orders", "sales")
    assert (served.root / "sessions/s99999").read_text() == f"{served.notes('sales')}\n"
    assert "100,001 sessions" in served.run("delete", "sales", "--yes").stdout.replace("100001", "100,001")
    assert not os.listdir(served.root / "sessions")
