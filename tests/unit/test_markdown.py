"""Notes as people write them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.notes import sample
from workfaced.errors import Refusal
from workfaced.handover.fit import fit
from workfaced.notes import damage, edits, section_edits
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.finding_sections import find_section
from workfaced.notes.references import head_mentions
from workfaced.notes.text import fold

NOW = "2026-12-01 09:30"
LINE = f"- {NOW} — new"
SHA = "4f2a91c"

# Each holds something that looks like a heading, a log or an entry, and is none.
INERT = [
    "```\n## Log\n- 2020-01-01 in a fence\n```",
    "~~~~md\n# Title\n~~~\n~~~~",
    "<!--\n## Old\n\n# Older\n-->",
    "> ## Quoted\n> - 2020-01-01 quoted",
    "- an item\n\n  ## in an item",
    "text\n\n    ## indented code",
    "<details>\n<summary>x</summary>\n</details>",
    "### Deeper\nwords",
    "***",
    "#hashtag",
    "| a |\n|---|\n| 1 |",
]
HEADINGS = ["## {}", "##\t{} ##", " ## **{}**", "## 🔴 {}", "{}\n---", "# {}", "{}\n==="]
TOPS = [
    "",
    "# Title\n\n",
    "---\na: b\n# a comment\n---\n# Title\n\n",
    "<!-- c -->\n\nTitle\n=====\n\n",
    "+++\na = 1\n+++\n\n",
]
bodies = st.lists(st.sampled_from(INERT), max_size=3).map(lambda blocks: "\n\n".join(["body", *blocks]))


def parse(text):
    return Notes(text.encode())


def set_(data, name, text):
    return section_edits.set_section(Notes(data), name, text, (), NOW).data


def delivered(notes, *omissions):
    return fit(Curated(notes, Choices(omissions)), 100_000).text


@settings(max_examples=400)
@given(st.sampled_from(TOPS), bodies, st.lists(st.tuples(st.sampled_from(HEADINGS), bodies), max_size=4), st.data())
def test_no_write_touches_text_outside_what_it_names(top, head, parts, data):
    """The generator knows where each part is without parsing."""
    ending, text = data.draw(st.sampled_from(["\n", "\r\n", "\r"])), data.draw(bodies).replace("body", "new")
    pieces = [(top, head), *((f"{form.format(f'Part {n}')}\n", body) for n, (form, body) in enumerate(parts))]
    is_section = [True, *("##" in form or "---" in form for form, _ in parts)]

    def saved(pieces):
        return "\n".join(f"{heading}{body}\n" for heading, body in pieces).replace("\n", ending).encode()

    for n in (n for n in range(len(pieces)) if is_section[n]):
        keeps_rule = pieces[n][1].endswith("\n***") and not text.endswith("\n***") and n < len(parts)
        expected = [*pieces[:n], (pieces[n][0], f"{text}\n\n***" if keeps_rule else text), *pieces[n + 1 :]]
        assert set_(saved(pieces), f"part {n - 1}" if n else "", text) == saved(expected)
    logged = edits.append_owner_note(edits.append_to_log(Notes(saved(pieces)), [LINE]), "- owner")
    assert logged.data.startswith(saved(pieces)) and [logged.text_of(entry) for entry in logged.entries] == [LINE]


def test_chapters():
    data = sample("chapters")
    assert set_(data, "Live state", "- new") == data.replace(b"- HEAD 4f2a91c", b"- new")
    assert "agreed" in (text := delivered(Notes(data), Item("live state"))) and SHA not in text
    assert f"started\n{LINE}\n\n# Glossary".encode() in edits.append_to_log(Notes(data), [LINE]).data


def test_front_matter_and_the_title_stay_unless_the_text_brings_a_title():
    data = sample("front-matter")
    assert set_(data, "", "Goal: x") == data.replace(b"Repos: `~/src/billing`.", b"Goal: x")
    assert set_(data, "", "# New\n\nGoal: x") == data.replace(b"Billing\n\nRepos: `~/src/billing`.", b"New\n\nGoal: x")


def test_a_log_that_runs_newest_first():
    notes = Notes(sample("newest-first"))
    assert f"## Log\n{LINE}\n- 2026-10-14".encode() in edits.append_to_log(notes, [LINE]).data
    assert [notes.text_of(entry)[-2:] for entry in notes.oldest_first[:4]] == ["01", "02", "03", "04"]
    assert "day 14" in (cut := fit(Curated(notes), 200).text) and "day 01" not in cut


def log_of(*stamps):
    return Notes(("## Log\n" + "".join(f"- 2026-{stamp} — {n}\n" for n, stamp in enumerate(stamps, 1))).encode())


@pytest.mark.parametrize(
    ("stamps", "order"),
    [
        (["10-03 16:00", "10-03 14:00"], [1, 2]),
        (["10-03 23:30", "10-03 14:31", "10-03 07:32", "10-02 21:33"], [1, 2, 3, 4]),
        (["10-04 00:30", "10-04 01:00", "10-03 16:10", "10-03 16:20"], [1, 2, 3, 4]),
        (["10-03 12:00", "10-05 12:00", "10-04 10:00", "10-09"], [1, 2, 3, 4]),
        (["10-03 12:00", "10-05 12:00", "10-04 09:59", "10-09"], [1, 3, 2, 4]),
        (["10-01", "10-08", "10-09", "09-02", "10-20", "13-45"], [4, 1, 2, 3, 5, 6]),
        (["10-09 14:00", "10-09 16:00", "10-05", "10-01"], [4, 3, 2, 1]),
        (["10-03 18:00", "10-03 16:00", "10-03 14:00", "10-03 12:00", "10-03 10:00"], [5, 4, 3, 2, 1]),
    ],
)
def test_entries_within_26_hours_of_each_other_go_by_their_place(stamps, order):
    notes = log_of(*stamps)
    assert [int(notes.text_of(entry)[-1]) for entry in notes.oldest_first] == order


def test_decorated_headings_and_dates():
    notes = Notes(data := sample("decorated"))
    assert len(notes.sections) == 3 and [len(entry) for entry in notes.entries] == [1, 2, 1]
    assert set_(data, "Live state", "- new") == data.replace(b"- HEAD 4f2a91c", b"- new")
    assert set_(data, "Policies", "- new") == data.replace(b"- No force pushes.", b"- new")
    assert edits.append_to_log(notes, [LINE]).data == data + f"{LINE}\n".encode()


def test_numbered_entries_are_still_entries_after_the_first_ones_are_archived():
    notes = parse("## 📓 3. Log\n" + "".join(f"{n}. 2026-10-0{n} day {n}\n" for n in range(1, 5)))
    assert len(edits.archive_entries(notes, [notes.text_of(notes.entries[0])], "Archive: x").entries) == 3


def test_a_name_matches_a_longer_heading_only_if_one_fits():
    assert find_section(parse("## Risk register\n"), "Risk") is None
    with pytest.raises(Refusal, match="both match"):
        find_section(parse("## Plan: one\n## Plan (two)\n"), "Plan")
    assert find_section(parse("## 1. Notes\n## 2. Notes\n"), "2. Notes").start == 1


@pytest.mark.parametrize("opener", ["```", "~~~py", "<!--", "<pre>", "<?php", "```\n~~~\n<!--\n<pre>\n<?\n<![CDATA["])
def test_a_block_that_never_closes_hides_nothing(opener):
    assert len(parse(f"## A\n{opener}\n## Log\n{LINE}\n").entries) == 1


@pytest.mark.parametrize("text", ["x\n# Appendix", "x\n\nAppendix\n===", "x\n---\ny"])
def test_text_that_would_end_its_section_is_refused(text):
    with pytest.raises(Refusal, match="would end the section"):
        set_(b"## A\n- a\n", "A", text)


@pytest.mark.parametrize(
    ("omitted", "left"),
    [("### One", "t a d e"), ("#### Two", "t a b d e"), ("# Appendix", "t a b c d"), ("# Title", "a b c d e")],
)
def test_omitting_a_heading_of_any_level_omits_what_is_under_it(omitted, left):
    notes = parse("# Title\nt\n## A\na\n### One\nb\n#### Two\nc\n### Three\nd\n# Appendix\ne\n")
    item = Curated(notes).items[notes.lines.index(omitted)]
    assert [line for line in delivered(notes, item).split("\n") if line[0] != "#"] == left.split()


@pytest.mark.parametrize(
    ("text", "as_released"),
    [
        ("## **Log**\n- secret\n", Item("**log**")),
        ("## 🔴 Live State\n- secret\n", Item("🔴 live state")),
        ("## A\n<!--\n## Old\n- secret\n-->\n", Item("old")),
        ("##\xa0A\n- secret\n", Item("a")),
        ("## A\n\n# secret\n", Item("a", fold("# secret"))),
        ("## A\n\n# B\n- secret\n", Item("a", "- secret")),
    ],
)
def test_omissions_that_the_release_stored_still_apply(text, as_released):
    assert "secret" not in delivered(parse(text), as_released)


def test_conflict_markers_are_found_but_not_in_a_fence():
    assert damage.conflicts(Notes(sample("conflict"))) == [3] and not head_mentions(Notes(sample("conflict")))
    assert damage.conflicts(parse("```\n<<<<<<< HEAD\n```\n")) == []


@pytest.mark.parametrize(
    "line",
    [
        f"HEAD and remote: `{SHA}`, pushed",
        f"HEAD steht auf {SHA}",
        f"HEADは{SHA}です",
        f"当前HEAD为{SHA}。",
        f"HEAD сейчас на {SHA.upper()}",
        f"{SHA} (HEAD -> main)",
        f"**HEAD** (feature/x): {SHA}",
        f"HEAD {SHA}{'0' * 57}",
    ],
)
def test_a_claim_about_head_in_any_language(line):
    (mention,) = head_mentions(parse(f"## Estado actual\n- {line}\n"))
    assert mention.claimed.startswith(SHA)


@pytest.mark.parametrize(
    "line",
    [
        f"HEAD is pushed; image {SHA}",
        f"HEAD request gives etag {SHA}",
        f"HEAD is 3 ahead of {SHA}",
        f"HEAD was {SHA}",
        f"HEAD reverts {SHA}",
        f"upstream HEAD {SHA}",
        f"PR #12 HEAD: {SHA}",
        f"origin/HEAD {SHA}",
        f"HEAD~2 is {SHA}",
        "HEAD: 550e8400-e29b-41d4-a716-446655440000",
        f"HEAD sha256:{SHA}{'0' * 57}",
        f"HEAD {SHA}{'0' * 25}",
    ],
)
def test_other_hex_strings_are_no_claim(line):
    assert not any(mention.claimed for mention in head_mentions(parse(f"## Live state\n- {line}\n")))


@pytest.mark.parametrize(
    ("name", "text", "hidden"),
    [
        ("A", "## A\n```\nexport A=1\nexport B=2\n```\n| a |\n| b |\n\nlast\n", {3, 6}),
        ("", "---\na: 1\nb: 2\n---\nlast\n", {2}),
    ],
)
def test_set_leaves_omitted_lines_where_they_were(name, text, hidden):
    notes = parse(text)
    seen = notes.without(hidden).data.decode().replace("last", "new").replace("a: 1", "a: 3")
    assert (
        section_edits.set_section(notes, name, seen, hidden, NOW).data.decode().split()
        == text.replace("last", "new").replace("a: 1", "a: 3").split()
    )
