"""The agent's side of one simulation. Messages are tau2's own, as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from benchmarks.variants import Variant
from graphmem import Event, Memory
from graphmem.agent import Agent, Call, Model, Outcome, Tool, Turn, Usage
from graphmem.tools.repair import unpacked

Data = Mapping[str, Any]

GAVE_UP = "I could not work that out. Please tell me again what you need."


class Conversation:
    """The harness sees text or calls of the domain's tools. Memory tools are used within the agent's turn."""

    def __init__(
        self,
        model: Model,
        schemas: Iterable[Data],
        memory: Memory,
        *,
        instructions: str,
        variant: Variant,
        budget: int,
        task: str,
        history: Iterable[Data] = (),
    ) -> None:
        # Trials of a task must not see each other, and would choose the same state ids.
        self.memory = memory.namespace(uuid4().hex[:12])
        functions = (schema["function"] for schema in schemas)
        self._agent = Agent(
            model,
            [Tool(each["name"], each["description"], each["parameters"]) for each in functions],
            self.memory,
            session=task,
            instructions=instructions,
            budget=budget,
            memory_tools=variant.tools,
            isu=variant.isu,
            psa=variant.psa,
        )
        self._budget = budget
        self._record(history)

    def respond(self, message: Data) -> dict[str, Any]:
        """The next message, with the usage of every model turn that it took."""
        if message["role"] == "user":
            return self._reply(self._agent.run(message["content"]))
        for result in message.get("tool_messages") or [message]:
            self._agent.result(result["id"], result["content"] or "", error=result["error"])
        return self._reply(self._agent.resume())

    def _reply(self, outcome: Outcome) -> dict[str, Any]:
        text = outcome.text
        if outcome.stop == "steps":
            # tau2 leaves a simulation that raises out of its scores, which would flatter the agent.
            self._agent.session.message("assistant", text := GAVE_UP)
        calls = [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in outcome.calls]
        used = outcome.usage
        return {
            "role": "assistant",
            **({"tool_calls": calls} if calls else {"content": text}),
            "usage": {"prompt_tokens": used.input_tokens, "completion_tokens": used.output_tokens},
            "raw_data": {
                "namespace": self.memory.name,
                "budget": self._budget,
                "model_turns": outcome.steps,
                "stop": outcome.stop,
            },
        }

    def _record(self, history: Iterable[Data]) -> None:
        """Some tasks begin in the middle of a conversation, even between a call and its result."""
        session = self._agent.session
        calls: dict[str, Event] = {}
        for turn, message in enumerate(history):
            if message["role"] == "tool":
                session.result(calls[message["id"]], message["content"] or "", error=message["error"])
            elif message.get("tool_calls"):
                for call in message["tool_calls"]:
                    fields = {"call_id": call["id"], "turn": turn}
                    calls[call["id"]] = session.call(call["name"], call["arguments"], fields=fields)
            else:
                session.message(message["role"], message["content"])


def tau2_messages(messages: Sequence[Data]) -> list[dict[str, Any]]:
    """The loop's prompt, as tau2's model client takes it."""
    converted = []
    for message in messages:
        each = {"role": message["role"], "content": message["content"]}
        if message["role"] == "tool":
            each["id"] = message["tool_call_id"]
        elif calls := message.get("tool_calls"):
            each |= {"content": message["content"] or None, "tool_calls": [*map(_tau2_call, calls)]}
        converted.append(each)
    return converted


def turn_of(message: Data) -> Turn:
    """The reply of tau2's model client, as the loop takes it."""
    used = message["usage"] or {}
    return Turn(
        text=message["content"] or "",
        calls=[Call(each["name"], each["arguments"], each["id"]) for each in message["tool_calls"] or ()],
        usage=Usage(used.get("prompt_tokens", 0), used.get("completion_tokens", 0)),
    )


def _tau2_call(call: Data) -> dict[str, Any]:
    written = call["function"]["arguments"]
    arguments = unpacked(written)
    return {
        "id": call["id"],
        "name": call["function"]["name"],
        # tau2 takes only an object, which arguments that `compact` cut may no longer be.
        "arguments": arguments if isinstance(arguments, dict) else {"arguments": written},
    }
