"""A LangChain agent reads more than its budget holds, then gets a folded fact back.

    python examples/langchain_agent.py [STORE]

The model is a script, so no key is needed. Put your own in its place, such as "openai:gpt-5".
"""

import sys
import tempfile

import langsmith
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from graphmem import Memory
from graphmem.integrations.langchain import GraphmemMiddleware


def read_page(number: int) -> str:
    """Read one page of the ship's log."""
    lines = [f"Day {number}, hour {hour}: calm sea, nothing to report." for hour in range(24)]
    if number == 2:
        lines[11] = "The cook hid the spare key under the flour barrel."
    return "\n".join(lines)


class Script(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def replies():
    calls = [("read_page", {"number": number}) for number in range(1, 21)]
    for at, (name, arguments) in enumerate([*calls, ("memory_grep", {"pattern": "spare key"})]):
        yield AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{at}"}])
    yield AIMessage("It is under the flour barrel.")


def main(store):
    with Memory.open(store) as memory:
        middleware = GraphmemMiddleware(memory, budget=3_000)
        agent = create_agent(Script(messages=replies()), [read_page], middleware=[middleware])
        state = agent.invoke(
            {"messages": "Read the ship's log. Where is the spare key?"},
            {"configurable": {"thread_id": "voyage"}},
        )
        *_, recalled, answer = state["messages"]
        print(recalled.text, answer.text, sep="\n")
        print(f"{len(state['messages'])} messages in the graph, {memory.seq} events in memory")


if __name__ == "__main__":
    langsmith.configure(enabled=False)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
