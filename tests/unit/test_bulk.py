"""What is cut from Claude Code's rows before they are read."""

import json

import pytest

from workfaced.hosts.claude_code.bulk import without_bulk

LONG = "a line of output\n" * 500


def cut(row):
    return json.loads(without_bulk(json.dumps(row, separators=(",", ":")).encode()))


def result_row(copy, text=LONG):
    message = {"content": [{"type": "tool_result", "content": text}]}
    return {"type": "user", "message": message, "uuid": "u", "toolUseResult": copy, "sourceToolAssistantUUID": "a"}


@pytest.mark.parametrize(
    "copy",
    [
        {"stdout": LONG},
        {"type": "text", "file": {"content": LONG}},
        {"filePath": "/a", "originalFile": LONG},
        {"type": "odd", "row": result_row({"stdout": LONG})},
    ],
)
@pytest.mark.parametrize(
    "text", [LONG, json.dumps(result_row({"stdout": LONG}), separators=(",", ":"))], ids=["text", "a row"]
)
def test_only_the_second_copy_of_a_result_goes(copy, text):
    expected = result_row(copy, text)
    del expected["toolUseResult"]
    assert cut(result_row(copy, text)) == expected


def test_the_owners_answers_stay():
    row = result_row({"questions": [LONG], "answers": {"Which?": "this"}})
    assert cut(row) == row


def test_a_call_whose_input_is_such_a_row_stays_whole():
    row = {"message": {"content": [{"type": "tool_use", "input": result_row({"stdout": LONG})}]}, "uuid": "own"}
    assert cut(row) == row


def test_a_copy_of_the_system_prompt_keeps_its_links():
    row = {"parentUuid": "p", "attachment": {"type": "prompt_snapshot", "text": LONG}, "uuid": "u"}
    assert cut(row) == {"parentUuid": "p", "uuid": "u"}
