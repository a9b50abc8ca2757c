import argparse
import platform
from pathlib import Path

from bench import (
    cache,
    conversations,
    daemon,
    growth,
    hidden,
    host,
    other_hosts,
    panel,
    processes,
    project,
    release,
    replay,
    search,
    sync,
)

sections = {
    "processes": processes.against_the_floor,
    "peers": lambda: processes.against_peers(options.peers),
    "requests": daemon.requests,
    "scale": growth.scale,
    "worst": growth.worst_files,
    "redact": growth.redaction,
    "hidden": hidden.costs,
    "others": other_hosts.costs,
    "conversations": conversations.costs,
    "truth": conversations.truth,
    "replay": lambda: replay.score(options.replay),
    "cache": cache.costs,
    "search": search.speed,
    "project": lambda: project.costs(options.replay),
    "locomo": lambda: search.locomo(options.locomo),
    "sync": sync.costs,
    "panel": panel.costs,
    "rest": daemon.at_rest,
    "host": host.in_claude_code,
    "release": release.against_the_release,
}
parser = argparse.ArgumentParser("make bench ARGS=")
parser.add_argument("only", nargs="*", help=f"any of: {', '.join(sections)}")
parser.add_argument("--peers", type=Path, help="a folder in which npm has installed the peers already")
parser.add_argument("--locomo", type=Path, help="a JSON file of LoCoMo's conversations and questions")
parser.add_argument("--replay", type=Path, help="a folder of real transcripts with compactions")
options = parser.parse_args()
print(f"{platform.platform()}, Python {platform.python_version()}. Medians of interleaved rounds.")
for name in options.only or sections:
    print(f"\n{name}")
    sections[name]()
