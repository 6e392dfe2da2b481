"""A loop that runs a model with its own tools and the memory's."""

from graphmem.agent.command import CommandModel
from graphmem.agent.functions import Tool
from graphmem.agent.loop import Agent, Outcome
from graphmem.agent.models import Call, Model, Turn, Usage
from graphmem.agent.providers import ChatModel

__all__ = ["Agent", "Call", "ChatModel", "CommandModel", "Model", "Outcome", "Tool", "Turn", "Usage"]
