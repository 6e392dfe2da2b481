"""Made-up runs in the three formats, and each API's rules for a valid list."""

import base64
import json
import random
from itertools import pairwise

from hypothesis import strategies as st

from graphmem.context.compaction.sizes import size_of
from graphmem.messages.dialects import read_live
from graphmem.rendering.estimate import estimate_tokens

SYSTEM = {"role": "system", "content": "You are a careful agent."}
WORDS = ("order", "parcel", "the", "was", "late", "refund", "depot", "sent", "again", "checked")
TEXTS = {
    "prose": lambda chance, size: " ".join(chance.choices(WORDS, k=size // 6)),
    "cjk": lambda chance, size: "".join(chr(chance.randrange(0x4E00, 0x9FA5)) for _ in range(size // 3)),
    "base64": lambda chance, size: base64.b64encode(chance.randbytes(size // 2)).decode(),
    "json": lambda chance, size: json.dumps([{"id": chance.getrandbits(30)} for _ in range(size // 24)]),
    "code": lambda chance, size: "".join(
        f"    row_{chance.randrange(99)} = table[{n}].get('key')\n" for n in range(size // 36)
    ),
}


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def chat_step(calls, thinks=False):
    """`calls` has an id, arguments and an output for each."""
    asked = [
        {"id": id, "type": "function", "function": {"name": "look", "arguments": json.dumps(arguments)}}
        for id, arguments, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": output} for id, _, output in calls]
    return [{"role": "assistant", "content": None, "tool_calls": asked}, *results]


def anthropic_step(calls, thinks=False):
    thought = {"type": "thinking", "thinking": f"Next is {calls[0][0]}.", "signature": f"sig-{calls[0][0]}"}
    uses = [{"type": "tool_use", "id": id, "name": "look", "input": arguments} for id, arguments, _ in calls]
    results = [{"type": "tool_result", "tool_use_id": id, "content": output} for id, _, output in calls]
    return [reply([thought] * thinks + uses), user(results)]


def responses_step(calls, thinks=False):
    thought = {"type": "reasoning", "id": f"rs-{calls[0][0]}", "summary": [], "encrypted_content": "x" * 80}
    asked = [
        {"type": "function_call", "call_id": id, "name": "look", "arguments": json.dumps(arguments)}
        for id, arguments, _ in calls
    ]
    results = [{"type": "function_call_output", "call_id": id, "output": output} for id, _, output in calls]
    return [thought] * thinks + asked + results


STEPS = {"openai-chat": chat_step, "anthropic": anthropic_step, "openai-responses": responses_step}


def run(format, seed, steps=20, *, sizes=(0, 60, 400, 1_200), kinds=("prose", "code")):
    """What is added before each model call: parallel calls, repeated ids and messages, new requests."""
    chance = random.Random(seed)

    def text():
        return TEXTS[chance.choice(kinds)](chance, chance.choice(sizes))

    yield [*[SYSTEM] * (format != "anthropic"), user("Find the late parcels. Never refund twice.")]
    fresh_turn = True
    for step in range(steps):
        if chance.random() < 0.15:
            yield [reply(chance.choice(["Done.", text() or "Hm."])), user(chance.choice(["Go on.", "Yes"]))]
            fresh_turn = True
            continue
        calls = [
            (f"call-{step % 7}-{n}", {"query": text() if chance.random() < 0.3 else "all"}, text())
            for n in range(chance.choice([1, 1, 1, 3]))
        ]
        yield STEPS[format](calls, thinks=fresh_turn or chance.random() < 0.1)
        fresh_turn = False


formats, seeds = st.sampled_from(list(STEPS)), st.integers(0, 10**6)


def tokens(messages, count=estimate_tokens):
    return sum(size_of(read_live(message), count) for message in messages)


def blocks(message, type):
    content = message.get("content")
    return [each for each in content if each["type"] == type] if isinstance(content, list) else []


def check(format, messages):
    """Calls and results are paired and in order, and arguments are JSON."""
    waiting = []
    for message in messages:
        answers = [message[name] for name in ("tool_call_id",) if name in message]
        answers += [message["call_id"]] if message.get("type") == "function_call_output" else []
        answers += [each["tool_use_id"] for each in blocks(message, "tool_result")]
        assert answers == waiting[: len(answers)]
        assert answers or not waiting or message.get("type") == "function_call"
        waiting = waiting[len(answers) :]
        calls = [each["function"] | each for each in message.get("tool_calls", ())]
        calls += [message | {"id": message["call_id"]}] if message.get("type") == "function_call" else []
        assert all(isinstance(json.loads(each["arguments"]), dict) for each in calls)
        assert all(isinstance(each["input"], dict) for each in blocks(message, "tool_use"))
        waiting += [each["id"] for each in (*calls, *blocks(message, "tool_use"))]
    assert not waiting
    if format == "anthropic":
        assert [each["role"] for each in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
        turn = max(at for at, each in enumerate(messages[::2]) if not blocks(each, "tool_result")) * 2
        assert turn == len(messages) - 1 or messages[turn + 1]["content"][0]["type"] == "thinking"
    for message, following in pairwise(messages):
        if message.get("type") == "reasoning":
            assert message["id"] == f"rs-{following['call_id']}"


def said(memory):
    return [(each.kind, memory.read(each.id), each.call) for each in memory.events()]
