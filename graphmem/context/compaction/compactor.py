"""`compact`: log a message list, and give one that fits."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from graphmem.context.compaction.digest import digest
from graphmem.context.compaction.folded import Folded, folded_by
from graphmem.context.compaction.folds import Fold, Segment, fold
from graphmem.context.compaction.previews import LARGE_SEQ, fitted
from graphmem.context.compaction.transcript import MessageList
from graphmem.context.compaction.turns import PER_MESSAGE
from graphmem.ingest.live import LiveList
from graphmem.log.isolation import IsolationScope
from graphmem.log.writer import Log
from graphmem.messages.dialects import read_live
from graphmem.messages.markers import BRIDGE, FoldMarker
from graphmem.model.errors import InputError
from graphmem.model.text import as_text
from graphmem.rendering.budget import Counter, check_positive, too_small
from graphmem.rendering.estimate import estimate_tokens

_SESSIONS = 256
_LONGEST_NOTICE = str(FoldMarker(LARGE_SEQ, LARGE_SEQ))

_Shown = list[int | dict[str, Any]]
"""Each member is the position of a message that stays as it is, or a message of our own."""


class Compactor:
    """One session's folds. All that it holds can be worked out again from the list and the log."""

    def __init__(self, log: Log, session: str, *, isolated: bool, parent: str | None) -> None:
        self._log, self._session, self._isolated = log, session, isolated
        self._live = LiveList(log, session, isolated=isolated, parent=parent)
        self._lock = threading.Lock()
        self._transcript: MessageList | None = None
        self._budget = self._planned = self._tokens = 0
        self._folds: list[Fold] = []
        self._shown: tuple[Fold, _Shown] | None = None
        self._digests: dict[tuple[Folded, int, str], str] = {}

    def compact(self, messages: Iterable[Any], budget: int, count: Counter | None) -> list[Any]:
        check_positive("budget", budget)
        if isinstance(messages, str | bytes | dict) or not isinstance(messages, Iterable):
            raise InputError(f"messages must be a list of messages, not {type(messages).__name__}")
        messages = list(messages)
        with self._lock:
            transcript, same = self._read(messages, count or estimate_tokens)
            self._plan(transcript, same if budget == self._budget else 0, budget)
            if not self._folds:
                return messages
            last = self._folds[-1]
            if self._shown is None or self._shown[0] is not last:
                self._shown = last, self._show(messages, transcript, last)
            shown = (messages[each] if isinstance(each, int) else deepcopy(each) for each in self._shown[1])
            return [*shown, *messages[last.end :]]

    def _read(self, messages: list[Any], count: Counter) -> tuple[MessageList, int]:
        # If the log refuses a message, or is away, the next call starts afresh.
        transcript, self._transcript = self._transcript, None
        if transcript is None or transcript.count != count:
            transcript, self._digests = MessageList(self._live, count), {}
        epoch = self._live.epoch
        same = transcript.update(messages)
        if self._live.epoch != epoch:
            self._digests = {}
        self._transcript = transcript
        return transcript, same

    def _plan(self, transcript: MessageList, same: int, budget: int) -> None:
        """Fold wherever a model call would have found the list too long."""
        turns, folds = transcript.turns, self._folds
        if same < self._planned:
            del folds[bisect_right(folds, same, key=lambda each: each.end) :]
            self._planned, self._tokens = (folds[-1].end, folds[-1].tokens) if folds else (0, 0)
        self._budget = budget
        needs = len(turns)
        for end in range(self._planned + 1, len(turns) + 1):
            self._tokens, needs = self._tokens + turns[end - 1].tokens, min(needs, turns[end - 1].needs)
            if end < len(turns) and not turns[end].starts_step:
                continue
            if self._tokens > budget or (folds and needs < folds[-1].cut):
                least = 2 * PER_MESSAGE + transcript.count(BRIDGE) + transcript.count(_LONGEST_NOTICE)
                last = folds[-1] if folds else None
                folds.append(fold(turns, end, budget, last, asked=transcript.asked, least_digest=least))
                self._tokens = folds[-1].tokens
            needs = len(turns)
        self._planned = len(turns)

    def _show(self, messages: list[Any], transcript: MessageList, last: Fold) -> _Shown:
        if last.tokens > self._budget:
            raise too_small(self._budget, "the system prompt and a preview of the last step", last.tokens)
        shown: _Shown = [*_kept(messages, transcript, last.opening), *last.given.positions]
        given = (read_live(messages[at])[1] for at in last.given.positions)
        earlier = "\n".join(as_text(item.payload) for items in given for item in items)
        digests = {}
        for each in last.layers:
            count, first = transcript.count, len(each.opening.positions)
            bridge = bool(earlier) or (first > 0 and transcript.turns[first - 1].role == "user")
            room = each.digest - PER_MESSAGE - bridge * (PER_MESSAGE + count(BRIDGE))
            # States move on between folds, but a digest that has been shown must stay as it is.
            key = folded_by(each, transcript), room, earlier
            digests[key] = self._digests.get(key) or digest(self._isolation_scope(), *key, count)
            shown += [{"role": "assistant", "content": BRIDGE}] * bridge
            shown.append({"role": "user", "content": digests[key]})
            earlier += "\n" + digests[key]
        self._digests = digests
        return [*shown, *_kept(messages, transcript, last.signed), *_kept(messages, transcript, last.recent)]

    def _isolation_scope(self) -> IsolationScope:
        return IsolationScope.of(self._log.view(), self._session, isolated=self._isolated)


class Compactors:
    """Those of the sessions that were compacted last."""

    def __init__(self) -> None:
        self._by_session: OrderedDict[tuple[str, str], Compactor] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, log: Log, session: str, *, isolated: bool, parent: str | None) -> Compactor:
        key = log.namespace, session
        with self._lock:
            known = self._by_session.pop(key, None)
            self._by_session[key] = known or Compactor(log, session, isolated=isolated, parent=parent)
            if len(self._by_session) > _SESSIONS:
                self._by_session.popitem(last=False)
            return self._by_session[key]


def _kept(messages: list[Any], transcript: MessageList, part: Segment) -> _Shown:
    previews = fitted(messages, transcript.turns, part, transcript.count)
    return [previews.get(at, at) for at in part.positions]
