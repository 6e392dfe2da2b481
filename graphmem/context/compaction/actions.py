"""What was done, a line for each step."""

from collections import Counter
from collections.abc import Sequence

from graphmem.context.compaction.history import FoldedEvents, Said, brief
from graphmem.model.events import Event
from graphmem.model.text import one_line
from graphmem.rendering.budget import TokenBudget

_CALL_CHARS, _RESULT_CHARS, _REPLY_CHARS = 80, 60, 200
# A change or an answer to the user matters for longer than a look-up does.
_LASTING = 5
_TOOLS_NAMED = 5


def action_history(history: FoldedEvents, budget: TokenBudget) -> list[str]:
    latest = [each for each in history.latest if each.event.seq > history.since]
    results = {each.event.call: each for each in latest if each.event.kind == "tool_result"}
    steps: dict[int, tuple[float, str]] = {}
    for each, following in zip(latest, [*latest[1:], None], strict=False):
        event = each.event
        if event.kind == "tool_call":
            result = results.get(event.id)
            lasting = bool(result and result.event.changes)
            steps[event.seq] = (each.age + 1) / (_LASTING if lasting else 1), _step(event, result)
        elif event.kind == "message" and event.role == "assistant" and each.text.strip():
            lasting = following is None or following.event.role == "user"
            line = f"{event.id} said: {one_line(each.text, _REPLY_CHARS)}"
            steps[event.seq] = (each.age + 1) / (_LASTING if lasting else 1), line
    calls = [each.event for each in latest if each.event.kind == "tool_call"]
    if calls and not budget.take(_left_out(calls)):
        return []
    chosen: set[int] = set()
    for seq in sorted(steps, key=lambda seq: (steps[seq][0], -seq)):
        if not budget.take(steps[seq][1]):
            break
        chosen.add(seq)
    others = [call for call in calls if call.seq not in chosen]
    return [*([_left_out(others)] if others else []), *(steps[seq][1] for seq in sorted(chosen))]


def _step(call: Event, result: Said | None) -> str:
    line = f"{call.id} {brief(call, _CALL_CHARS)}"
    if result is None:
        return line
    if result.outdated_by:
        return f"{line} → {result.event.id}, superseded by {result.outdated_by}"
    failed = " failed:" if result.event.error else ""
    return f"{line} → {result.event.id}{failed} {one_line(result.text, _RESULT_CHARS) or '(no output)'}"


def _left_out(calls: Sequence[Event]) -> str:
    tools = Counter(one_line(call.tool or "", 40) for call in calls).most_common(_TOOLS_NAMED)
    named = ", ".join(f"{tool} ×{times}" for tool, times in tools)
    return f"Not listed, from {calls[0].id} to {calls[-1].id}: {named}"
