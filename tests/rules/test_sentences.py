import pytest

from graphmem.rules.sentences import sentences, without_announcement, worth


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "It fails. See `a. B` in x.py, e.g. Line 3! Why?",
            ["It fails.", "See `a. B` in x.py, e.g. Line 3!", "Why?"],
        ),
        ("# Plan\n1. Stop it. Then wait\n- go", ["# Plan", "1. Stop it.", "Then wait", "- go"]),
        ("原因是缓存。已经修复！", ["原因是缓存。", "已经修复！"]),
        ("word " * 13 + "and\nmore. Next", ["word " * 13 + "and\nmore.", "Next"]),
        ("Run:\r\n```sh\r\nmake. All\r\n```\r\nDone", ["Run:", "make. All", "Done"]),
    ],
)
def test_text_splits_into_sentences_that_know_their_spans(text, expected):
    found = [*sentences(text)]
    assert [each.text for each in found] == [text[each.start : each.end] for each in found] == expected


@pytest.mark.parametrize(
    "sentence",
    ["Let me check the file.", "Now I'll also run the tests:", "Perfect!", "Thanks for waiting.", "---"],
)
def test_narration_is_worth_nothing(sentence):
    assert worth(sentence) == 0


def test_a_conclusion_outranks_a_plain_statement_and_that_a_guess_or_an_intention():
    conclusion, plain = worth("It hangs because the lock is held."), worth("Die Sperre wird gehalten.")
    assert conclusion > plain > max(worth("Maybe the lock is held."), worth("I'll rewrite the lock.")) > 0


def test_an_announcement_is_taken_off_the_end_of_a_finding():
    assert without_announcement("The build is clean, so let me run the tests.") == "The build is clean"
