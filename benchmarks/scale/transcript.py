"""The corpus as a file to import: a Claude Code transcript, which has one event on each line."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import corpus
from graphmem.log.view import parse_arguments
from graphmem.model.events import Draft
from graphmem.model.text import as_text

_TEXTS = ".texts"


def write_transcript(data: Path, path: Path, events: int) -> None:
    """The same texts go to a file beside it, for a baseline to load."""
    with path.open("w") as lines, path.with_suffix(_TEXTS).open("w") as texts:
        for draft in islice(corpus.drafts(data), events):
            role = "user" if draft.kind == "tool_result" or draft.role == "user" else "assistant"
            line = {"type": role, "sessionId": draft.session, "uuid": draft.key}
            print(json.dumps(line | {"message": {"role": role, "content": [_block(draft)]}}), file=lines)
            print(json.dumps(as_text(draft.payload)), file=texts)


def texts_of(path: Path) -> Iterator[str]:
    with path.with_suffix(_TEXTS).open() as texts:
        yield from map(json.loads, texts)


def _block(draft: Draft) -> dict[str, Any]:
    if draft.kind == "tool_call":
        arguments = parse_arguments(draft.payload)
        given = arguments if isinstance(arguments, dict) else {"command": arguments}
        return {"type": "tool_use", "id": draft.key, "name": draft.tool, "input": given}
    if draft.kind == "tool_result":
        return {"type": "tool_result", "tool_use_id": draft.call or draft.key, "content": draft.payload}
    return {"type": "text", "text": draft.payload}
