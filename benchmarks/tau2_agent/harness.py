"""The classes that tau2 calls. The model is reached through tau2's own client, as its `llm_agent` does."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from tau2.agent.llm_agent import LLMAgent
from tau2.data_model.message import AssistantMessage
from tau2.registry import registry
from tau2.utils.llm_utils import generate, to_tau2_messages

from benchmarks.tau2_agent.conversation import Conversation, Data, tau2_messages, turn_of
from benchmarks.variants import VARIANTS, Variant
from graphmem import Memory
from graphmem.agent import Tool, Turn
from graphmem.tools.specs import FORMATS


class GraphmemAgent(LLMAgent):
    """It inherits the system prompt, the model's settings and the seed from its full-context twin."""

    def __init__(self, memory: Memory, variant: Variant, budget: int, **given: Any) -> None:
        super().__init__(given["tools"], given["domain_policy"], given["llm"], given["llm_args"])
        task = given["task"].id if given.get("task") else "task"
        self._begin = partial(Conversation, memory=memory, variant=variant, budget=budget, task=task)
        self._cost = 0.0

    def get_init_state(self, message_history: Sequence[Any] | None = None) -> Conversation:
        return self._begin(
            self,
            [tool.openai_schema for tool in self.tools],
            instructions=self.system_prompt,
            history=[message.model_dump() for message in message_history or ()],
        )

    def generate_next_message(self, message: Any, state: Conversation) -> tuple[Any, Conversation]:
        self._cost = 0.0
        reply = state.respond(message.model_dump())
        return AssistantMessage(**reply, cost=self._cost), state

    def respond(self, messages: Sequence[Data], tools: Sequence[Tool]) -> Turn:
        """The loop's `Model`."""
        schemas = (FORMATS["openai-chat"](each.name, each.description, {**each.parameters}) for each in tools)
        reply = generate(
            model=self.llm,
            messages=to_tau2_messages(tau2_messages(messages)),
            tools=[SimpleNamespace(openai_schema=schema) for schema in schemas],
            call_name="agent_response",
            **self.llm_args,
        )
        self._cost += reply.cost
        return turn_of(reply.model_dump())


def register(memory: Memory, budget: int) -> None:
    for name, variant in VARIANTS.items():
        registry.register_agent_factory(partial(GraphmemAgent, memory, variant, budget), name)
