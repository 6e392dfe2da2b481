"""Reflection with a model. `Reflection` calls none, so anything that answers a prompt can be the model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

from graphmem.log.writer import Log
from graphmem.model.errors import InputError, ModelError
from graphmem.reflect.batches import Batch, next_batch
from graphmem.reflect.committing import commit
from graphmem.reflect.operations import Operations
from graphmem.reflect.progress import Progress
from graphmem.reflect.prompt import with_complaint
from graphmem.reflect.replies import states_in
from graphmem.reflect.report import ReflectReport
from graphmem.rendering.estimate import estimate_tokens

_REPLY_TOKENS = 1_000
"""Kept free under the cap for each reply."""
_TRIES, _MOST_FAILURES = 2, 2


class Responder(Protocol):
    """What reflection needs of `graphmem.agent.Model`."""

    def respond(self, messages: Sequence[dict[str, Any]], tools: Sequence[Any]) -> Any: ...


Reflector = Responder | Callable[[str], str]


class Reflection:
    """The prompts of a reflection, one at a time. Use `Memory.reflection`. It is not thread-safe."""

    def __init__(self, log: Log, max_events: int | None = None) -> None:
        self._log, self._max_events = log, max_events
        self._batch: Batch | None = None
        self._complaint = ""
        self._skipped: set[int] = set()
        self.report = ReflectReport()
        """All that has been done so far."""

    @property
    def prompt(self) -> str | None:
        """The prompt to answer next, or None when nothing is left. It stays until `apply` or `skip`."""
        while self._batch is None:
            left = self._max_events and self._max_events - self.report.events
            if left == 0 or (batch := next_batch(self._log.view(), self._skipped, left)) is None:
                return None
            if batch.prompt:
                self._batch, self._complaint = batch, ""
            else:
                self.report += commit(
                    self._log, "model", batch.epoch, batch.pending, batch.taken, lambda _: ()
                )
        return with_complaint(self._batch.prompt, self._complaint) if self._complaint else self._batch.prompt

    def apply(self, reply: str) -> ReflectReport:
        """Commit the states of a `reply` to the prompt that hold up, and report on it.

        A reply that cannot be read, or a first one whose states are all refused, raises `InputError`. Then
        nothing is committed, and the prompt asks again and says what was wrong.
        """
        if (batch := self._batch) is None:
            raise InputError("there is no prompt to reply to; read `prompt` first")
        try:
            operations = Operations(batch, states_in(reply), must_keep_one=not self._complaint)
            done = commit(self._log, "model", batch.epoch, batch.pending, batch.taken, operations.proposals)
        except InputError as error:
            self._complaint = str(error)
            raise
        done += ReflectReport(refused=tuple(operations.refused))
        self._batch = None
        self.report += done
        return done

    def skip(self) -> None:
        """Go on to the next prompt. This one's events are left for a later reflection."""
        if self._batch:
            self._skipped |= self._batch.taken
        self._batch = None


def reflect_by_model(
    log: Log, model: Reflector, max_events: int | None, max_tokens: int | None
) -> ReflectReport:
    reflection, spent, tries = Reflection(log, max_events), ReflectReport(), 0
    while len(spent.failures) < _MOST_FAILURES and (prompt := reflection.prompt):
        if max_tokens and spent.tokens + estimate_tokens(prompt) + _REPLY_TOKENS > max_tokens:
            break
        try:
            reply, cost = _ask(model, prompt)
        except ModelError as error:
            spent += ReflectReport(failures=(str(error),))
            break
        spent += cost
        try:
            reflection.apply(reply)
            tries = 0
        except InputError as error:
            if not (tries := (tries + 1) % _TRIES):
                spent += ReflectReport(failures=(str(error),))
                reflection.skip()
    view = log.view()
    return replace(reflection.report + spent, is_done=not Progress.of(view).pending(view, "model", 1))


def _ask(model: Reflector, prompt: str) -> tuple[str, ReflectReport]:
    counted = 0, 0
    if callable(model):
        reply = model(prompt)
    else:
        turn = model.respond([{"role": "user", "content": prompt}], [])
        reply, counted = turn.text, (turn.usage.input_tokens, turn.usage.output_tokens)
    read, written = counted[0] or estimate_tokens(prompt), counted[1] or estimate_tokens(str(reply))
    return reply, ReflectReport(prompts=1, input_tokens=read, output_tokens=written)
