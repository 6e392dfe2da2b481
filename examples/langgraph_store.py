"""A LangGraph graph keeps a user's profile in graphmem, which also keeps what the profile used to say.

python examples/langgraph_store.py [STORE]
"""

import sys
import tempfile
from typing import TypedDict

import langsmith
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from graphmem import Memory
from graphmem.integrations.langgraph import GraphmemStore

PROFILE = ("users", "u1")


class Note(TypedDict):
    topic: str
    text: str


def remember(note: Note, runtime: Runtime) -> None:
    runtime.store.put(PROFILE, note["topic"], {"text": note["text"]})


def main(location):
    with Memory.open(location) as memory:
        store = GraphmemStore(memory)
        graph = StateGraph(Note).add_node(remember).add_edge(START, "remember").compile(store=store)
        graph.invoke({"topic": "diet", "text": "Eats no meat"})
        graph.invoke({"topic": "home", "text": "Lives in Lisbon"})
        graph.invoke({"topic": "home", "text": "Lives in Porto"})

        [best] = store.search(PROFILE, query="where do they live?", limit=1)
        print("Now:", best.value["text"])
        for version in store.history(PROFILE, "home"):
            print(version.id, memory.read(version.id))


if __name__ == "__main__":
    langsmith.configure(enabled=False)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
