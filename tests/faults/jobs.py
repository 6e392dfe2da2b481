"""Endless work in numbered steps, and what a memory must hold after any number of them."""

import io
import json
import random
from unittest import mock

from graphmem import Quote, State
from graphmem.stores.blobs import INLINE_BYTES
from tests.support import hooks

COUNT_EVENTS = "MATCH (e:Event {namespace: $namespace}) RETURN count(e) AS n"


def small_batches(module):
    """So that a short import or intake has several transactions to be stopped between."""
    return mock.patch(f"graphmem.ingest.{module}.BATCH_EVENTS", 5)


class Job:
    """A step can be tried again. Each job keeps to a session of its own name."""

    atomic = True
    """Whether a step is all or nothing. If not, an interrupted one leaves a first part."""

    def __init__(self, name=None):
        self.name = name or type(self).__name__.lower()

    def step(self, memory, n):
        raise NotImplementedError

    def made(self, n):
        """What step `n` adds to `held`."""
        raise NotImplementedError

    def held(self, memory):
        return hooks.texts(memory, session=self.name, kind=["message", "tool_result"])

    def after(self, steps):
        return [each for n in range(steps) for each in self.made(n)]


class Messages(Job):
    def step(self, memory, n):
        memory.session(self.name).message("assistant" if n % 2 else "user", *self.made(n), key=str(n))

    def made(self, n):
        return [f"{self.name} asks about ORDER_{n}"]


class Tools(Job):
    def step(self, memory, n):
        memory.session(self.name).tool("next", {"after": f"ORDER_{n}"}, self.made(n)[1], key=str(n))

    def made(self, n):
        return [{"after": f"ORDER_{n}"}, f"Then comes ORDER_{n + 1}"]

    def held(self, memory):
        events = memory.events(session=self.name)
        return [each.arguments if each.kind == "tool_call" else memory.read(each.id) for each in events]


class Blobs(Job):
    def step(self, memory, n):
        memory.session(self.name).tool("download", {"part": n}, *self.made(n), key=str(n))

    def made(self, n):
        return [random.Random(f"{self.name} {n}").randbytes(4 * INLINE_BYTES)]


class Deltas(Job):
    """Each delta adds a chain of states, whose first link supersedes that of the last chain."""

    def step(self, memory, n):
        session = memory.session(self.name)
        source = session.message("user", "The price has changed", key="source")
        first, *rest = ids = self.made(n)
        cites, old = [Quote(event=source.id, text="price")], self.made(n - 1)[:1] if n else []
        states = [State(id=first, type="attribute", summary=f"It costs {n}", cites=cites, supersedes=old)]
        states += [
            State(id=id, type="judgement", summary="So buy", derived_from=[ground])
            for id, ground in zip(rest, ids, strict=False)
        ]
        session.update(add=states, key=str(n))

    def made(self, n):
        return [f"{self.name}-{n}-{link}" for link in range(6)]

    def held(self, memory):
        return [state.id for state in memory.states(session=self.name, status=None)]


class Compact(Job):
    atomic = False

    def step(self, memory, n):
        memory.session(self.name).compact(chat(self.after(n + 1)), budget=1_500)

    def made(self, n):
        return [f"Turn {turn} of round {n}. " + "It goes on. " * 40 for turn in range(6)]


class Import(Job):
    """A transcript that grows, and is imported again each time."""

    atomic = False

    def __init__(self, lines=40):
        super().__init__()
        self._lines = lines

    def step(self, memory, n):
        with small_batches("batches"):
            memory.import_file(io.BytesIO(json.dumps(chat(self.after(n + 1))).encode()), session=self.name)

    def made(self, n):
        return [f"Line {line} of PART_{n}" for line in range(self._lines)]


class Intake(Job):
    """Hooks record in the even steps, and a read takes their records in during the odd ones."""

    atomic = False

    def step(self, memory, n):
        for text in self.made(n):
            memory._log.spool.append(hooks.tool(text, text, session=self.name))
        if n % 2:
            with small_batches("drain"):
                assert memory.seq

    def made(self, n):
        return [] if n % 2 else [f"output_{n}_{call}" for call in range(16)]

    def held(self, memory):
        return hooks.texts(memory, kind="tool_result")


class Projection(Deltas):
    def step(self, memory, n):
        super().step(memory, n)
        assert memory.cypher(COUNT_EVENTS) == [{"n": memory.seq}]


def chat(texts):
    return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
