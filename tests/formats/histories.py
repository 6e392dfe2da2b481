"""Small histories, and ways to save and to compare them."""

import json


def say(role, content, **rest):
    return {"role": role, "content": content, **rest}


def call(id, name, arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return say("assistant", None, tool_calls=[{"id": id, "type": "function", "function": function}])


def answer(id, content):
    return say("tool", content, tool_call_id=id)


CHAT = [
    say("system", "You book hotels."),
    say("user", "What does the Zürich one cost?"),
    call("c1", "get_price", '{ "hotel":"ZRH_204" }'),
    answer("c1", "ZRH_204 costs $220"),
    say("assistant", "It costs $220."),
]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def save(path, content):
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def payloads(memory, **where):
    return [memory.read(event.id) for event in memory.events(**where)]


CHAT_PAYLOADS = [m["content"] or m["tool_calls"][0]["function"]["arguments"] for m in CHAT]
