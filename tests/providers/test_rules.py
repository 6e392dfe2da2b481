"""Each checker refuses what its provider would. Without this, a test that uses one could not fail."""

import pytest

from tests.providers.agents.anthropic import Claude, text, user
from tests.providers.agents.bedrock import Bedrock
from tests.providers.agents.gemini import Gemini
from tests.providers.agents.openai import Chat, Responses
from tests.providers.rules.anthropic import THINKING, blocks_of
from tests.providers.rules.common import Refused, without

MARK = {"type": "ephemeral"}


def history(agent, *moves):
    """The moves in turn, each played to its end."""
    messages = agent.opening()
    for move in moves:
        agent.then(getattr(agent, move))
        while agent.is_busy:
            messages += agent.step(messages)
    agent.check(messages)
    return messages


def refuses(agent, messages, reason):
    with pytest.raises(Refused, match=reason):
        agent.check(messages)


def claude(**options):
    return Claude(1, moves=["talk"], **options)


def unthinking(message):
    return message | {"content": [block for block in blocks_of(message) if block["type"] not in THINKING]}


def test_claude_refuses_thinking_kept_after_a_fold():
    messages = history(agent := claude(), "talk", "talk", "talk")
    folded = [
        messages[0],
        {"role": "assistant", "content": "Folded."},
        user(text("A digest.")),
        *messages[5:],
    ]
    refuses(agent, folded, "bound to another prefix")
    agent.check(list(map(unthinking, folded)))
    claude(bound=False).check(folded)


def test_claude_takes_thinking_left_out_at_either_end_but_not_a_gap():
    messages = history(agent := claude(), "talk", "talk", "talk")
    for at in (1, 5):
        agent.check([*messages[:at], unthinking(messages[at]), *messages[at + 1 :]])
    refuses(agent, [*messages[:3], unthinking(messages[3]), *messages[4:]], "thinking before is another")


def test_claude_refuses_thinking_that_was_put_back():
    messages = history(agent := claude(), "talk")
    later = agent.talk(list(map(unthinking, messages)))
    refuses(agent, [*messages, *later], "thinking before is another")


def test_claude_takes_marks_that_move_but_not_too_many_or_out_of_order():
    messages = history(agent := claude(), *["talk"] * 5)
    agent.check(claude(marks=["1h", "5m", "5m", "5m"]).marked(messages))
    refuses(agent, claude(marks=["5m"] * 5).marked(messages), "5 cache marks")
    refuses(agent, claude(marks=["5m", "1h"]).marked(messages), "1h cache mark after")
    messages[1]["content"][0]["cache_control"] = MARK
    refuses(agent, messages, "shape")


def test_older_claude_wants_the_open_turn_to_begin_with_thinking():
    messages = history(agent := claude(bound=False), "call", "call")
    refuses(agent, [messages[0], unthinking(messages[1]), *messages[2:]], "open turn")


@pytest.mark.parametrize(
    ("move", "damage", "reason"),
    [
        ("call", lambda m: [m[0], m[2]], "results without calls|must come first"),
        ("call", lambda m: [*m[:2], user(text("Go on."))], "calls without results"),
        ("call", lambda m: [*m[:2], user(text("Here."), *m[2]["content"])], "must come first"),
        ("only_think", lambda m: [m[0], unthinking(m[1]), m[2]], "empty"),
        ("search", lambda m: without(m, "encrypted_content"), "shape"),
        ("fetch", lambda m: without(m, "source"), "shape"),
        ("program", lambda m: [m[0], m[1] | {"content": m[1]["content"][2:]}, *m[2:]], "caller .* is gone"),
        ("cite", lambda m: [m[0], *m[3:]], "cited document is gone"),
        ("pause", lambda m: [m[0], *m[2:]], "no server call"),
        ("instruct", lambda m: [m[0], m[3], m[2]], "follows a system"),
        ("instruct", lambda m: [*m[:2], m[3]], "follows no user"),
        ("talk", lambda m: [*m, user({"type": "compaction", "signature": "s"})], "must come first"),
    ],
)
def test_claude_refuses(move, damage, reason):
    refuses(agent := claude(), damage(history(agent, move)), reason)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda m: [*m[:2], *m[3:]], "without a call"),
        (lambda m: m[:-1], "without results"),
        (lambda m: [*m[:3], m[1], *m[3:]], "without results"),
        (lambda m: [m[0] | {"cache_control": MARK}, *m[1:]], "shape"),
    ],
)
def test_openai_chat_refuses(damage, reason):
    refuses(agent := Chat(1), damage(history(agent, "call")), reason)


@pytest.mark.parametrize(
    ("move", "lost", "reason"),
    [
        ("call", "function_call", "without a call"),
        ("call", "function_call_output", "without outputs"),
        ("call", "reasoning", "lacks its reasoning"),
        ("talk", "message", "lacks its following"),
        ("approve", "mcp_approval_request", "is gone"),
        ("approve", "mcp_approval_response", "without responses"),
        ("program", "program", "is gone"),
        ("load_tools", "tool_search_call", "without a call"),
    ],
)
def test_openai_responses_refuses_an_item_without_its_partner(move, lost, reason):
    items = history(agent := Responses(1), *[move] * 4)
    refuses(agent, [item for item in items if item.get("type") != lost], reason)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda m: [m[0], m[2]], "do not match"),
        (lambda m: [m[0], {"role": "model", "parts": [{"text": "Folded."}]}, *m[1:]], "does not follow"),
        (lambda m: without(without(m, "thoughtSignature"), "thought_signature"), "thought signature"),
        (lambda m: [{"role": "user", "content": "A digest."}], "shape"),
    ],
)
def test_gemini_refuses(damage, reason):
    refuses(agent := Gemini(1), damage(history(agent, "call")), reason)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda m: [m[0], *m], "alternate"),
        (lambda m: [m[0], m[1], m[4]], "do not match"),
        (lambda m: [m[0], *m[3:]], "bound to another prefix"),
        (lambda m: [{"role": "user", "content": "A digest."}], "shape"),
        (lambda m: [user({"cachePoint": {"type": "default"}}, {"text": "Go."})], "cache point after"),
    ],
)
def test_bedrock_refuses(damage, reason):
    refuses(agent := Bedrock(1), damage(history(agent, "talk", "call")), reason)
