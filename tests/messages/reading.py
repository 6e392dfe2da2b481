"""What tests of dialects ask of a message and of a memory."""

import json
import re
from copy import deepcopy

from graphmem.context.compaction.previews import Previewer
from graphmem.context.compaction.sizes import size_of
from graphmem.messages.dialects import read_live, read_message
from graphmem.messages.model import NotUnderstood, Part
from graphmem.messages.steps import Steps
from graphmem.model.errors import InputError
from graphmem.rendering.estimate import estimate_tokens

PNG = b"\x89PNG\xfb\xff\xfe" * 3
LONG = "START " + "is full. " * 3000 + "END"


def parts(message):
    return [piece for piece in read_message(message) if isinstance(piece, Part)]


def read(message):
    return [(part.kind, part.payload) for part in parts(message)]


def counted(message):
    return [piece.kind for piece in read_message(message) if isinstance(piece, NotUnderstood)]


def tokens(messages):
    return sum(size_of(read_live(each), estimate_tokens) for each in messages)


def handles(messages):
    return re.findall(r"cut: memory_disclose (e\d+)", json.dumps(messages, default=str))


def history(memory, session):
    """Each event, with the arguments of the call that it answers."""
    events = [*memory.events(session=session)]
    calls = {event.id: memory.read(event.id) for event in events if event.kind == "tool_call"}
    return [(each.kind, each.role, each.tool, memory.read(each.id), calls.get(each.call)) for each in events]


def previewed(memory, messages, budget=1200):
    """Compacts a list whose last step is too long, and checks what holds in every dialect."""
    before, session = deepcopy(messages), memory.session("s")
    sent = session.compact(messages, budget)
    logged = history(memory, "s")
    assert messages == before
    assert sent != messages
    assert tokens(sent) <= budget
    session.compact(sent, budget)
    assert history(memory, "s") == logged
    return sent


def damaged(value):
    """Every copy in which one value is missing, or is of another type."""
    yield from (None, 7, "x", [], {}, [7], [{}], {"x": []}, True)
    if isinstance(value, dict):
        for name, each in value.items():
            yield {key: value[key] for key in value if key != name}
            yield from (value | {name: other} for other in damaged(each))
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in damaged(each))


def refusals(messages):
    """How many damaged copies are refused. Any other error, also in a preview, fails the test."""
    refused = 0
    for each in (copy for message in messages for copy in damaged(message)):
        try:
            for member in Steps([each]).members:
                message = read_live(member)
                Previewer(estimate_tokens, True).least_size(message)
                message.dialect.breakpoints(message.data)
        except InputError:
            refused += 1
    return refused
