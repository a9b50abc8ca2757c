"""A project with months of sessions, among those of many others."""

import json
import lzma
import os
import re
import subprocess
import time
import uuid
from contextlib import ExitStack
from itertools import cycle

from bench.measure import event, interleave, report, report_ratio, scene
from bench.processes import runner
from bench.release import installed
from support.copies import LATEST_RELEASE, from_git, source_in, wheel
from support.transcripts import Claude

SESSIONS, OTHERS, BYTES = 300, 3000, 10**9


def fill(lab, recorded):
    """Returns the project's folder of transcripts. Each is several recordings; the oldest ends in a rare word."""
    here = re.sub(rb'"cwd": ?"[^"]*"', b'"cwd":' + json.dumps(str(lab.home / "big")).encode(), b"\0".join(recorded))
    sessions = cycle(re.sub(rb'"gitBranch": ?"[^"]*"', b'"gitBranch":"main"', here).split(b"\0"))
    for number in range(SESSIONS):
        conversation = Claude(lab.home, lab.home / "big")
        with conversation.path.open("wb") as file:
            while file.tell() < BYTES / SESSIONS - len(recorded[0]) / 2:
                file.write(next(sessions))
        if not number:
            conversation.add(("owner", "look"), ("agent", "a quokka, with the code E4471"))
        os.utime(conversation.path, (time.time() - (SESSIONS - number) * 3600,) * 2)
    for number in range(OTHERS):
        Claude(lab.home, f"/work/other-{number // 10}").add(("owner", "a quokka"), ("agent", "ok"))
    return conversation.path.parent


def costs(replay):
    if not replay:
        report("skipped", "it needs --replay FOLDER")
        return
    recorded = [lzma.decompress(path.read_bytes()) for path in sorted(replay.glob("claude/*/*.xz"))]
    with ExitStack() as stack:
        theirs = installed(stack.enter_context(scene()), from_git(LATEST_RELEASE))
        ours = installed(lab := stack.enter_context(scene()), wheel(source_in(lab)))
        folder = fill(ours, recorded)
        (theirs.config / "projects").symlink_to(folder.parent)
        report("the project's transcripts", f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e9:.2f} GB")
        for word in ("quokka", "E4471"):
            found = []

            def search(word=word, found=found):
                hits = ours.verb("search", None, query=word, cwd=str(ours.home / "big"))["data"]["hits"]
                found.append(any("E4471" in hit["text"] for hit in hits))

            def grep(word=word):
                subprocess.run(["grep", "-rFil", word, folder], env=ours.env, capture_output=True, check=True)

            taken = interleave({"search": search, "grep": grep}, 1)
            report_ratio(f"a search for {word}, against grep -rFil", taken["search"], taken["grep"], 5)
            report("  reached the oldest session in time", f"{sum(found)} of {len(found)}", "always", all(found))

        def start(lab):
            lab.verb("log", entry="so that the folder has a tranche", cwd=str(lab.project))
            body = event(lab, "SessionStart-startup", session_id=str(uuid.uuid4()))
            expect = "earlier session" if lab is ours else "Notes are"
            return runner(lab, [*lab.hook_command, "--part=1"], body, expect, CLAUDE_CODE_SESSION_ATTENDED="1")

        taken = interleave({"theirs": start(theirs), "ours": start(ours)}, 100)
        report_ratio(f"start hook, unattached, against {LATEST_RELEASE}", taken["ours"], taken["theirs"], 1.2)
