"""How many tokens a message takes, and what else a fold must know of it."""

from dataclasses import dataclass, field

from graphmem.messages.model import Message, Part
from graphmem.model.text import as_text
from graphmem.rendering.budget import Counter

PER_MESSAGE = 4
_PER_CALL = 8
# Providers charge for an image by its pixels, up to about this.
_PER_ATTACHMENT = 1_600
_MEDIA = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_BYTES_PER_TOKEN = 20
_SEALED_BYTES_PER_TOKEN = 4


@dataclass(slots=True)
class Sized:
    """One message of the list."""

    message: Message
    tokens: int
    least: int
    """Its tokens as the smallest preview."""
    role: str
    """The message's, or `digest` for one of ours."""
    starts_step: bool = False
    """Whether a list may resume here after a digest."""
    needs: int = 0
    """The position of the earliest message that must be sent with it, or else its own."""
    opening: int | None = None
    """The last step of the model's present turn that began with signed thinking, if this one does not."""
    asked: int = 0
    """How many of its tokens are the user's own words."""
    setting: int = 0
    """The tokens of what stays in force once it is folded."""
    seqs: list[int] = field(default_factory=list)
    """The event of each part."""


def size_of(message: Message, count: Counter) -> int:
    """A message's tokens: its text as `count` has it, and allowances for what is not text."""
    sealed = message.sealed // _SEALED_BYTES_PER_TOKEN
    return PER_MESSAGE + sum(_part_size(part, count) for part in message.parts) + sealed


def _part_size(part: Part, count: Counter) -> int:
    if part.fields.get("part") in _MEDIA:
        return _PER_ATTACHMENT
    if isinstance(part.payload, bytes):
        return max(_PER_ATTACHMENT, len(part.payload) // _FILE_BYTES_PER_TOKEN)
    labels = " ".join(filter(None, (part.name, part.tool)))
    framing = _PER_CALL * (part.kind in ("tool_call", "tool_result")) + (count(labels) if labels else 0)
    return framing + count(as_text(part.payload))
