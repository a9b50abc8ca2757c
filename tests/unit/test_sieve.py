"""The sieve may let too much through, but must never turn down a row that has the words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workfaced.conversation.query import Query
from workfaced.notes.text import searchable

UNREAD = st.lists(st.sampled_from([*"*_`~[]\\", "\x1b[0m", "\x1b[38;5;196m"]), max_size=3).map("".join)
# Lengths around those at which a long row is cut into stretches.
FILLER = st.builds(
    str.__mul__, st.sampled_from(["so ", "4 ", "4", "x", "W "]), st.sampled_from([0, 1, 682, 1023, 2046, 20_000])
)


def row(text, **options):
    return json.dumps({"uuid": "4", "text": text}, **options).encode()


@given(
    st.sampled_from(["E4471", "404", "wombat", "v1.200", "signature", "eaten", "bug", "x2y"]), FILLER, FILLER, st.data()
)
def test_a_word_gets_through_whatever_unread_signs_stand_in_it(word, before, after, data):
    written = "".join(letter + data.draw(UNREAD) for letter in word.upper())
    assert Query(word).sieve.may_hold(row(before + written + after))
    assert Query(word).file_sieve.may_hold(row(before + written + after))


@pytest.mark.parametrize("offset", range(2035, 2055))
@pytest.mark.parametrize(("word", "written"), [("4471", b"44*71"), ("wombat", b"Wom*bat")])
def test_a_word_gets_through_at_the_edge_of_a_stretch(word, written, offset):
    assert Query(word).sieve.may_hold(written[:1] + b" " * offset + written + b" and so on" * 2000)


@pytest.mark.parametrize("is_escaped", [False, True])
@pytest.mark.parametrize(
    ("word", "text"), [("muller", "Müller"), ("strasse", "Straße"), ("4471", "４４７１"), ("4471", "x ４4７1")]
)
def test_letters_that_read_as_others_get_through(word, text, is_escaped):
    assert Query(word).sieve.may_hold(row(text, ensure_ascii=is_escaped))


@given(st.text("usüuÜ\u0308ßﬆｕ＊*жЖй語🎉", min_size=1, max_size=8), st.data(), st.booleans())
def test_any_part_of_a_text_gets_it_through(text, data, is_escaped):
    read = searchable(text)
    start = data.draw(st.integers(0, len(read)))
    end = data.draw(st.integers(start, len(read)))
    query = Query(read[start:end])
    written = json.dumps(text, ensure_ascii=is_escaped).encode()
    assert query.sieve.may_hold(written) and query.file_sieve.may_hold(written)


def test_another_script_does_not_get_a_row_through():
    assert not Query("wombat").sieve.may_hold(row("вомбат 袋熊 🎉 café", ensure_ascii=False))


@pytest.mark.parametrize("word", ["E4471", "wombat", "eaten"])
def test_a_row_without_the_word_is_turned_down(word):
    assert not Query(word).sieve.may_hold(row("E447 1, E4472, a womb at C:\\users\n" * 1000))


@pytest.mark.parametrize(
    "spelling", ["Zürich", "Z\u0075\u0308rich", "ｚurich", "𝐳urich", "ẓurich", "ZURICH", "z**uri**ch", "zu\x1b[31mrich"]
)
@pytest.mark.parametrize("is_ascii", [False, True])
def test_a_whole_file_is_not_ruled_out_for_a_word_that_is_spelt_in_another_way(spelling, is_ascii):
    def rows(text):
        return json.dumps({"text": f"naïve ✔️ {'x ' * 200}{text} {'y ' * 200}"}, ensure_ascii=is_ascii).encode()

    sieve = Query("zurich").file_sieve
    assert sieve.may_hold(rows(spelling)) and not sieve.may_hold(rows("Genève"))


@pytest.mark.parametrize("word", ["u00fc", "ufeff"])
def test_a_whole_file_is_not_ruled_out_for_a_word_that_looks_like_an_escape(word):
    assert Query(word).file_sieve.may_hold(row(f"it prints \\{word} first"))


def test_a_whole_file_is_not_ruled_out_for_a_word_in_saved_output_with_colours():
    assert Query("E4471").file_sieve.may_hold(b"error \x1b[1mE4\x1b[31m471\x1b[0m")


@pytest.mark.parametrize("word", ["E4471", "wombat", "eaten"])
def test_a_whole_file_with_only_parts_of_the_word_is_ruled_out(word):
    assert not Query(word).file_sieve.may_hold(row("F4471, a combat, a womb at Köln, beate n\n" * 100))
