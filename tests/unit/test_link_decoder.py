"""A row's links are the same whether or not its tool output is skipped."""

import json

import pytest

from workfaced.hosts.claude_code.live_branch import read_link as claude_link
from workfaced.hosts.pi.conversation import _read_link as pi_link

LONG = "a line of output\n" * 500


def encoded(row):
    return json.dumps(row, separators=(",", ":")).encode()


def claude_result(output, name="own", **more):
    message = {"content": [{"tool_use_id": "call", "type": "tool_result", "content": output}]}
    return {"parentUuid": f"before {name}", "type": "user", "message": message, "uuid": name, **more}


def pi_result(output, name="own", **more):
    message = {"role": "toolResult", "content": output, "isError": False, **more}
    return {"type": "message", "id": name, "parentId": f"before {name}", "message": message}


every_host = pytest.mark.parametrize(("result", "read_link"), [(claude_result, claude_link), (pi_result, pi_link)])


@every_host
@pytest.mark.parametrize("inner_row", ["none", "as text", "in the output", "after the output"])
def test_no_row_inside_a_result_lends_it_its_links(result, read_link, inner_row):
    inner = result(LONG, "inner")
    row = {
        "none": result(LONG),
        "as text": result(encoded(inner).decode()),
        "in the output": result([inner]),
        "after the output": result(LONG, details=inner),
    }[inner_row]
    link = read_link(encoded(row))
    assert (link.id, link.parent) == ("own", "before own")


def test_a_call_whose_input_is_a_result_keeps_the_links_between_two_copies_of_it():
    message = {"content": [{"type": "tool_use", "input": claude_result(LONG, "inner")}]}
    row = {"parentUuid": "before own", "message": message, "type": "assistant", "uuid": "own", "copy": message}
    assert claude_link(encoded(row)).id == "own"


@every_host
def test_the_output_is_not_decoded(result, read_link):
    assert read_link(encoded(result(LONG)).replace(b"a line", rb"\q")).id == "own"


@every_host
@pytest.mark.parametrize("missing_bytes", [1, 10, 4000])
def test_a_result_that_was_cut_short_is_not_a_row(result, read_link, missing_bytes):
    with pytest.raises(ValueError, match="cannot be read"):
        read_link(encoded(result(LONG))[:-missing_bytes])
