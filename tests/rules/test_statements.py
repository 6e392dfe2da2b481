import pytest

from graphmem.rules.standing import LASTING, LIKELY
from graphmem.rules.statements import statements_in


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Never run git push --force.", "rule"),
        ("I'm severely allergic to peanuts.", "constraint"),
        ("My son has a nut allergy.", "constraint"),
        ("I don't eat pork.", "constraint"),
        ("I usually prefer aisle seats.", "preference"),
        ("I can't stand horror films.", "preference"),
        ("I live in Lisbon.", "attribute"),
        ("We moved to Porto in May.", "attribute"),
        ("Ich bin allergisch gegen Nüsse.", "constraint"),
        ("Prefiero los trenes.", "preference"),
        ("我对花生过敏。", "constraint"),
        ("東京に住んでいます。", "attribute"),
    ],
)
def test_a_statement_is_found_with_its_span(sentence, kind):
    message = f"Hello there.\n{sentence}\nBook a table."
    (found,) = statements_in(message)
    assert (message[found.start : found.end], found.kind) == (sentence, kind)
    assert found.sureness >= LIKELY


@pytest.mark.parametrize(
    "message",
    [
        "Do I prefer tabs?",
        "I love that idea!",
        "I'd like to cancel my order.",
        "I prefer the second option.",
        "For this task I prefer a quick fix.",
        'Translate "I live in Paris" into French.',
        "> Hello. I am allergic to nuts.",
        "```\nI hate Mondays.\n```",
        "Tell me what happens if I am allergic to it.",
    ],
)
def test_questions_quotations_and_passing_wishes_are_no_statements(message):
    assert [*statements_in(message)] == []


def test_a_statement_is_taken_from_before_a_question():
    message = "I avoid dairy, so what can I cook?"
    (found,) = statements_in(message)
    assert found.text == message[found.start : found.end] == "I avoid dairy"


def test_a_long_message_is_less_surely_the_users_own():
    (found,) = statements_in("I am allergic to nuts. I like jazz. " + "Some pasted words. " * 80)
    assert found.sureness < LASTING
