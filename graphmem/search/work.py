"""The signals of an agent's work. What was concluded, asked and found out counts for more than its echoes.

A script or a file has a question's words as often as the answer does, so matching alone cannot part them.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

from graphmem.model.events import Event
from graphmem.rules.outcomes import is_refusal, shows_failure, unwrapped
from graphmem.search.pool import Pool, Values

_THOUGHT = 0.7
_STEPS_BACK = 3
_NEARLY_ALL = 3


def is_statement(event: Event) -> bool:
    """Whether the user or the agent put this in their own words."""
    is_said = event.kind == "message" and event.role in ("user", "assistant") and not event.injected
    return is_said or event.kind == "reasoning"


def has_failed(result: Event, output: str) -> bool:
    text, code = unwrapped(output)
    return result.error or bool(code) or is_refusal(text) or shows_failure(text)


def statements(pool: Pool, matches: Values) -> Values:
    """A state is one too. In chat alone all is statement, so this would only repeat the match."""
    if not pool.working_sessions():
        return {}
    shares = {
        id: _THOUGHT if event.kind == "reasoning" else float(is_statement(event))
        for id, event in pool.events()
    }
    return {id: match * shares.get(id, 1) for id, match in matches.items()}


def conclusions(pool: Pool, matches: Values) -> Values:
    """What the agent says next after a step is about that step, in whatever words."""
    found: Values = defaultdict(float)
    for id, event in pool.events():
        if not is_statement(event) or event.role == "user":
            continue
        at = id
        for _ in range(_STEPS_BACK):
            before = pool.candidates.get(at := pool.previous.get(at, ""))
            if not before or not isinstance(step := before.node, Event) or step.kind == "message":
                break
            if step.kind == "tool_result":
                found[id] = max(matches[at], matches.get(step.call or "", 0))
                break
    return found


def outcomes(pool: Pool, worth: Mapping[str, float]) -> Values:
    """A result that, with its call, has nearly all of the query is what was asked for, and no echo."""
    found, whole = {}, math.fsum(worth.values())
    for id, event in pool.events():
        if event.kind == "tool_result":
            step = [pool.candidates[each].terms for each in (id, event.call) if each in pool.candidates]
            if held := [value for term, value in worth.items() if any(term in each for each in step)]:
                found[id] = (math.fsum(held) / whole) ** _NEARLY_ALL
    return found
