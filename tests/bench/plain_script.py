"""What a status line costs with no daemon and no safeguards: read, parse, and `git log` in each repo."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

session = json.load(sys.stdin)["session_id"]
path = Path(Path("~/.claude/workface/sessions", session).expanduser().read_text().strip())
text, written = path.read_text(), int(path.stat().st_mtime)
repos = [os.path.expanduser(repo) for repo in re.findall(r"`(~/\w+)`", text)]
logs = (
    subprocess.run(["git", "-C", repo, "log", "--oneline", f"--since={written}"], capture_output=True) for repo in repos
)
print(
    path.parent.name,
    len(text.splitlines()),
    "lines",
    sum(len(log.stdout.splitlines()) for log in logs),
    "commits since",
)
