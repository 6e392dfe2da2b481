"""A list as its last fold leaves it: the opening, the digest and the recent steps."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

from graphmem.context.compaction.digest import digest
from graphmem.context.compaction.folded import Folded, folded_by
from graphmem.context.compaction.folds import Fold, Segment
from graphmem.context.compaction.message_list import MessageList
from graphmem.context.compaction.shown import Shown, without_orphans
from graphmem.context.compaction.sizes import PER_MESSAGE
from graphmem.log.isolation import IsolationScope
from graphmem.messages.dialect import Dialect
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import BRIDGE, handle_of


class Assembler:
    """It keeps what it wrote for the last fold, so that the list's start stays the same until the next."""

    def __init__(self, isolation_scope: Callable[[], IsolationScope]) -> None:
        self._isolation_scope = isolation_scope
        self._shown: tuple[Fold, Dialect, list[Shown]] | None = None
        self._digests: dict[tuple[Folded, int], str] = {}

    def drop_digests(self) -> None:
        self._digests = {}

    def assemble(self, listed: MessageList, last: Fold | None, dialect: Dialect) -> list[Shown]:
        if last is None:
            return [_as_given(listed, at) for at in range(len(listed.sized))]
        if self._shown is None or self._shown[0] is not last or self._shown[1] is not dialect:
            self._shown = last, dialect, self._show(listed, last, dialect)
        since = (_as_given(listed, at) for at in range(last.end, len(listed.sized)))
        return [*without_orphans([*self._shown[2], *since], dialect)]

    def _show(self, listed: MessageList, last: Fold, dialect: Dialect) -> list[Shown]:
        shown = [*_kept(listed, last.opening), *_settings(listed, last.settings, dialect)]
        if last.digest:
            # Some APIs want the roles to alternate, and Anthropic wants a reply after a later system message.
            roles = [each.message.role for each in shown]
            bridge = "user" in roles and roles[-1] != "assistant"
            key = (
                folded_by(last, listed),
                last.digest - PER_MESSAGE - bridge * (PER_MESSAGE + listed.count(BRIDGE)),
            )
            # States move on between folds, but a digest that has been shown must stay as it is.
            text = self._digests.get(key) or digest(self._isolation_scope(), *key, listed.count)
            self._digests = {key: text}
            shown += [Shown(read_live(dialect.write("assistant", BRIDGE)))] * bridge
            shown.append(Shown(read_live(dialect.write("user", text)), is_digest=True))
        return [*shown, *_kept(listed, last.signed), *_kept(listed, last.recent)]


def _as_given(listed: MessageList, at: int) -> Shown:
    sized = listed.sized[at]
    return Shown(
        sized.message, at, False, sized.seqs, sized.role == "digest" and sized.message.role == "user"
    )


def _kept(listed: MessageList, segment: Segment) -> Iterator[Shown]:
    previews = listed.previewer.fitted(listed.sized, segment)
    for at in segment.positions:
        shown = _as_given(listed, at)
        yield shown._replace(message=previews[at], is_changed=True) if at in previews else shown


def _settings(listed: MessageList, segment: Segment, dialect: Dialect) -> Iterator[Shown]:
    follows_reply = False
    for at in segment.positions:
        shown = _as_given(listed, at)
        if not (setting := shown.message.setting):
            continue
        before = _event_before(listed, at)
        if follows_reply and shown.message.role == "system" and dialect.alternates and before:
            # Anthropic takes a later system message only after a user's, and its summary is an assistant's.
            yield Shown(read_live(dialect.write("user", handle_of("earlier steps", before))))
        yield shown if setting.data == shown.message.data else shown.with_data(setting.data)
        follows_reply = shown.message.role == "assistant"


def _event_before(listed: MessageList, at: int) -> int | None:
    if seqs := listed.sized[at - 1].seqs:
        return seqs[-1]
    # The caller handed a digest back, so the event is among those that it stands for.
    history, own = listed.live.seqs, listed.sized[at].seqs
    earlier = bisect_left(history, own[0]) if own else 0
    return history[earlier - 1] if earlier else None


def for_the_caller(shown: Shown, given: list[Any], dialect: Dialect) -> Any:
    """What we did not change is the very object that came in."""
    if shown.at is None:
        return dialect.restore(deepcopy(shown.message.data), given[0])
    if shown.is_changed:
        return shown.message.dialect.restore(deepcopy(shown.message.data), given[shown.at])
    return given[shown.at]
