import pytest

from graphmem.rules.standing import rules_in


@pytest.mark.parametrize(
    "rule",
    [
        "never run git push --force",
        "Looks good, and always sign your commits.",
        "From now on, use uv.",
        "I prefer small commits.",
        "Don't use tabs.",
        "You must never touch the vendor folder.",
        "N'utilise jamais sudo.",
    ],
)
def test_a_rule_is_found_in_its_own_words(rule):
    assert [text for text, _ in rules_in(f"Mend the build.\n{rule}\nThanks.")] == [rule]


@pytest.mark.parametrize(
    "message",
    [
        "Never mind, go on.",
        "The temp ref is never deleted.",
        "always calls showUsage on the root",
        "Should we always rebase?",
        "Do not edit files.",
        "Don't commit yet.",
        "```\nnever run this\n```",
        "A pasted review. " * 100 + "Don't use tabs.",
    ],
)
def test_a_remark_or_a_limit_on_one_task_is_no_rule(message):
    assert not any(rules_in(message))
