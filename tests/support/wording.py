"""How many characters of fixed wording we add to a conversation, and how many we may."""

import json
import re

from msgspec import structs

from support.facts import HOST, NOW, facts, snapshot
from workfaced.conversation.message import Message
from workfaced.conversation.recap import Recap, Run
from workfaced.handover.brief import BriefKept
from workfaced.hosts import tool
from workfaced.session import events
from workfaced.session.facts import HandoverFacts
from workfaced.session.findings import Finding
from workfaced.session.machine import decide

# What `measure` gives for the wording of 96cc5c6.
LIMITS = {"the tool's definition": 2181, "a plain hand-over": 961, "one with every part": 1345}


def without_quotations(handover):
    return re.sub(r"<(\w+-[0-9a-f]{8})>\n.*?\n</\1>", "", handover, flags=re.DOTALL)


def measure():
    plain = facts(host=structs.replace(HOST, tool="mcp__workface__workface"))
    every_part = HandoverFacts(
        token="t0ken",
        findings=(Finding("path", "x"),),
        recap=Recap(runs=(Run("x", "", NOW, "ok"),), exchanges=(Message("owner", "x", NOW),)),
    )
    full = structs.replace(plain, handover=every_part, notes=snapshot())
    return {
        "the tool's definition": len(json.dumps(tool.specification(), separators=(",", ":"), ensure_ascii=False)),
        "a plain hand-over": len(without_quotations(decide(events.Compacted(), plain).for_agent)),
        "one with every part": len(
            without_quotations(decide(events.Compacted(BriefKept("x", time=NOW)), full).for_agent)
        ),
    }
