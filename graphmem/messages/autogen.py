"""AutoGen's model messages, which hold a text, several calls or several results."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from graphmem.messages.content import (
    Attachment,
    arguments_of,
    arguments_place,
    attachment,
    block_items,
    expect,
    id_of,
    text_of,
)
from graphmem.messages.dialect import Dialect, role_of, slot_of
from graphmem.messages.model import Message, Part, Piece, Setting
from graphmem.messages.places import Data, Path, Place

SOURCE = "memory"
"""The agent that graphmem's own messages come from."""

_ROLES = {
    "SystemMessage": "system",
    "UserMessage": "user",
    "AssistantMessage": "assistant",
    "FunctionExecutionResultMessage": "tool",
}


class AutoGen(Dialect):
    name = "autogen"

    def owns(self, data: Data) -> bool:
        return "role" not in data and str(data.get("type")) in _ROLES

    def read(self, data: Data) -> Iterator[Piece]:
        role, source, content = _ROLES[data["type"]], id_of(data.get("source")), data.get("content")
        like = Part(kind="message", payload="", role=role, name=None if source == role == "user" else source)
        if thought := text_of(data.get("thought")):
            yield Part(kind="reasoning", payload=thought, role=role, places=(Place(("thought",)),))
        if isinstance(content, str) and role != "tool":
            yield replace(like, payload=content, places=(Place(("content",)),))
            return
        placed = [(("content", at), each) for at, each in enumerate(expect(content, list, "`content`"))]
        if not placed:
            yield like
        elif role == "assistant":
            yield from (_read_call(path, expect(each, dict, "a call"), like) for path, each in placed)
        elif role == "tool":
            yield from (_read_result(path, expect(each, dict, "a result")) for path, each in placed)
        else:
            said = ((path, e if isinstance(e, str) else expect(e, dict, "an image")) for path, e in placed)
            yield from block_items(said, like, _read_image)

    def message(self, data: Data, parts: list[Part]) -> Message:
        role = role_of(_ROLES[data["type"]], parts)
        setting = Setting(data, slot_of(parts)) if role == "system" else None
        return Message(dialect=self, data=data, role=role, parts=parts, setting=setting)

    def write(self, role: Literal["user", "assistant"], text: str) -> Data:
        return {"type": f"{role.title()}Message", "content": text, "source": SOURCE}

    def stand_in(self, data: Data, path: Path, text: str) -> str:
        return text

    def dump(self, message: Any) -> Data | None:
        return message.model_dump(mode="json") if _is_live(message) else None

    def restore(self, data: Data, like: Any) -> Any:
        if not _is_live(like):
            return data
        return getattr(sys.modules["autogen_core.models"], data["type"]).model_validate(data)


def _is_live(message: Any) -> bool:
    models = sys.modules.get("autogen_core.models")
    return models is not None and isinstance(message, tuple(getattr(models, name) for name in _ROLES))


def _read_call(path: Path, call: Data, like: Part) -> Part:
    return replace(
        like,
        kind="tool_call",
        payload=arguments_of(call.get("arguments")),
        tool=expect(call.get("name"), str, "a call's `name`"),
        call_id=id_of(call.get("id")),
        places=arguments_place(call.get("arguments"), (*path, "arguments")),
    )


def _read_result(path: Path, result: Data) -> Part:
    return Part(
        kind="tool_result",
        payload=expect(result.get("content"), str, "a result's `content`"),
        role="tool",
        tool=id_of(result.get("name")),
        call_id=id_of(result.get("call_id")),
        error=result.get("is_error") is True,
        places=(Place((*path, "content")),),
        block=path,
    )


def _read_image(image: Data) -> Attachment | None:
    return attachment(image.get("data"), {"part": "image"}, bare=True)


DIALECT = AutoGen()
