"""LangChain's messages: its objects, and what `model_dump`, `messages_to_dict` and `dumpd` make of them."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from graphmem.messages import anthropic
from graphmem.messages.content import (
    arguments_of,
    arguments_place,
    blocks_in,
    expect,
    id_of,
    rest_of,
    text_of,
)
from graphmem.messages.dialect import Dialect, is_claude, role_of, slot_of
from graphmem.messages.langchain_blocks import (
    THOUGHTS,
    Placed,
    is_known,
    kind_of,
    read_blocks,
    seal_of,
    words_of,
)
from graphmem.messages.model import LeftOut, Message, Part, Piece, Setting
from graphmem.messages.places import Data, Path, Place, get

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_TYPES = (*_ROLES, "chat", "remove")
_CLASSES = {"human": "HumanMessage", "ai": "AIMessage"}
# Providers repeat a message's calls among its blocks, each with its own name for the arguments.
_CALLS = ("tool_use", "tool_call", "function_call", "invalid_tool_call", "tool_call_chunk")
_ARGUMENTS = ("args", "input", "arguments", "partial_json")
_CUT = ("content", "tool_calls", "invalid_tool_calls")
_READ = (*_CUT, "role", "name", "tool_call_id", "status")
_READ_BESIDE = (*THOUGHTS, "refusal", "tool_calls", "function_call")
_MODEL = ("model_provider", "model_name", "model")


class _Body(NamedTuple):
    """A message without the wrapper of its dump."""

    type: str
    root: Path
    data: Data


class LangChain(Dialect):
    name = "langchain"

    def owns(self, data: Data) -> bool:
        return _body_of(data) is not None

    def read(self, data: Data) -> Iterator[Piece]:
        body = expect(_body_of(data), _Body, "a LangChain message")
        for piece in _read(body):
            if isinstance(piece, Part):
                piece.places = tuple(each._replace(path=body.root + each.path) for each in piece.places)
                piece.block = piece.block and body.root + piece.block
            yield piece

    def message(self, data: Data, parts: list[Part]) -> Message:
        body = expect(_body_of(data), _Body, "a LangChain message")
        role = role_of(_ROLES.get(body.type) or body.data.get("role"), parts)
        message = Message(dialect=self, data=data, role=role, parts=parts)
        blocks = {body.root + path: block for path, block in blocks_in(body.data)}
        seals = {path: seal_of(block) for path, block in blocks.items()}
        message.sealed = sum(size for _, size in seals.values())
        # Gemini signs its thoughts too, but does not bind them to what came before.
        if not (names := _model_of(body)) or is_claude(*names):
            message.thinking = tuple(path for path, (is_signed, _) in seals.items() if is_signed)
        message.defines = tuple(text_of(block["id"]) for block in blocks.values() if "id" in block)
        answers = (block.get("tool_use_id") or block.get("tool_call_id") for block in blocks.values())
        message.refers = tuple(map(text_of, filter(None, answers)))
        if role == "system":
            message.setting = Setting(data, slot_of(parts))
        elif summaries := [block for block in blocks.values() if block.get("type") == "compaction"]:
            alone = _wrapped({"type": body.type, "content": summaries}, data)
            message.setting = Setting(alone, "compaction")
        return message

    def write(self, role: Literal["user", "assistant"], text: str) -> Data:
        return {"type": "human" if role == "user" else "ai", "content": text}

    def stand_in(self, data: Data, path: Path, text: str) -> Any:
        return anthropic.DIALECT.stand_in(data, path, text)

    def breakpoints(self, data: Data) -> list[Data]:
        body = _body_of(data)
        return anthropic.DIALECT.breakpoints(body.data) if body else []

    def with_breakpoint(self, data: Data, later: Sequence[Data]) -> Data:
        """The list may go to any provider. Only another mark shows that this one takes Anthropic's."""
        return anthropic.DIALECT.with_breakpoint(data, later) if later else data

    def dump(self, message: Any) -> Data | None:
        """Only what a model is sent. An artifact, or a parsed answer, may be any object at all."""
        if not _is_live(message):
            return None
        body = {name: getattr(message, name) for name in _READ if hasattr(message, name)}
        for holder, names in (("additional_kwargs", _READ_BESIDE), ("response_metadata", _MODEL)):
            body[holder] = {name: value for name, value in getattr(message, holder).items() if name in names}
        return {"type": message.type, "data": body}

    def restore(self, data: Data, like: Any) -> Any:
        body = expect(_body_of(data), _Body, "a LangChain message")
        if not _is_live(like):
            return data if body.root or not isinstance(like, dict) else _wrapped(data, like)
        if "additional_kwargs" not in body.data:
            return getattr(sys.modules["langchain_core.messages"], _CLASSES[body.type])(body.data["content"])
        changes = {name: body.data[name] for name in _CUT if name in body.data}
        beside = like.additional_kwargs | body.data["additional_kwargs"]
        return like.model_copy(update=changes | {"additional_kwargs": beside})


def _is_live(message: Any) -> bool:
    library = sys.modules.get("langchain_core.messages")
    return library is not None and isinstance(message, library.BaseMessage)


def _body_of(data: Data) -> _Body | None:
    named = data.get("type")
    if "role" in data or not isinstance(named, str):
        return None
    root: Path = ("data",) if isinstance(data.get("data"), dict) else ()
    if named == "constructor" and isinstance(data.get("kwargs"), dict) and isinstance(data.get("id"), list):
        named, root = str([None, *data["id"]][-1]), ("kwargs",)
    if named.endswith("MessageChunk") or root == ("kwargs",):
        named = named.removesuffix("Chunk").removesuffix("Message").lower()
    return _Body(named, root, get(data, root)) if named in _TYPES and (root or "content" in data) else None


def _wrapped(flat: Data, like: Data) -> Data:
    root = body.root if (body := _body_of(like)) else ()
    if root == ("kwargs",):
        return like | {"id": [*like["id"][:-1], _CLASSES.get(flat["type"], like["id"][-1])], "kwargs": flat}
    return {"type": flat["type"], "data": flat} if root else flat


def _model_of(body: _Body) -> list[Any]:
    about = body.data.get("response_metadata")
    return [about[name] for name in _MODEL if about.get(name)] if isinstance(about, dict) else []


def _read(body: _Body) -> Iterator[Piece]:
    """Its reasoning, its content, then its calls."""
    data = body.data
    if body.type == "remove":
        yield LeftOut("removal of a message")
        return
    role = _ROLES.get(body.type) or expect(data.get("role"), str, "a message's `role`").strip().lower()
    beside = expect(data.get("additional_kwargs") or {}, dict, "`additional_kwargs`")
    unread = data | {"additional_kwargs": rest_of(beside, _READ_BESIDE if role == "assistant" else ())}
    like = Part(kind="message", payload="", role=role, fields=rest_of(unread, (*_READ, "type")))
    if role == "tool":
        like.kind, like.tool, like.error = (
            "tool_result",
            id_of(data.get("name")),
            data.get("status") == "error",
        )
        like.call_id = id_of(data.get("tool_call_id"))
    else:
        like.name = id_of(data.get("name"))
    content = data.get("content")
    blocks = [] if isinstance(content, str) else _blocks(expect(content, list, "a message's `content`"))
    others: list[Part] = []
    if role == "assistant":
        thoughts = [block for _, block in blocks if kind_of(block) in THOUGHTS]
        if thought := "\n".join(words_of(thoughts or beside)):
            yield Part(kind="reasoning", payload=thought, role=role)
        if refusal := text_of(beside.get("refusal")):
            place = Place(("additional_kwargs", "refusal"))
            others.append(replace(like, payload=refusal, fields={"refusal": True}, places=(place,)))
        others += _read_calls(data, beside, replace(like, fields={}))
        blocks = [each for each in blocks if kind_of(each[1]) not in (*THOUGHTS, *_CALLS)]
    if blocks and (role != "tool" or any(is_known(block, like) for _, block in blocks)):
        has_calls = any(part.kind == "tool_call" for part in others)
        yield from read_blocks(blocks, like, has_calls=has_calls)
    elif role == "tool" or (content and isinstance(content, str)) or not (content or others):
        yield replace(like, payload=text_of(content), places=(Place(("content",)),))
    elif others:
        others[0].fields |= like.fields
    yield from others


def _blocks(content: list[Any]) -> Placed:
    """Without cache breakpoints, which callers move along a list as it grows."""
    blocks = (each if isinstance(each, str) else _unmarked(each) for each in content)
    return [(("content", at), each) for at, each in enumerate(blocks) if kind_of(each) != "cachePoint"]


def _unmarked(block: Any) -> Data:
    return {name: each for name, each in expect(block, dict, "a block").items() if name != "cache_control"}


def _read_calls(data: Data, beside: Data, like: Part) -> list[Part]:
    """Each call once, with every place that repeats its arguments."""
    listed = [
        ((name, at), expect(call, dict, "a tool call"))
        for name in ("tool_calls", "invalid_tool_calls")
        for at, call in enumerate(expect(data.get(name) or [], list, f"`{name}`"))
    ]
    calls = [_read_call(path, call, like) for path, call in listed]
    repeats = [each for each in blocks_in(data) if each[1].get("type") in _CALLS]
    for path, raw in blocks_in(beside, "tool_calls"):
        if isinstance(raw.get("function"), dict):
            repeats.append(
                (("additional_kwargs", *path, "function"), raw["function"] | {"id": raw.get("id")})
            )
    if isinstance(beside.get("function_call"), dict):
        # Gemini repeats the last call here, with no id.
        last = {"id": calls[-1].call_id} if calls else {}
        repeats.append((("additional_kwargs", "function_call"), beside["function_call"] | last))
    for path, repeat in repeats:
        call = _read_call(path, repeat, like)
        if same := next((each for each in calls if each.call_id == call.call_id), None):
            same.places += call.places
        else:
            calls.append(call)
    return calls


def _read_call(path: Path, call: Data, like: Part) -> Part:
    given = [name for name in _ARGUMENTS if call.get(name)]
    is_invalid = "invalid_tool_calls" in path
    return replace(
        like,
        kind="tool_call",
        payload=arguments_of(call[given[0]] if given else "" if is_invalid else None),
        tool=expect(call.get("name") or "unknown", str, "a call's `name`"),
        call_id=id_of(call.get("call_id") or call.get("id")),
        fields=rest_of({"invalid": call.get("error")}, ()),
        places=tuple(place for name in given for place in arguments_place(call[name], (*path, name))),
    )


DIALECT = LangChain()
