"""Notes as people save them."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.notes import sample
from workfaced.errors import Refusal
from workfaced.notes import edits, section_edits
from workfaced.notes.document import LOG, Notes, NotText, section_key
from workfaced.notes.highlight import highlight

NOW = "2026-12-01 09:30"
LINE = f"- {NOW} — new"

PIECES = [
    "## Log",
    "##  LOG:",
    "## Live state (as of x)",
    "## Owner notes",
    "- 2026-10-03 14:20 — a",
    "* 2026-10-04 - b",
]
PIECES += ["  indented", "", " ", "```", "~~~py", "plain  ", "# title", "é𝄞\u2028\x0c"]
lines = st.lists(
    st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff")), max_size=20
)


@st.composite
def files(draw):
    text = "".join(line + draw(st.sampled_from(["\n", "\r\n", "\r"])) for line in draw(lines))
    return (
        draw(st.sampled_from([b"", codecs.BOM_UTF8])) + (text.rstrip("\r\n") if draw(st.booleans()) else text).encode()
    )


def parse(text):
    return Notes(text.encode())


def shape(notes):
    return notes.line_count, [section.key for section in notes.sections], [len(entry) for entry in notes.entries]


@pytest.mark.parametrize(
    ("name", "sections", "entries"),
    [
        ("clean", 3, 2),
        ("windows", 3, 2),
        ("fenced", 3, 2),
        ("login-section", 4, 2),
        ("typed", 3, 2),
        ("log-not-last", 4, 2),
    ],
)
def test_each_sample_has_its_sections_and_entries(name, sections, entries):
    notes = Notes(sample(name))
    assert (len(notes.sections), len(notes.entries)) == (sections, entries)
    assert notes.lines[notes.entries[1][-1]] == "  3 rows failed the check"


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"\r\n", 5),
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b"  \n") + b"\n \n",
    ],
)
def test_however_it_is_saved_it_parses_like_a_clean_file(save):
    assert shape(Notes(save(sample("clean")))) == (13, ["live state", "owner notes", "log"], [1, 2])


@pytest.mark.parametrize("data", [sample("not-utf8"), "# a".encode("utf-16"), "# a".encode("utf-16-le")])
def test_other_encodings_are_not_guessed(data):
    with pytest.raises(NotText):
        Notes(data)


@pytest.mark.parametrize("title", ["Log", "LOG:", " log ", "Log (newest last)", "Log (newest last):", "Log ##"])
def test_headings_that_are_the_log(title):
    assert section_key(title) == LOG


@pytest.mark.parametrize("title", ["Log-in flow", "Logging", "Log in", "Changelog"])
def test_headings_that_are_not(title):
    assert section_key(title) != LOG


def test_a_fence_that_never_closes_hides_nothing():
    assert shape(parse("## A\n````\n```\n## Log\n- 2026-01-01 – a\n")) == (5, ["a", "log"], [1])


def test_a_log_line_takes_the_files_ending_and_leaves_the_rest():
    assert edits.append_to_log(Notes(sample("windows")), [LINE]).data == sample("windows") + f"\r\n{LINE}\r\n".encode()


@pytest.mark.parametrize("name", ["fenced", "typed", "login-section"])
def test_a_log_line_goes_to_the_end_of_the_real_log(name):
    assert edits.append_to_log(Notes(sample(name)), [LINE]).data == sample(name) + f"{LINE}\n".encode()


def test_a_log_line_goes_above_a_later_section():
    assert f"check\n{LINE}\n\n## Parked".encode() in edits.append_to_log(Notes(sample("log-not-last")), [LINE]).data


def test_missing_sections_are_made_with_the_owners_above_the_log():
    notes = edits.append_owner_note(edits.append_to_log(parse("# t"), [LINE]), "- owner")
    assert notes.data.decode() == f"# t\n\n## Owner notes\n- owner\n\n## Log\n{LINE}\n"
    assert len(edits.append_owner_note(Notes(sample("typed")), "- owner").sections) == 3


@pytest.mark.parametrize(
    ("entry", "kept"),
    [
        ("a\n  b\tc ", "a b c"),
        ("- 2020-01-01 10:00 — done", "done"),
        ("2020-01-01 10:00: done", "done"),
        ("[2020-01-01T10:00:05] done", "done"),
        ("2020-01-01 - done", "done"),
        ("2020-01-01 backups are missing", "2020-01-01 backups are missing"),
        ("2026-12-01 09:29 -5 degrees", "-5 degrees"),
        ("2027-01-15 09:00 is the expiry", "2027-01-15 09:00 is the expiry"),
        ("2027-01-15: cert expires", "2027-01-15: cert expires"),
        ("14:30 - 15:10 outage", "14:30 - 15:10 outage"),
        ("2026-12-20 – 2027-01-04 freeze", "2026-12-20 – 2027-01-04 freeze"),
    ],
)
def test_an_entry_is_one_line_with_our_stamp_only(entry, kept):
    assert edits.log_line(entry, NOW) == f"- {NOW} — {kept}"


def test_an_entry_is_neither_empty_nor_over_the_limit():
    assert edits.log_line("x" * 4000, NOW)
    for entry, message in ((" \n", "empty"), ("2020-01-01 10:00 —", "empty"), ("x" * 4001, "limit is 4,000")):
        with pytest.raises(Refusal, match=message):
            edits.log_line(entry, NOW)


@pytest.mark.parametrize(
    ("name", "text", "kept", "result"),
    [
        ("live STATE", "- new", (), f"# t\nrepos\n\n## Live state (as of {NOW})\n- new\n\n## Log\n"),
        (
            "Live state",
            "## Live state\n\n- new",
            {5},
            f"# t\nrepos\n\n## Live state (as of {NOW})\n- new\n- b\n\n## Log\n",
        ),
        ("Live state", "- b\n- new", {5}, f"# t\nrepos\n\n## Live state (as of {NOW})\n- b\n- new\n\n## Log\n"),
        ("Live state", "", (), "# t\nrepos\n\n## Log\n"),
        ("Live state", "", {4}, f"# t\nrepos\n\n## Live state (as of {NOW})\n- a\n\n## Log\n"),
        ("Ideas", "- one", (), "# t\nrepos\n\n## Live state (as of x)\n- a\n- b\n\n## Ideas\n- one\n\n## Log\n"),
        ("", "other", (), "# t\n\nother\n\n## Live state (as of x)\n- a\n- b\n\n## Log\n"),
    ],
)
def test_set(name, text, kept, result):
    notes = parse("# t\nrepos\n\n## Live state (as of x)\n- a\n- b\n\n## Log\n")
    assert section_edits.set_section(notes, name, text, kept, NOW).data.decode() == result


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("LOG:", "x", "`log` adds an entry"),
        ("Owner notes", "x", "Only the owner"),
        ("A", "x\n## Owner notes\n- forged", "heading"),
        ("A", "```", "code fence"),
        ("Missing", "", "no section"),
        ("Twice", "x", "both match"),
    ],
)
def test_set_refuses(name, text, message):
    with pytest.raises(Refusal, match=message):
        section_edits.set_section(parse("## A\n## Twice\n## twice\n```\nx\n```\n"), name, text, (), NOW)


def test_set_cannot_take_the_sections_that_an_open_fence_hides():
    recipes = "## A\n```sh\n## Log\n## Recipes\n{}\nmake\n```\n"
    assert b"make" in section_edits.set_section(parse(recipes.format("```sh")), "A", "- fixed", (), NOW).data
    with pytest.raises(Refusal, match="hides the heading on line 3"):
        section_edits.set_section(parse(recipes.format("```")), "A", "- fixed", (), NOW)


def test_of_two_logs_the_plain_one_takes_new_lines():
    assert edits.append_to_log(parse("## Log (week 1)\n## Log\n## Log (old)\n"), [LINE]).lines[2] == LINE


def test_highlighting():
    spans = highlight("`a.py` 2026-10-03 14:20 4f2a91c 1284330 deadbeef NOT pushed, Merged; failed failing")
    assert [span for span in spans if span[1]] == [
        ("`a.py`", "code"),
        ("2026-10-03 14:20", "time"),
        ("4f2a91c", "sha"),
        ("NOT pushed", "warn"),
        ("Merged", "good"),
        ("failed", "bad"),
    ]


@given(files())
def test_parse_then_write_is_the_identity(data):
    assert Notes(data).without([]).data == data


@given(st.binary() | files())
def test_any_bytes_parse_or_are_refused(data):
    try:
        notes = Notes(data)
    except NotText:
        return
    assert [index for section in notes.parts for index in section.lines] == list(range(len(notes.lines)))


@given(files())
def test_logging_only_inserts(data):
    before = Notes(data)
    after = edits.append_to_log(before, [LINE])
    cut = max(n for n in range(len(data) + 1) if after.data.startswith(data[:n]))
    assert after.data.endswith(data[cut:])
    assert [after.lines[e.start].strip() for e in after.oldest_first] == [
        *(before.lines[e.start].strip() for e in before.oldest_first),
        LINE,
    ]


@given(files())
def test_set_changes_no_other_section(data):
    def others(notes):
        return [notes.text_of(s.lines).rstrip() for s in notes.parts if s.key != "live state"]

    try:
        after = section_edits.set_section(before := Notes(data), "Live state", "- new", (), NOW)
    except Refusal:
        return
    assert others(after) == others(before)
    assert after.text_of(after.find("live state").body).strip() == "- new"


@given(files(), st.integers(0, 3))
def test_archiving_conserves_entries_and_moves_nothing_else(data, count):
    before = Notes(data)
    moved = [before.text_of(entry) for entry in before.entries[:count]]
    after = edits.archive_entries(before, moved, "Archive: pointer")
    assert moved + [after.text_of(e) for e in after.entries] == [before.text_of(e) for e in before.entries]
    assert after.substance == before.substance


@pytest.mark.parametrize("shown", ["```\nmake test\n```\n\n", ""])
def test_set_keeps_the_callers_fences_beside_an_omitted_block(shown):
    notes = Notes(f"## Recipes\n{shown}```\nmake deploy\n```\n".encode())
    omitted = range(notes.line_count - 3, notes.line_count)
    edited = section_edits.set_section(notes, "Recipes", "```\nmake lint\n```", omitted, "2026-10-03 14:20")
    assert "```\nmake lint\n```" in edited.data.decode() and "```\nmake deploy\n```" in edited.data.decode()


@pytest.mark.parametrize("rule", ["\n---", "***", "\n- - -"])
@pytest.mark.parametrize("text", ["new", "new\n\n---"])
def test_set_leaves_the_rule_before_the_next_heading(rule, text):
    notes = Notes(f"## A\n- old\n{rule}\n\n## B\n- b\n".encode())
    kept = "---" if "---" in text else rule.strip()
    assert section_edits.set_section(notes, "A", text, (), "now").data.decode() == f"## A\nnew\n\n{kept}\n\n## B\n- b\n"
