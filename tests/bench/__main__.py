import argparse
import platform
from pathlib import Path

from bench import daemon, growth, host, other_hosts, processes, release

parser = argparse.ArgumentParser("make bench ARGS=")
parser.add_argument(
    "only", nargs="*", help="any of: processes, peers, requests, scale, worst, redact, others, rest, host, release"
)
parser.add_argument("--peers", type=Path, help="a folder in which npm has installed the peers already")
options = parser.parse_args()
sections = {
    "processes": processes.against_the_floor,
    "peers": lambda: processes.against_peers(options.peers),
    "requests": daemon.requests,
    "scale": growth.scale,
    "worst": growth.worst_files,
    "redact": growth.redaction,
    "others": other_hosts.costs,
    "rest": daemon.at_rest,
    "host": host.in_claude_code,
    "release": release.against_the_release,
}
print(f"{platform.platform()}, Python {platform.python_version()}. Medians of interleaved rounds.")
for name in options.only or sections:
    print(f"\n{name}")
    sections[name]()
