import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.search.snippets import snippet
from sessions_app.search.words import fold, occurrences, parse, tidy, words_of


def test_words_are_split_at_scripts_signs_and_capitals():
    assert {"redis", "超时", "超", "修复", "timeouterror", "error", "max", "age"} <= words_of(
        "请修复Redis连接超时 ReadTimeoutError max_age"
    )


def test_the_index_tells_a_joined_name_from_its_words_apart():
    [term] = parse("os.path")
    assert term.words <= words_of("import os.path")
    assert not term.words <= words_of("The os has a path. So")


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ('Redis  "connection   Lost" redis', ["redis", "connection lost"]),
        ('say"what" 5" “连接 超时”', ['say"what"', '5"', "连接 超时"]),
        (' " " ', []),
        ("a b c d e f g h i j k l M", ["a b c d e f g h i j k l m"]),
    ],
)
def test_a_query_is_words_and_phrases(query, terms):
    assert [term.text for term in parse(query)] == terms


@settings(deadline=None, max_examples=300)
@given(
    st.text(st.sampled_from("aBbc İΣß1_-'\\连接é\u0301🎉") | st.characters(codec="utf-8"), max_size=60),
    st.data(),
)
def test_the_index_has_the_words_of_whatever_occurs_in_a_text(raw, data):
    text = tidy(raw.replace("\0", ""))
    start = data.draw(st.integers(0, len(text)))
    words = words_of(text)

    assert len(fold(text)) == len(text)
    for term in parse(text[start : data.draw(st.integers(start, len(text)))]):
        assert term.words or term.prefix
        if len(term.text) > 1 and any(occurrences(term, text, fold(text))):
            assert term.words <= words
            assert any(word.startswith(term.prefix or "") for word in words)


def test_a_snippet_surrounds_the_first_match_and_joins_overlapping_ones():
    text = "🎉 filler " * 30 + "timeout" + " more" * 100 + " timeout"
    at = text.index("timeout")

    shown, [(start, end)] = snippet(text, [(at + 2, at + 7), (at, at + 4), (len(text) - 7, len(text))])

    assert (shown[0], shown[start:end], shown[-1]) == ("…", "timeout", "…")
