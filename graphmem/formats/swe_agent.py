"""SWE-agent's `.traj` files: `history` is what the model saw, and `trajectory` has each step's raw output."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphmem.formats.shape import Format, Parsed, Run
from graphmem.formats.source import Source
from graphmem.formats.unread import strictly
from graphmem.messages.content import expect, id_of, rest_of, text_of
from graphmem.messages.model import Notice, NotUnderstood, Part
from graphmem.messages.openai_chat import read_message
from graphmem.model.text import to_json

_USED = ("thought", "action", "message_type", "tool_call_ids", "cache_control")


def recognise(source: Source) -> bool:
    first = source.first
    if not isinstance(first, dict) or not isinstance(first.get("trajectory"), list):
        return False
    return "history" in first or any(isinstance(s, dict) and "observation" in s for s in first["trajectory"])


def read(source: Source) -> Iterator[Parsed]:
    for record in source.records():
        info = expect(expect(record, dict, "a run").get("info") or {}, dict, "`info`")
        fields = {"environment": record.get("environment"), "exit_status": info.get("exit_status")}
        yield Run(label="swe-agent", isolated=True, fields=rest_of(fields, []))
        yield Notice("a run's settings, statistics and copies of its prompts were left out")
        steps = _steps(source, expect(record.get("trajectory"), list, "`trajectory`"))
        yield from _read_history(source, expect(record.get("history") or [], list, "`history`"), steps)
        for step in steps:
            if said := step.get("response") or step.get("thought"):
                yield Part(kind="message", payload=text_of(said), role="assistant")
            yield from _read_lone_step(step)


def _steps(source: Source, trajectory: list[Any]) -> deque[dict[str, Any]]:
    """The steps, each with the directory that it began in."""
    steps: deque[dict[str, Any]] = deque()
    last = None
    for step in source.each("step", trajectory):
        state = expect(step, dict, "a step").get("state")
        if isinstance(state, str):
            # Old files give the state before the action, as text. New ones give the state after it.
            last = None
            with suppress(ValueError, RecursionError):
                state = json.loads(state)
        now = state.get("working_dir") if isinstance(state, dict) else None
        steps.append(step | {"cwd": last or now})
        last = now
    return steps


def _read_history(source: Source, history: list[Any], steps: deque[dict[str, Any]]) -> Iterator[Parsed]:
    """Takes from `steps` those that the history tells of."""
    waiting: dict[str, Any] | None = None
    call_id, acted = None, False
    for message in source.each("message", history):
        demo = expect(message, dict, "a message").get("is_demo")
        items = strictly(read_message, {name: value for name, value in message.items() if name not in _USED})
        yield from (item for item in items if isinstance(item, NotUnderstood))
        said = [item for item in items if isinstance(item, Part)]
        if demo:
            # An example in the prompt: none of its calls ran.
            yield from (replace(item, kind="message", tool=None, injected=True) for item in said)
        elif said[0].role == "assistant":
            if waiting:
                yield _result(waiting, call_id)
            action = text_of(message.get("action")).strip()
            step = steps.popleft() if steps and text_of(steps[0].get("action")).strip() == action else {}
            if action and not message.get("tool_calls"):
                said.append(bash_call(action))
            calls = [item for item in said if item.kind == "tool_call"]
            for call in calls:
                call.fields = call.fields | rest_of({"cwd": step.get("cwd")}, [])
            waiting, call_id, acted = step if calls else None, calls[0].call_id if calls else None, True
            yield from said
        elif waiting is not None or said[0].kind == "tool_result":
            ids = expect(message.get("tool_call_ids") or [said[0].call_id], list, "`tool_call_ids`")
            yield _result(waiting or {}, id_of(ids[0]) or call_id, said[0])
            yield from (replace(item, injected=True) for item in said[1:])
            waiting = None
        else:
            yield from (replace(item, injected=item.injected or acted) for item in said)
    if waiting:
        yield _result(waiting, call_id)


def _read_lone_step(step: dict[str, Any]) -> Iterator[Part]:
    if action := text_of(step.get("action")).strip():
        yield replace(bash_call(action), fields=rest_of({"cwd": step["cwd"]}, []))
        yield _result(step, None)
    elif observation := text_of(step.get("observation")):
        yield Part(kind="message", payload=observation, role="user", injected=True)


def _result(step: dict[str, Any], call_id: str | None, shown: Part | None = None) -> Part:
    """The step's raw output, with what the model was shown around it or in its place as a field."""
    result = Part(kind="tool_result", payload="", role="tool", call_id=call_id)
    result.fields = rest_of({"duration_seconds": step.get("execution_time")}, [])
    if shown and ("observation" not in step or not isinstance(shown.payload, str)):
        return replace(result, payload=shown.payload, fields=result.fields | shown.fields)
    result.payload = raw = text_of(step.get("observation"))
    if shown and (text := text_of(shown.payload)) != raw:
        if raw in text:
            result.fields["envelope"] = text.replace(raw, "{output}", 1) if raw else text
        else:
            result.fields["shown_characters"] = len(text)
    return result


def bash_call(command: str) -> Part:
    """An action that the model wrote as text."""
    return Part(kind="tool_call", payload=to_json({"command": command}), role="assistant", tool="bash")


FORMAT = Format("swe-agent", recognise, read)
