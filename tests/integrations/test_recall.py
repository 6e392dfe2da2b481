"""With `recall`, the first request of a new conversation has the profile, and the log does not."""

import asyncio

import pytest

from graphmem.agent import Agent, Turn

ALLERGY, PROMPT = "I am allergic to peanuts.", "Find me a snack."


def by_agent(memory, sent):
    class Model:
        def respond(self, messages, tools):
            sent.append(messages)
            return Turn(text="An apple.")

    Agent(Model(), [], memory, session="new", recall=True).run(PROMPT)


def by_pydantic_ai(memory, sent):
    library = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.function import FunctionModel

    from graphmem.integrations.pydantic_ai import GraphmemCapability

    def respond(messages, info):
        sent.append(messages)
        return library.ModelResponse([library.TextPart("An apple.")])

    capability = GraphmemCapability(memory.session("new"), recall=True)
    agent = library.Agent(FunctionModel(respond), system_prompt="Be brief.", capabilities=[capability])
    asyncio.run(agent.run(PROMPT))


def by_autogen(memory, sent):
    models = pytest.importorskip("autogen_core.models")
    from graphmem.integrations.autogen import GraphmemMemory

    context = GraphmemMemory(memory.session("new"), recall=True).model_context
    asyncio.run(context.add_message(models.UserMessage(content=PROMPT, source="user")))
    sent.append(asyncio.run(context.get_messages()))


def by_openai_agents(memory, sent):
    library = pytest.importorskip("agents")
    from agents.run import CallModelData, ModelInputData

    from graphmem.integrations.openai_agents import GraphmemSession

    session = GraphmemSession(memory.session("new"), recall=True)
    data = ModelInputData([{"role": "user", "content": PROMPT}], None)
    sent.append(asyncio.run(session.input_filter(CallModelData(data, library.Agent("a"), None))).input)


def by_langchain(memory, sent):
    agents = pytest.importorskip("langchain.agents")
    from langchain_core.language_models import GenericFakeChatModel

    from graphmem.integrations.langchain import GraphmemMiddleware

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *arguments, **options):
            sent.append(messages)
            return super()._generate(messages, *arguments, **options)

    middleware = [GraphmemMiddleware(memory, session="new", recall=True)]
    agents.create_agent(Model(messages=iter(["An apple."])), middleware=middleware).invoke(
        {"messages": PROMPT}
    )


@pytest.mark.parametrize("ask", [by_agent, by_pydantic_ai, by_autogen, by_openai_agents, by_langchain])
def test_the_profile_is_sent_and_not_logged(ask, embedded):
    embedded.session("earlier").message("user", f"{'Some other words. ' * 10}{ALLERGY}")
    ask(embedded, sent := [])
    assert str(sent[0]).count(ALLERGY) == 1
    assert [each.preview for each in embedded.events(session="new", role="user")] == [PROMPT]
