"""What the model is told as a request opens, in place of the transcript of earlier requests."""

from graphmem.log.isolation import IsolationScope
from graphmem.model.events import Event
from graphmem.model.text import as_text
from graphmem.reading import MemoryView
from graphmem.rendering.lines import line, state_in_full
from graphmem.rules.recall import as_data


def whole_state(memory: MemoryView, session: str) -> str:
    """What stands for the index without PSA: every state in full, and every request of the session."""
    states = IsolationScope.of(memory._view, session, isolated=False).visible(memory.states())
    lines = [*map(state_in_full, states), *map(line, memory.requests(session=session)[:-1])]
    return "\n".join(f"- {each}" for each in lines)


def opening(memory: MemoryView, asked: Event, index: str, answer_chars: int) -> str:
    """The index, and the answer that the user is replying to: a bare "yes" means nothing without it."""
    said = memory.events(
        session=asked.session, kind="message", role="assistant", last=asked.seq, newest_first=True, limit=1
    )
    parts = [index] if index else []
    for answer in said:
        if not answer.forgotten:
            text = as_text(memory.read(answer.id))
            shown = text if len(text) <= answer_chars else "…" + text[-answer_chars:]
            parts.append(f"## What you said last ({answer.id})\n{shown}")
    return as_data("\n".join(parts)) if parts else ""
