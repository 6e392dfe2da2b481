"""The loop and the adapters pass on what a provider counts. This one counts twice the estimate."""

import pytest

from graphmem.agent import Agent, Call, Turn, Usage
from graphmem.rendering.estimate import estimate_tokens

BUDGET, STEPS = 6_000, 24


def read(page: int) -> str:
    """Read a page."""
    return f"Page {page} was calm, and there is nothing to report. " * 25


def counted(contents):
    return 2 * sum(estimate_tokens(str(each)) for each in contents)


def by_the_loop(memory, counts):
    class Model:
        def respond(self, messages, tools):
            counts.append(counted(each["content"] for each in messages))
            calls = [Call("read", {"page": len(counts)})] * (len(counts) < STEPS)
            return Turn("Reading.", calls, usage=Usage(counts[-1]))

    Agent(Model(), [read], memory, budget=BUDGET).run("Read.")


def by_langchain(memory, counts):
    pytest.importorskip("langchain")
    from graphmem.integrations.langchain import GraphmemMiddleware
    from tests.integrations.test_langchain import AIMessage, Scripted, calls, create_agent

    def reply(messages):
        counts.append(tokens := counted(each.content for each in messages))
        message = calls("read", page=len(counts)) if len(counts) < STEPS else AIMessage("Done.")
        message.usage_metadata = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
        return message

    middleware = [GraphmemMiddleware(memory, budget=BUDGET)]
    create_agent(Scripted(replies=[reply] * STEPS), [read], middleware=middleware).invoke(
        {"messages": "Read."}
    )


def by_pydantic_ai(memory, counts):
    ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel

    from graphmem.integrations.pydantic_ai import GraphmemCapability

    class Provider(FunctionModel):
        system = "provider"

    def reply(messages, info):
        counts.append(counted(getattr(part, "content", "") for each in messages for part in each.parts))
        part = ai.ToolCallPart("read", {"page": len(counts)}) if len(counts) < STEPS else ai.TextPart("Done.")
        return ai.ModelResponse([part], usage=ai.RequestUsage(input_tokens=counts[-1]))

    capability = GraphmemCapability(memory.session("s"), budget=BUDGET)
    ai.Agent(Provider(reply), tools=[read], capabilities=[capability]).run_sync("Read.")


@pytest.mark.parametrize("run", [by_the_loop, by_langchain, by_pydantic_ai])
def test_requests_are_held_to_the_budget_as_the_provider_counts(embedded, run):
    counts = []
    run(embedded, counts)
    assert len(counts) == STEPS
    assert BUDGET / 2 < max(counts) <= BUDGET
