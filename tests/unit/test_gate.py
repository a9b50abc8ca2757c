"""Whatever is hidden, and wherever it stands, no text for a model holds a telling part of it."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.notes import TOKEN
from workfaced.conversation.matching import excerpt
from workfaced.conversation.message import Message
from workfaced.conversation.windows import windows
from workfaced.gate import OMITTED, UNCHECKED, Gate
from workfaced.handover import brief
from workfaced.handover.quotes import quote_messages
from workfaced.notes import rewording
from workfaced.notes.choices import Choices, Item
from workfaced.notes.curated import Curated
from workfaced.notes.document import Notes
from workfaced.notes.redacted_lines import earlier_forms
from workfaced.notes.redaction import Redaction
from workfaced.reality.identity import without_login

TELLING = 6


def omitting(*lines, beside=""):
    text = "## Live state\n" + "".join(f"- {line}\n" for line in lines) + beside
    return Curated(Notes(text.encode()), Choices(tuple(Item("live state", f"- {line}") for line in lines)))


# What is hidden is in capitals and digits, and what surrounds it is not, so that any piece of it can be told.
_word = st.text(string.ascii_uppercase + string.digits, min_size=TELLING, max_size=12)
_words = st.lists(_word, min_size=6, max_size=12, unique_by=lambda word: word[:TELLING])
_token = st.permutations(list(string.ascii_uppercase + string.digits)).map(lambda it: "ghp" + "_" + "".join(it))
_filler = st.builds(lambda text, times: text * times, st.text("abc é😀\n,", max_size=30), st.integers(0, 400))


@st.composite
def hidden_text(draw):
    """A gate, and a text that it must hide. One kind of hidden text may stand inside another."""
    kind = draw(st.sampled_from(["omitted", "redacted", "credential", "omitted credential", "omitted redacted"]))
    words = draw(_words)
    inner = draw(_token) if "credential" in kind else " ".join(words[2:-2])
    whole = " ".join([*words[:2], inner, *words[-2:]]) if " " in kind else inner
    redacted = tuple(Redaction(inner).fingerprints()) if "redacted" in kind else ()
    stored = Redaction(inner).text(whole) if redacted else whole
    gate = Gate([omitting(stored)] if "omitted" in kind else [], redacted)
    return gate, draw(st.sampled_from([" ", "\n  ", "\t"])).join(whole.split())


@given(hidden_text(), _filler, _filler, st.integers(20, 3000), st.integers(-40, 60))
def test_no_way_of_quoting_or_cutting_leaves_a_telling_part(hidden, before, after, limit, offset):
    gate, secret = hidden
    text = f"{before} {secret} {after}"
    edge = max(len(before) + offset, 0)
    window = next(windows(Message("result", text, 0), gate.margin))
    outputs = [
        gate.clean(text).shortened(edge),
        gate.clean(text).ending(limit),
        gate.clean(text, 0, edge),
        gate.clean(text, edge, edge + limit),
        excerpt(window.narrowed(edge, edge + limit, gate.margin).gated(gate), ["abc"]),
        quote_messages([Message("owner", text, 0), Message("question", text, 0)], gate, limit),
        getattr(brief.keep(text, gate, 0), "text", ""),
    ]
    pieces = {word[start : start + TELLING] for word in secret.split() for start in range(len(word) - TELLING + 1)}
    # A tag's checksum is in digits too.
    telling = [piece for piece in pieces if not piece.isdigit()]
    assert [piece for piece in telling if any(piece in output for output in outputs)] == []


def test_an_omitted_sentence_with_a_credential_in_it_goes_whole():
    line = "Dana leaked the prod login, password: Tr0ub4dor3x and HR is looking into it"
    assert Gate([omitting(line)]).clean_quotation(f"So: {line}. Go on.") == f"So: {OMITTED}. Go on."


def test_a_line_of_many_backticked_names_is_found_beside_an_earlier_wording():
    names = [f"`name_{number}`" for number in range(31)]
    line, earlier = (" ".join([*names, end]) for end in ("are dropped", "may go"))
    assert Gate([omitting(line)]).clean(f"{earlier}\n{line}") == f"{earlier}\n`{OMITTED}"


def test_once_its_time_is_spent_a_gate_quotes_nothing_more():
    gate = Gate(seconds=1e-9)
    assert [gate.clean_quotation("one"), gate.clean_quotation("two"), gate.clean("notes")] == [
        "one",
        UNCHECKED,
        "notes",
    ]


@pytest.mark.parametrize(
    ("omitted", "new", "is_alike"),
    [
        ("the slow query is the join on refunds", "the slow query is probably the join on refunds", True),
        ("the slow query is the join on refunds", "2026-10-03 14:20 — The slow query: the JOIN on refunds.", True),
        ("慢查询的原因是退款表的连接", "慢查询的原因可能是退款表的连接", True),
        ("the slow query is the join on refunds", "the refunds table has an index now", False),
        ("none yet", "none so far", False),
    ],
)
def test_a_new_line_is_like_an_omitted_one_if_it_has_most_of_its_words(omitted, new, is_alike):
    after = omitting(omitted, beside=f"- {new}\n")
    assert rewording.resembling(after) == ([2] if is_alike else [])
    assert ("line 3" in rewording.warning_for_writer(omitting(omitted), after)) == is_alike
    assert rewording.warning_for_writer(after, after) == ""


def test_a_redacted_line_shows_its_text_only_where_one_earlier_line_fits():
    def found(*earlier):
        return {
            it.texts for it in earlier_forms(earlier, ["- the code is [redacted], use it", "- kept"]) if it.is_certain
        }

    assert found("- kept", "- gone", "- the code is Zq9 hunter2, use it") == {("Zq9 hunter2",)}
    assert found("- the code is first, use it", "- the code is second, use it") == set()


@pytest.mark.parametrize("password", ["s3cr/et9", "s3cr@et9", "s3cr#et9", "s3cr?et9", "s3cr:et9", "123/s3cret9", TOKEN])
@pytest.mark.parametrize(
    "form",
    [
        "https://me:{}@example.com/a/b.git",
        "https://{}@example.com/a/b",
        "ssh://me:{}@example.com:22/a/b.git",
        "me:{}@example.com:a/b.git",
        "helper::https://me:{}@example.com/a/b",
        "https://example.com/a/b?token={}",
        "ext::sshpass -p {} ssh example.com",
        "https://me:{}/a/b",
    ],
)
def test_no_form_of_a_remote_keeps_its_password(form, password):
    remote = without_login(form.format(password), "/work/repo")
    assert remote == "example.com/a/b" if "@example" in form else "s3cr" not in remote or "123/" in password
    assert "ab3de" not in remote.lower()


@pytest.mark.parametrize("url", ["git@Example.com:a/b.git", "https://example.com/a/b/", "ssh://git@example.com:22/a/b"])
def test_every_plain_form_of_a_remote_reads_the_same(url):
    assert without_login(url, "/work/repo") == "example.com/a/b"
    assert without_login("../bare", "/work/repo") == without_login("file:///work/bare/.git", "/x") == "/work/bare"
