import argparse
import platform
from pathlib import Path

from bench import conversations, daemon, growth, host, other_hosts, panel, processes, release, search

sections = {
    "processes": processes.against_the_floor,
    "peers": lambda: processes.against_peers(options.peers),
    "requests": daemon.requests,
    "scale": growth.scale,
    "worst": growth.worst_files,
    "redact": growth.redaction,
    "others": other_hosts.costs,
    "conversations": conversations.costs,
    "truth": conversations.truth,
    "search": search.speed,
    "locomo": lambda: search.locomo(options.locomo),
    "panel": panel.costs,
    "rest": daemon.at_rest,
    "host": host.in_claude_code,
    "release": release.against_the_release,
}
parser = argparse.ArgumentParser("make bench ARGS=")
parser.add_argument("only", nargs="*", help=f"any of: {', '.join(sections)}")
parser.add_argument("--peers", type=Path, help="a folder in which npm has installed the peers already")
parser.add_argument("--locomo", type=Path, help="a JSON file of LoCoMo's conversations and questions")
options = parser.parse_args()
print(f"{platform.platform()}, Python {platform.python_version()}. Medians of interleaved rounds.")
for name in options.only or sections:
    print(f"\n{name}")
    sections[name]()
