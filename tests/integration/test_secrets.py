"""A credential that is in the notes reaches no model, and is not destroyed by one."""

import json

import pytest

from support.lab import SESSION, payload
from support.notes import ORDERS, TOKEN
from workfaced.notes.secrets import MASK

KEY_LINE = "q7Zk2Lm9Xw4Rt8Bv1Nc6" * 3
KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE" + " KEY-----", KEY_LINE, KEY_LINE[::-1], "-----END RSA PRIVATE" + " KEY-----"]
)
ACCESS = f"## Access\n- deploy with {TOKEN}\n- DB_PASSWORD=hunter22\n\n{KEY}\n\n- last\n"


def set_access(lab, text):
    return lab.mod("tool", arguments={"action": "set", "section": "Access", "text": text})["answer"]


def test_no_way_to_a_model_carries_one(served):
    served.write(ORDERS)
    served.handover()
    served.write(ORDERS + ACCESS)
    served.verb("ask", number=15)
    sent = [served.hook(payload("UserPromptSubmit")), served.handover(), served.hook(payload("PreCompact-auto"))]
    sent.append(json.dumps(served.mod("compacting", characters=99_999)))
    for action, fields in (("show", {}), ("history", {"number": 2}), ("receipts", {"number": 2}), ("resume", {})):
        sent.append(json.dumps(served.verb(action, actor="agent", **fields)))
    for text in sent:
        assert MASK in text and not any(secret in text for secret in (TOKEN, "hunter22", KEY_LINE, KEY_LINE[::-1]))
    for guess in ("hunter2", KEY_LINE[:9]):
        assert served.verb("search", actor="agent", query=guess)["data"]["hits"] == []
    assert TOKEN in served.run("show", "--session", SESSION).stdout


def test_set_keeps_a_line_that_the_agent_gives_back_masked(served):
    path = served.write(ACCESS)
    shown = served.handover().partition("## Access\n")[2].partition("\n</notes")[0]
    assert "result" in set_access(served, shown.replace("last", "final"))
    assert path.read_text() == ACCESS.replace("last", "final")


def test_set_refuses_to_write_the_mask_over_a_credential(served):
    path = served.write(ACCESS)
    served.handover()
    assert "credential on file line 2" in set_access(served, f"- always deploy with {MASK}")["deny"]
    assert path.read_text() == ACCESS


def test_a_refusal_names_the_line(served):
    served.write(ORDERS)
    assert "line 2 of the text seems to hold a password" in set_access(served, "- a\n- DB_PASSWORD=hunter22")["deny"]


@pytest.mark.parametrize("actor", ["owner", "agent"])
def test_check_still_reports_one_that_has_been_archived(served, actor):
    served.write(ORDERS)
    served.verb("log", entry=f"used {TOKEN}")
    served.verb("archive", summary="old", keep=0)
    checked = served.verb("check", actor=actor)
    assert not checked["data"]["ok"] and "Line 5 of" in checked["text"] and "a GitHub token" in checked["text"]
