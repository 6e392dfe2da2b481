"""The list that goes to the model, and the last steps that make it one that a provider accepts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphmem.messages.dialect import Dialect
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import handle_of
from graphmem.messages.model import Message
from graphmem.messages.places import Data, get, put, without

# A request takes four. Those on its system prompt and its tools, or an automatic one, are not in the list.
_MOST_IN_A_LIST = 2


class Shown(NamedTuple):
    message: Message
    at: int | None = None
    """The position of the caller's message that it is, or is made from."""
    is_changed: bool = True
    seqs: Sequence[int] = ()
    """The event of each part, as long as it has all of its parts."""
    is_digest: bool = False

    def with_data(self, data: Data) -> "Shown":
        return self._replace(message=read_live(data, self.message.dialect), is_changed=True, seqs=())


def without_orphans(shown: Sequence[Shown], dialect: Dialect) -> Iterator[Shown]:
    """A result whose call is not in the list, as after the caller's own trimming, gives way to a handle."""
    calls: set[str | None] = {None}
    notes: list[Shown] = []
    is_folded = may_be_called = False
    for each in shown:
        message, is_folded = each.message, is_folded or each.is_digest
        may_be_called = message.opaque or (may_be_called and message.role in ("assistant", "tool"))
        if message.role != "tool":
            # Nothing may come between a call and its results.
            yield from notes
            notes = []
        calls.update(message.defines, (part.call_id for part in message.parts if part.kind == "tool_call"))
        results = (
            pair for pair in zip(message.parts, each.seqs, strict=False) if pair[0].kind == "tool_result"
        )
        orphans = {part.block: seq for part, seq in results if part.call_id not in calls}
        if not is_folded or not orphans or may_be_called:
            yield each
            continue
        text = "\n".join(handle_of("a result without its call", seq) for seq in orphans.values())
        if first := next(iter(orphans)):
            rest = without(message.data, orphans)
            blocks = get(rest, first[:-1])
            if dialect.alternates or message.role == "assistant":
                stand_in = message.dialect.stand_in(message.data, first, text)
                yield each.with_data(put(rest, first[:-1], [*blocks, stand_in]))
                continue
            yield from [each.with_data(rest)] if blocks else ()
        notes.append(Shown(read_live(dialect.write("user", text))))
    yield from notes


def with_breakpoint(shown: Sequence[Shown], dialect: Dialect) -> list[Shown]:
    """One cache breakpoint, on the digest.

    A provider that needs them caches only up to a breakpoint, and looks a little way back from each. So
    after a fold it still finds the opening, which the first request left there.
    """
    digests = [at for at, each in enumerate(shown) if each.is_digest]
    own = [
        (at, mark) for at, each in enumerate(shown) if not each.is_digest for mark in _marks(each, dialect)
    ]
    marked = [*shown]
    for at in digests:
        each, data = shown[at], dialect.write("user", str(shown[at].message.parts[0].payload))
        if at == digests[-1] and len(own) < _MOST_IN_A_LIST:
            data = dialect.with_breakpoint(data, [mark for place, mark in own if place > at])
        if dialect.breakpoints(data) != _marks(each, dialect):
            marked[at] = each.with_data(data)
    return marked


def _marks(shown: Shown, dialect: Dialect) -> list[Data]:
    return dialect.breakpoints(shown.message.data)
