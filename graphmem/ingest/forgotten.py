"""Telling forgotten text that is handed in again from a new conversation that has some of the same words."""

from collections.abc import Iterator, Sequence

from graphmem.ingest.duplicates import is_unmistakable
from graphmem.ingest.index import SessionIndex
from graphmem.ingest.pairing import Item, is_prompt

_NO_COINCIDENCE = 5


def said_anew(items: Sequence[Item], index: SessionIndex) -> set[Item]:
    """Those of a list's matched items that only happen to equal a forgotten event.

    A list is the old one up to its first new prompt. After that it must show that it still is.
    """
    anew: set[Item] = set()
    if any(item.seq and index.by_seq[item.seq].content is None for item in items):
        for stretch in _after_new_prompts(items):
            if not _is_old(stretch, index):
                anew.update(stretch)
    return anew


def _after_new_prompts(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Each stretch from one new prompt to the next. Instructions go with what follows them."""
    spoken = [at for at, item in enumerate(items) if not _is_instruction(item)]
    starts = [at for at in spoken[1:] if not items[at].seq and is_prompt(items[at].part)]
    if spoken and not items[spoken[0]].seq:
        starts.insert(0, 0)
    return (items[start:end] for start, end in zip(starts, [*starts[1:], len(items)], strict=False))


def _is_old(stretch: Sequence[Item], index: SessionIndex) -> bool:
    matched = [item for item in stretch if item.seq and not _is_instruction(item)]
    for item in matched:
        known, part = index.by_seq[item.seq], item.part
        # A forgotten call has lost its id, but for the trace of it in its key.
        has_its_id = part.kind != "tool_call" or known.hooked or index.is_from_a_list(known, part)
        if known.content or (is_unmistakable(part) and has_its_id):
            return True
    return len(matched) >= _NO_COINCIDENCE


def _is_instruction(item: Item) -> bool:
    return item.part.role in ("system", "developer")
