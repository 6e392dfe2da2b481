"""Pydantic AI's messages as Anthropic's, which have a block for each part, and a fitted list back again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic_ai import messages as ai

from graphmem.integrations.conversation import Kept, Message


class Piece(NamedTuple):
    """A response, or one part of a request."""

    message: int
    part: int | None
    plain: Message


def pieces_of(messages: Sequence[ai.ModelMessage]) -> Iterator[Piece]:
    for at, message in enumerate(messages):
        if isinstance(message, ai.ModelResponse):
            yield Piece(at, None, {"role": "assistant", "content": [*map(_block, message.parts)]})
        else:
            for number, part in enumerate(message.parts):
                if plain := _request(part):
                    yield Piece(at, number, plain)


def result_of(call_id: str, content: Any, *, error: bool) -> Message:
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": error}
    return {"role": "user", "content": [block]}


def restored(
    messages: Sequence[ai.ModelMessage], pieces: Sequence[Piece], kept: Sequence[Kept]
) -> list[ai.ModelMessage]:
    """The messages that `kept` stands for. What was not cut is the very object that came in."""
    changes = {pieces[at][:2]: changed for at, changed in kept if at is not None}
    folded = {piece[:2] for piece in pieces}.difference(changes)
    digest = [_of_digest(changed) for at, changed in kept if at is None and changed]
    fitted: list[ai.ModelMessage] = []
    stays: list[ai.ModelMessage]
    for at, message in enumerate(messages):
        if isinstance(message, ai.ModelResponse):
            is_folded = (at, None) in folded
            stays = [] if is_folded else [_cut_response(message, changes[at, None])]
        else:
            # Parts that say nothing, but change the tools or the settings, outlive their step.
            numbers = [number for number in range(len(message.parts)) if (at, number) not in folded]
            parts = [_cut_request(message.parts[each], changes.get((at, each))) for each in numbers]
            is_folded = len(parts) < len(message.parts)
            stays = [message if parts == message.parts else replace(message, parts=parts)] if parts else []
        fitted += stays
        if is_folded:
            fitted, digest = [*fitted, *digest], []
    return fitted


def _request(part: ai.ModelRequestPart) -> Message | None:
    if isinstance(part, ai.SystemPromptPart):
        return {"role": "system", "content": part.content}
    if isinstance(part, ai.RetryFeedbackPart):
        # In the user's role it would begin a request.
        return {"role": "system", "content": part.model_response()}
    if isinstance(part, ai.UserPromptPart):
        content = [part.content] if isinstance(part.content, str) else part.content
        said = [_content(each) for each in content if not isinstance(each, ai.CachePoint)]
        return {"role": "user", "content": said}
    if isinstance(part, ai.BaseToolReturnPart):
        return result_of(part.tool_call_id, _output(part), error=part.outcome != "success")
    return None


def _output(part: ai.BaseToolReturnPart[Any, Any]) -> Any:
    text = part.model_response_str(wrap_if_error=False)
    return [*map(_content, (text, *part.files))] if part.files else text


def _content(item: Any) -> Message:
    if isinstance(item, str | ai.TextContent):
        return {"type": "text", "text": item if isinstance(item, str) else item.content}
    if isinstance(item, ai.BinaryContent):
        source = {"type": "base64", "media_type": item.media_type, "data": item.base64}
        return {"type": "image" if item.is_image else "document", "source": source}
    source = {"type": "url", "url": item.file_id if isinstance(item, ai.UploadedFile) else item.url}
    return {"type": "image" if isinstance(item, ai.ImageUrl) else "document", "source": source}


def _block(part: ai.ModelResponsePart) -> Message:
    if isinstance(part, ai.TextPart | ai.FilePart):
        return _content(part.content)
    if isinstance(part, ai.BaseToolCallPart):
        return {"type": "tool_use", "id": part.tool_call_id, "name": part.tool_name, "input": part.args or {}}
    if isinstance(part, ai.BaseToolReturnPart):
        block: Message = result_of(part.tool_call_id, _output(part), error=part.outcome != "success")
        return dict(block["content"][0])
    # Thinking, and whatever else only its provider may edit.
    sealed = getattr(part, "signature", None) or getattr(part, "encrypted_content", None)
    return {"type": "thinking", "thinking": getattr(part, "content", None) or "", "signature": sealed}


def _of_digest(plain: Message) -> ai.ModelMessage:
    if plain["role"] == "assistant":
        return ai.ModelResponse([ai.TextPart(plain["content"])])
    return ai.ModelRequest([ai.UserPromptPart(plain["content"])])


def _cut_request(part: Any, preview: Message | None) -> Any:
    if preview is None:
        return part
    if isinstance(part, ai.UserPromptPart):
        said = [part.content] if isinstance(part.content, str) else part.content
        content = _cut_content([e for e in said if not isinstance(e, ai.CachePoint)], preview["content"])
        return replace(part, content=content[0] if isinstance(part.content, str) else content)
    output = preview["content"][0]["content"]
    returned = output if isinstance(output, str) else _cut_content(["", *part.files], output)
    # A typed part, such as a tool search's, cannot hold text in place of its data.
    return ai.ToolReturnPart(part.tool_name, returned, part.tool_call_id, outcome=part.outcome)


def _cut_content(items: Sequence[Any], blocks: Sequence[Message]) -> list[Any]:
    return [block.get("text", item) for item, block in zip(items, blocks, strict=True)]


def _cut_response(response: ai.ModelResponse, preview: Message | None) -> ai.ModelResponse:
    if preview is None:
        return response
    parts = [*response.parts]
    for at, (part, block) in enumerate(zip(response.parts, preview["content"], strict=True)):
        if block == _block(part):
            continue
        if isinstance(part, ai.ToolCallPart):
            parts[at] = replace(part, args=block["input"])
        elif block["type"] == "text":
            parts[at] = ai.TextPart(block["text"])
    return replace(response, parts=parts)
