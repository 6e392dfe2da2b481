"""The tools with which a model works its memory, and a loop that runs a model with them."""

from graphmem.agent.functions import Tool
from graphmem.agent.loop import Agent, Outcome
from graphmem.agent.models import Call, Model, Turn, Usage
from graphmem.agent.providers import ChatModel
from graphmem.agent.tools import MemoryTools

__all__ = ["Agent", "Call", "ChatModel", "MemoryTools", "Model", "Outcome", "Tool", "Turn", "Usage"]
