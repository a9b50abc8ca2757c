"""A long transcript made from one that the real Claude Code has written."""

import json
import re
import shutil
import sysconfig
from contextlib import closing
from pathlib import Path

from bench.measure import scene
from support.api import Reply
from support.host import Host

FILES_READ = 120
_UUID_START = re.compile(r"\b[0-9a-f]{4}(?=[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-)")


def session_that_reads_code():
    """Returns the transcript of an agent that reads the first 200 lines of modules of the standard library."""
    with scene() as lab, closing(Host(lab)) as host:
        for module in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[:FILES_READ]:
            read = ("Read", {"file_path": shutil.copy(module, lab.project), "limit": 200})
            host.api.script(Reply("I will read on.", tool=read))
        session = host.session()
        session.send("read")
        session.end()
        return host.transcript(session)


def grown_by_reading_code(conversation, megabytes):
    """Appends that session again and again, each time with ids of its own and as the sequel of the last."""
    recorded = session_that_reads_code()
    with conversation.path.open("a") as file:
        for number in range(round(megabytes * 1e6 / len(recorded))):
            copy = _UUID_START.sub(f"{number:04x}", recorded)
            file.write(copy.replace('"parentUuid":null', f'"parentUuid":"{conversation.last}"', 1))
            conversation.last = next(row["uuid"] for row in map(json.loads, copy.splitlines()[::-1]) if "uuid" in row)
    return conversation
