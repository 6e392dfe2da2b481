"""The items of OpenAI Responses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphmem.messages.content import (
    Attachment,
    arguments_of,
    arguments_place,
    attachment,
    content_items,
    expect,
    id_of,
    rest_of,
    text_of,
)
from graphmem.messages.dialect import Dialect, is_claude, sealed_bytes
from graphmem.messages.model import Message, Notice, NotUnderstood, Part, Piece, Setting
from graphmem.messages.places import Data, Path, Place, text_places
from graphmem.model.text import fingerprint

_ROLES = ("system", "developer", "user", "assistant")
_TEXT = {"input_text": "text", "output_text": "text", "text": "text", "refusal": "refusal"}
_DATA = {
    "input_image": "image_url",
    "computer_screenshot": "image_url",
    "input_file": "file_data",
    "image": "url",
}
_ARGUMENTS = ("arguments", "input", "action", "operation")
_OUTPUTS = ("output", "outputs", "results", "result", "error")
# The API runs these itself, and puts what came of one into the call's own item.
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
_NOTES = ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference")
_SETTINGS = ("additional_tools", "configuration_update", "mcp_list_tools", "compaction")
_BY_THE_MODEL = ("reasoning", "program", "mcp_approval_request", "mcp_list_tools", "item_reference")
_ANSWERS = ("mcp_approval_response", "program_output", "tool_search_output")
_ENCRYPTED = Notice("encrypted reasoning and compactions, which only the provider can read, were left out")


def is_own(item: Any) -> bool:
    """Whether this can only be an item of this API. A plain message is a chat message as well."""
    if not isinstance(item, dict):
        return False
    kind, content = text_of(item.get("type")), item.get("content")
    if "role" not in item:
        called = kind.endswith(("_call", "_call_output")) and bool(item.keys() & {"call_id", "status"})
        return called or (kind == "reasoning" and "summary" in item)
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    own = ("input_text", "output_text", "input_image", "input_file")
    return any(part.get("type") in own for part in parts)


def read_item(item: Any) -> Iterator[Piece]:
    """One item of the API as neutral items. Reasoning that has no readable text gives none."""
    kind = expect(expect(item, dict, "an item").get("type") or "message", str, "an item's `type`")
    if kind == "message":
        yield from _read_message(item)
    elif kind in ("reasoning", "compaction"):
        yield from _read_reasoning(item)
    elif kind.endswith("_call"):
        yield from _read_call(item, kind.removesuffix("_call"))
    elif kind.endswith("_call_output"):
        fields = rest_of(item, ("type", "call_id", "output"))
        yield from _read_output(item, "output", _result(item, fields))
    else:
        if kind not in _NOTES:
            yield NotUnderstood(f"item {kind}")
        readable = () if kind in _SETTINGS else tuple(text_places(item, ()))
        yield replace(host_note(item, kind), places=readable)


def host_note(content: Any, kind: str, *, error: bool = False) -> Part:
    """Something that the host put on record, which nobody said."""
    payload = text_of(content)
    return Part(
        kind="message", payload=payload, role="system", injected=True, error=error, fields={"type": kind}
    )


def _read_message(item: dict[str, Any]) -> Iterator[Piece]:
    role = expect(item.get("role"), str, "a message's `role`").strip().lower()
    if role not in _ROLES:
        yield NotUnderstood(f"role {role}")
    content, fields = item.get("content"), rest_of(item, ("type", "role", "content"))
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    if cited := [part["annotations"] for part in parts if part.get("annotations")]:
        fields["annotations"] = cited[0] if len(cited) == 1 else cited
    yield from content_items(content, Part(kind="message", payload="", role=role, fields=fields), read_part)


def _read_reasoning(item: dict[str, Any]) -> Iterator[Piece]:
    if item.get("encrypted_content"):
        yield _ENCRYPTED
    for name in ("summary", "content"):
        parts = item.get(name) or []
        parts = parts if isinstance(parts, list) else [parts]
        texts = [text_of(part.get("text", part) if isinstance(part, dict) else part) for part in parts]
        if any(texts):
            yield Part(kind="reasoning", payload="\n\n".join(texts), role="assistant")


def _read_call(item: dict[str, Any], kind: str) -> Iterator[Piece]:
    used = ("type", "name", "call_id", *_OUTPUTS)
    fields = rest_of(item, used)
    if given := next((name for name in _ARGUMENTS if name in item), None):
        arguments = fields.pop(given, None)
    else:
        arguments = {name: fields.pop(name) for name in ("code", "queries") if name in fields}
    named = kind in ("function", "custom_tool", "mcp")
    yield Part(
        kind="tool_call",
        payload=arguments_of(arguments),
        role="assistant",
        tool=expect(item.get("name"), str, "a call's `name`") if named else kind,
        call_id=id_of(item.get("call_id") or item.get("id")),
        fields=fields,
        places=_argument_places(item, given),
    )
    output = next((name for name in _OUTPUTS if item.get(name)), "")
    if not output and (kind not in _HOSTED or item.get("status") not in (None, "completed", "failed")):
        return
    result = _result(item, {})
    if kind == "image_generation" and (image := attachment(item.get(output), {"part": "image"}, bare=True)):
        yield replace(result, payload=image.payload, fields=image.fields)
    else:
        yield from _read_output(item, output, result)


def _argument_places(call: Data, name: str | None) -> tuple[Place, ...]:
    if name in ("arguments", "input"):
        return arguments_place(call[name], (name,))
    # The other calls have typed arguments, of which only the long texts may be cut.
    holder, path = (call[name], (name,)) if name and isinstance(call[name], dict) else (call, ())
    return tuple(Place((*path, each)) for each in ("diff", "code") if isinstance(holder.get(each), str))


def _result(item: dict[str, Any], fields: dict[str, Any]) -> Part:
    error = item.get("status") == "failed" or bool(item.get("error"))
    id = id_of(item.get("call_id") or item.get("id"))
    return Part(kind="tool_result", payload="", role="tool", call_id=id, error=error, fields=fields)


def _read_output(item: Data, name: str, like: Part) -> Iterator[Piece]:
    output = item.get(name)
    if isinstance(output, dict) and output.get("type") == "computer_screenshot":
        # Nothing else may stand here.
        yield from (_placed(piece, ()) for piece in content_items([output], like, read_part))
    elif isinstance(output, list) and output and all(isinstance(o, dict) and "stdout" in o for o in output):
        outcomes = [each.get("outcome") for each in output]
        like.fields["outcomes"] = outcomes
        like.error |= any(isinstance(each, dict) and each.get("exit_code") != 0 for each in outcomes)
        text = "".join(text_of(each.get(stream)) for each in output for stream in ("stdout", "stderr"))
        yield replace(like, payload=text, places=tuple(text_places(output, (name,))))
    elif name == "output":
        yield from content_items(output, like, read_part, (name,))
    else:
        # What a hosted tool found is typed data.
        for piece in content_items(output, like, read_part, (name,)):
            places = piece.places if isinstance(piece, Part) else ()
            typed = text_places(output, (name,)) if places == (Place((name,)),) else places
            yield _placed(piece, tuple(place for place in typed if place.form == "value"))


def _placed(piece: Piece, places: tuple[Place, ...]) -> Piece:
    return replace(piece, places=places) if isinstance(piece, Part) else piece


def read_part(part: dict[str, Any]) -> str | Attachment | None:
    kind = part["type"]
    if kind in _DATA:
        fields = {"part": kind, **rest_of(part, ("type", _DATA[kind]))}
        if data := part.get(_DATA[kind]):
            return attachment(data, fields, bare=kind == "input_file")
        return Attachment(text_of(part.get("file_url") or part.get("file_id")), fields)
    text = part.get("logs") if kind == "logs" else part.get(_TEXT.get(kind, ""))
    return text if isinstance(text, str) else None


def _setting(item: Data, kind: str) -> Setting | None:
    if kind == "tool_search_output" and item.get("tools"):
        # The tools that a search loaded stay at hand, in an item that needs no call.
        item = {"type": "additional_tools", "role": "developer", "tools": item["tools"]}
    elif kind not in _SETTINGS:
        return None
    return Setting(item, kind if kind == "compaction" else fingerprint(text_of(rest_of(item, ["id"]))))


class OpenAIResponses(Dialect):
    name = "openai-responses"
    order = 30
    read = staticmethod(read_item)

    def owns(self, data: Data) -> bool:
        bare = "type" in data and not data.keys() & {"role", "content"}
        return bare or data.get("type") == "additional_tools" or is_own(data)

    def message(self, data: Data, parts: list[Part]) -> Message:
        message, kind = super().message(data, parts), text_of(data.get("type"))
        if kind in _BY_THE_MODEL or kind in _ANSWERS:
            message.role = "tool" if kind in _ANSWERS else "assistant"
        message.setting, message.opaque = _setting(data, kind) or message.setting, kind == "item_reference"
        message.sealed, message.fragment = sealed_bytes(data), "role" not in data or "id" in data
        # The Agents SDK carries Claude's signed thinking as such an item.
        origin = data.get("provider_data") if kind == "reasoning" else None
        if isinstance(origin, dict) and is_claude(origin.get("model")):
            message.thinking = (("provider_data",),)
        ids = [data.get("id"), data.get("call_id")]
        caller = data["caller"] if isinstance(data.get("caller"), dict) else {}
        needed = [
            data.get("approval_request_id"),
            caller.get("caller_id"),
            *(ids if kind in _ANSWERS else ()),
        ]
        message.defines = () if kind in _ANSWERS else tuple(map(text_of, filter(None, ids)))
        message.refers = tuple(map(text_of, filter(None, needed)))
        return message

    def stand_in(self, data: Data, path: Path, text: str) -> Any:
        return super().stand_in(data, path, text) | {"type": "input_text"}


DIALECT = OpenAIResponses()
