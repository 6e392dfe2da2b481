"""`compact`: log a message list, and give one that fits."""

import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from graphmem.context.compaction.asides import (
    WARNING,
    AsideFilter,
    first_prompt,
    takes_warning,
    tokens_of,
    with_aside,
)
from graphmem.context.compaction.digest import digest
from graphmem.context.compaction.folded import Folded, folded_by
from graphmem.context.compaction.folds import Fold, Segment, fold, is_near
from graphmem.context.compaction.limits import Limits
from graphmem.context.compaction.message_list import MessageList
from graphmem.context.compaction.previews import LARGE_SEQ, Previewer
from graphmem.context.compaction.recalled import SavedText, recalled_text
from graphmem.context.compaction.shown import Shown, with_breakpoint, without_orphans
from graphmem.context.compaction.sizes import PER_MESSAGE
from graphmem.context.compaction.thinking import ThinkingFilter, bound_in
from graphmem.ingest.live import LiveList
from graphmem.log.isolation import IsolationScope
from graphmem.log.selection import names
from graphmem.log.writer import Log
from graphmem.messages.dialect import Dialect
from graphmem.messages.dialects import PLAIN, dialect_named, read_live
from graphmem.messages.markers import BRIDGE, FoldMarker, handle_of
from graphmem.messages.steps import Steps
from graphmem.model.errors import InputError
from graphmem.model.text import as_text, fingerprint
from graphmem.rendering.budget import Counter, TokenBudget, check_positive, too_small
from graphmem.rendering.estimate import estimate_tokens
from graphmem.search.hybrid import Searcher

Thinking = Literal["drop", "keep"]

_SESSIONS = 256
_RECALL_SHARE, _MOST_RECALLED = 0.125, 1_000
_LONGEST_MARKER = str(FoldMarker(LARGE_SEQ, LARGE_SEQ))


@dataclass(frozen=True, slots=True)
class Options:
    """The arguments of `Session.compact`."""

    budget: int
    count_tokens: Counter | None = None
    format: str | None = None
    thinking: Thinking = "drop"
    cache_marks: bool = True
    recall: bool = False
    warn: bool = False

    def __post_init__(self) -> None:
        check_positive("budget", self.budget)
        names("rule for thinking", [self.thinking], ("drop", "keep"))
        if self.format is not None:
            dialect_named(self.format)


class Compactor:
    """One session's folds. All that it holds can be worked out again from the list and the log."""

    def __init__(
        self, log: Log, searcher: Searcher, session: str, *, isolated: bool, parent: str | None
    ) -> None:
        self._log, self._searcher, self._session, self._isolated = log, searcher, session, isolated
        self._saved = SavedText(log.store.cache_folder(log.namespace) / "recalled" / fingerprint(session))
        self._asides: AsideFilter | None = None
        self._warned: int | None = None
        """The length of the list at which the next fold was near."""
        self._live = LiveList(log, session, isolated=isolated, parent=parent)
        self._thinking = ThinkingFilter(log.store.cache_folder(log.namespace) / "sent" / fingerprint(session))
        self._limits = Limits(log.store.cache_folder(log.namespace) / "factors" / fingerprint(session))
        self._lock = threading.Lock()
        self._list: MessageList | None = None
        self._budget = self._planned = self._tokens = 0
        self._folds: list[Fold] = []
        self._shown: tuple[Fold, Dialect, list[Shown]] | None = None
        self._digests: dict[tuple[Folded, int], str] = {}

    def compact(self, messages: Iterable[Any], options: Options) -> list[Any]:
        if isinstance(messages, str | bytes | dict) or not isinstance(messages, Iterable):
            raise InputError(f"messages must be a list of messages, not {type(messages).__name__}")
        with self._lock:
            if options.recall or options.warn:
                self._asides = self._asides or AsideFilter()
            own, handed_back = self._asides.apply([*messages]) if self._asides else (messages, None)
            steps = Steps(own)
            given, drops = steps.members, options.thinking == "drop"
            listed, same = self._read(given, Previewer(options.count_tokens or estimate_tokens, drops))
            asides = self._recalled(listed, options.budget, handed_back) if options.recall else []
            texts = [*(text for _, text in asides), WARNING * options.warn]
            budget = options.budget - sum(tokens_of(text, listed.count) for text in texts)
            if budget < 1:
                raise too_small(options.budget, "the warning of a fold", 2 * (options.budget - budget))
            self._limits.begin(budget, listed.count, len(listed.sized), same)
            self._plan(listed, same if budget == self._budget else 0, budget)
            if self._limits.tighten(self._tokens):
                self._plan(listed, len(listed.sized) - 1, budget)
            dialect = dialect_named(options.format) if options.format else listed.dialect or PLAIN
            shown = self._folded(listed, dialect)
            asides += [(self._warned - 1, WARNING)] if options.warn and self._warned else []
            for at, text in asides:
                shown = with_aside(shown, at, text, dialect)
            bound = (bound_in(each.message, drops_thinking=drops) for each in listed.sized)
            if self._thinking.is_in_use or asides or any(bound):
                shown = self._thinking.apply(shown, drops_thinking=drops)
            if options.cache_marks:
                shown = with_breakpoint(shown, dialect)
            self._limits.sent = [each.message for each in shown]
        return steps.joined((each.at, _for_the_caller(each, given, dialect)) for each in shown)

    def learn(self, counted: int) -> None:
        """Take the provider's count for the request that held the last list."""
        with self._lock:
            self._limits.learn(counted)

    def _read(self, given: list[Any], previewer: Previewer) -> tuple[MessageList, int]:
        # If the log refuses a message, or is away, the next call starts afresh.
        listed, self._list = self._list, None
        if listed is None or listed.previewer != previewer:
            listed, self._digests = MessageList(self._live, previewer), {}
        epoch = self._live.epoch
        same = listed.update(given)
        if self._live.epoch != epoch:
            self._digests = {}
        self._list = listed
        return listed, same

    def _recalled(self, listed: MessageList, budget: int, handed_back: str | None) -> list[tuple[int, str]]:
        """The text for this conversation, if there is any, with the position of its first prompt."""
        if (at := first_prompt(listed.sized)) is None:
            return []
        prompt = listed.sized[at]
        key = f"{self._live.epoch} {prompt.seqs[-1]}"
        text = handed_back or self._saved.get(key)
        if text is None or tokens_of(text, listed.count) > budget // 2:
            said = "\n".join(as_text(part.payload) for part in prompt.message.parts if part.role == "user")
            share = TokenBudget(min(int(_RECALL_SHARE * budget), _MOST_RECALLED), listed.count)
            text = recalled_text(self._searcher, self._isolation_scope(), said, prompt.seqs[0], share)
            self._saved.put(key, text)
        return [(at, text)] if text else []

    def _plan(self, listed: MessageList, same: int, budget: int) -> None:
        """Fold wherever a model call would have found the list too long."""
        sized, folds = listed.sized, self._folds
        if same < self._planned:
            del folds[bisect_right(folds, same, key=lambda each: each.end) :]
            self._planned, self._tokens = (folds[-1].end, folds[-1].tokens) if folds else (0, 0)
            self._warned = None
        self._budget = budget
        needs = len(sized)
        for end in range(self._planned + 1, len(sized) + 1):
            self._tokens, needs = self._tokens + sized[end - 1].tokens, min(needs, sized[end - 1].needs)
            if end < len(sized) and not sized[end].starts_step:
                continue
            limit = self._limits.at(end)
            if self._tokens > limit or (folds and needs < folds[-1].cut):
                least = 2 * PER_MESSAGE + listed.count(BRIDGE) + listed.count(_LONGEST_MARKER)
                folds.append(fold(sized, end, limit, listed.asked, listed.settings, least))
                self._tokens, self._warned = folds[-1].tokens, None
            elif self._warned is None and is_near(sized, end, self._tokens, limit):
                steps, drops = sized[folds[-1].cut if folds else 0 : end], listed.previewer.drops_thinking
                self._warned = end if takes_warning(steps, drops_thinking=drops) else None
            needs = len(sized)
        self._planned = len(sized)

    def _folded(self, listed: MessageList, dialect: Dialect) -> list[Shown]:
        if not self._folds:
            return [_as_given(listed, at) for at in range(len(listed.sized))]
        last = self._folds[-1]
        if last.tokens > max(self._budget, self._limits.at(last.end)):
            raise too_small(self._budget, "the system prompt and a preview of the last step", last.tokens)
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

    def _isolation_scope(self) -> IsolationScope:
        return IsolationScope.of(self._log.view(), self._session, isolated=self._isolated)


class Compactors:
    """Those of the sessions that were compacted last."""

    def __init__(self) -> None:
        self._by_session: OrderedDict[tuple[str, str], Compactor] = OrderedDict()
        self._lock = threading.Lock()

    def of(
        self, log: Log, searcher: Searcher, session: str, *, isolated: bool, parent: str | None
    ) -> Compactor:
        key = log.namespace, session
        with self._lock:
            known = self._by_session.pop(key, None)
            self._by_session[key] = known or Compactor(
                log, searcher, session, isolated=isolated, parent=parent
            )
            if len(self._by_session) > _SESSIONS:
                self._by_session.popitem(last=False)
            return self._by_session[key]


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
        shown, before = _as_given(listed, at), listed.sized[at - 1].seqs
        if not (setting := shown.message.setting):
            continue
        if follows_reply and shown.message.role == "system" and dialect.alternates and before:
            # Anthropic takes a later system message only after a user's, and its summary is an assistant's.
            yield Shown(read_live(dialect.write("user", handle_of("earlier steps", before[-1]))))
        yield shown if setting.data == shown.message.data else shown.with_data(setting.data)
        follows_reply = shown.message.role == "assistant"


def _for_the_caller(shown: Shown, given: list[Any], dialect: Dialect) -> Any:
    """What we did not change is the very object that came in."""
    if shown.at is None:
        return dialect.restore(deepcopy(shown.message.data), given[0])
    if shown.is_changed:
        return shown.message.dialect.restore(deepcopy(shown.message.data), given[shown.at])
    return given[shown.at]
