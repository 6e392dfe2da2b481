"""Gemini's `contents`, in the camelCase of its REST API or the snake_case of its Python library."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from pydantic.alias_generators import to_snake

from graphmem.messages.blocks import (
    Content,
    about_file,
    call,
    file_of,
    joined,
    jsonable,
    read_blocks,
    result,
    role_in,
    thought,
)
from graphmem.messages.content import (
    Attachment,
    arguments_of,
    arguments_place,
    blocks_in,
    expect,
    id_of,
    rest_of,
    text_of,
)
from graphmem.messages.dialect import Dialect
from graphmem.messages.model import Message, Part, Piece
from graphmem.messages.places import Data, Path, Place, get

_ROLES = {"model": "assistant", "function": "tool"}
# The parts of other frameworks say what they are under one of these.
_TAGS = {"type", "kind", "part_kind"}
# A response must be an object, so an output that is none comes wrapped in one of these.
_WRAPPERS = ("output", "result", "error")
_CODE = "code_execution"


def _snake(value: Any, what: str) -> Data:
    """An object's own keys in one spelling. A dump has every key that is not set as null."""
    return {to_snake(name): each for name, each in expect(value, dict, what).items() if each is not None}


def _key(holder: Data, name: str) -> str:
    """A key as it is spelled in the message."""
    return next((key for key, value in holder.items() if value is not None and to_snake(key) == name), name)


def read_part(path: Path, given: Any) -> Iterator[Content | Piece]:
    """One member of `parts`."""
    if isinstance(given, str):
        yield Content(path, given)
        return
    part = _snake(given, "a part")
    if kind := next((name for name in _STEPS if name in part), None):
        key = _key(given, kind)
        if text := text_of(part.get("text")):
            yield Content((*path, "text"), text)
        yield from _STEPS[kind]((*path, key), _snake(given[key], f"`{key}`"), rest_of(part, (kind, "text")))
    elif part.keys() & {"inline_data", "file_data"}:
        if text := text_of(part.get("text")):
            yield Content((*path, "text"), text)
        yield _read_file(path, given)
    elif part.get("text") or part.keys() <= {"text", "thought", "thought_signature"}:
        text, fields = (
            expect(part.get("text", ""), str, "a part's `text`"),
            rest_of(part, ("text", "thought")),
        )
        if text and part.get("thought"):
            yield thought(text, None if "thought_signature" in part else (*path, "text"), fields)
        elif text:
            yield Content((*path, "text"), text, fields)
    else:
        yield Content(path, rest_of(given, ()) or given)


def _read_file(path: Path, given: Any) -> Content:
    part = _snake(given, "a part")
    kind = "inline_data" if "inline_data" in part else "file_data"
    body = _snake(part.get(kind, {}), f"`{_key(given, kind)}`")
    media_type = body.get("mime_type")
    fields = about_file(media_type) | rest_of(part | body, (kind, "text", "data", "file_uri", "mime_type"))
    if isinstance(uri := body.get("file_uri"), str):
        return Content(path, Attachment(uri, fields))
    return Content(path, file_of(body.get("data"), media_type, fields) or given)


def _read_call(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    arguments, fields = body.get("args"), fields | rest_of(body, ("name", "id", "args"))
    places = arguments_place(arguments, (*path, "args"))
    yield call(body.get("name"), id_of(body.get("id")), arguments_of(arguments), places, fields)


def _read_response(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    output, where = body.get("response"), (*path, "response")
    error = isinstance(output, dict) and bool(output.get("error"))
    if isinstance(output, dict) and len(output) == 1 and (name := next(iter(output))) in _WRAPPERS:
        output, where = output[name], (*where, name)
    fields = fields | rest_of(body, ("name", "id", "response", "parts"))
    like = result(id_of(body.get("name")), id_of(body.get("id")), path[:-1], fields, error=error)
    files = enumerate(expect(body.get("parts", []), list, "a function response's `parts`"))
    said = [Content(where, text_of(output))] if output not in (None, {}) else []
    yield from joined([*said, *(_read_file((*path, "parts", at), each) for at, each in files)], like)


def _read_code(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    places = (Place((*path, "code")),) if body.get("code") else ()
    yield call(_CODE, id_of(body.get("id")), arguments_of(rest_of(body, ["id"])), places, fields)


def _read_outcome(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    error = body.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
    fields = fields | rest_of(body, ("id", "output"))
    like = result(_CODE, id_of(body.get("id")), path[:-1], fields, error=error)
    yield from joined([Content((*path, "output"), text_of(body["output"]))] if "output" in body else [], like)


def _read_server_call(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    """A tool that the API runs itself. Its call and its response must go back as they came."""
    tool = text_of(body.get("tool_name") or body.get("tool_type")).lower() or "tool"
    fields = fields | rest_of(body, ("id", "args"))
    yield call(tool, id_of(body.get("id")), arguments_of(body.get("args")), (), fields)


def _read_server_response(path: Path, body: Data, fields: Data) -> Iterator[Piece]:
    fields = fields | rest_of(body, ("id", "response"))
    like = result(None, id_of(body.get("id")), path[:-1], fields, error=False)
    yield replace(like, payload=text_of(body.get("response")))


_STEPS = {
    "function_call": _read_call,
    "function_response": _read_response,
    "executable_code": _read_code,
    "code_execution_result": _read_outcome,
    "tool_call": _read_server_call,
    "tool_response": _read_server_response,
}


class Gemini(Dialect):
    name = "gemini"
    alternates = True

    def owns(self, data: Data) -> bool:
        if "parts" not in data or any(data.get(name) for name in ("content", "tool_calls", "function_call")):
            return False
        if any(part.keys() & _TAGS for _, part in blocks_in(data, "parts")):
            return False
        return "role" in data or len(data) == 1

    def read(self, data: Data) -> Iterator[Piece]:
        data = jsonable(data)
        role = role_in({"role": data.get("role") or "user"}, _ROLES)
        parts = enumerate(expect(data["parts"] or [], list, "a message's `parts`"))
        blocks = (each for at, part in parts for each in read_part(("parts", at), part))
        return iter(read_blocks(role, rest_of(data, ("role", "parts", "content")), blocks))

    def message(self, data: Data, parts: list[Part]) -> Message:
        message = super().message(data, parts)
        if role_in({"role": data.get("role") or "user"}, _ROLES) == "assistant":
            message.role = "assistant"
        # Unlike Anthropic's, a signature is not bound to what came before, and must never be left out.
        signed = (part for _, part in blocks_in(jsonable(data), "parts"))
        message.sealed = (
            sum(len(text_of(each.get(_key(each, "thought_signature")))) for each in signed) * 3 // 4
        )
        return message

    def write(self, role: Literal["user", "assistant"], text: str) -> Data:
        return {"role": "model" if role == "assistant" else role, "parts": [{"text": text}]}

    def stand_in(self, data: Data, path: Path, text: str) -> Any:
        part = get(data, path)
        if len(path) == 2:
            signature = _key(part, "thought_signature")
            return {"text": text} | ({signature: part[signature]} if part.get(signature) else {})
        # A function response holds only files, and may refer to them by name.
        file = _snake(part.get(_key(part, "inline_data")) or part[_key(part, "file_data")], "a file")
        encoded = base64.b64encode(text.encode()).decode()
        blob = {"mimeType": "text/plain", "data": encoded, "displayName": file.get("display_name")}
        spell = to_snake if path[2] == "function_response" else str
        return {spell("inlineData"): {spell(name): value for name, value in rest_of(blob, ()).items()}}

    def restore(self, data: Data, like: Any) -> Any:
        # `UserContent` and `ModelContent` each take one role only.
        content: Any = next((each for each in type(like).__mro__ if each.__name__ == "Content"), None)
        return content.model_validate(data) if hasattr(content, "model_validate") else data


DIALECT = Gemini()
