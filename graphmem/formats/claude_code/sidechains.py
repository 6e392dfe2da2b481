"""Which subagent a line belongs to, and which call started it."""

from typing import Any

from graphmem.messages.content import id_of, text_of
from graphmem.messages.model import Part


class Sidechains:
    """Early versions give a subagent no id. It takes that of its first line, which is its call's prompt."""

    def __init__(self) -> None:
        self._agent_by_line: dict[str, str] = {}
        self._prompt_by_call: dict[str | None, str] = {}
        self._agent_by_call: dict[str | None, str] = {}

    def agent_of(self, record: dict[str, Any]) -> str | None:
        message = record.get("message")
        content = message.get("content") if isinstance(message, dict) else None
        blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
        for block in blocks:
            if block.get("name") in ("Task", "Agent") and isinstance(block.get("input"), dict):
                self._prompt_by_call[id_of(block.get("id"))] = text_of(block["input"].get("prompt"))
        if not record.get("isSidechain"):
            return None
        if agent := id_of(record.get("agentId")):
            if call := id_of(record.get("startedBy")):
                self._agent_by_call[call] = agent
            return agent
        uuid = text_of(record.get("uuid"))
        agent = self._agent_by_line.get(uuid) or self._agent_by_line.get(text_of(record.get("parentUuid")))
        if not agent:
            agent = uuid or "sidechain"
            self._claim(agent, text_of(blocks[0].get("text") if blocks else content))
        self._agent_by_line[uuid] = agent
        return agent

    def _claim(self, agent: str, prompt: str) -> None:
        if call := next((call for call, each in self._prompt_by_call.items() if each == prompt), None):
            del self._prompt_by_call[call]
            self._agent_by_call[call] = agent

    def started_by(self, result: Part) -> str | None:
        """The subagent that a result's call started."""
        self._prompt_by_call.pop(result.call_id, None)
        return self._agent_by_call.pop(result.call_id, None)
