"""Leaving out signed thinking that a provider would refuse.

Anthropic's current models bind a thinking block to all that was sent before it. A fold changes that, as may
another budget, or a digest that is written again after a restart. So a block stays only where it is known to
follow what it followed then. Leaving it out is always valid. The same holds for citations, on any model.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphmem.context.compaction.shown import Shown
from graphmem.messages.content import blocks_in
from graphmem.messages.markers import handle_of
from graphmem.messages.model import Message, Setting
from graphmem.messages.places import Path as Location
from graphmem.messages.places import without
from graphmem.model.text import fingerprint


class ThinkingFilter:
    """Remembers one session's last list, as hashes. They are kept in a file too, for the next process."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._prefixes: list[str] = []
        """Of each message that kept its thinking, and then of the reply. None until we change a list."""

    def apply(self, shown: Sequence[Shown], *, drops_thinking: bool) -> list[Shown]:
        """`shown` is about to be sent."""
        before = self._load()
        known, prefix, prefixes, kept = set(before), "", [], []
        is_untouched, is_as_sent = True, not before
        for at, each in enumerate(shown):
            is_untouched &= each.at == at and not each.is_changed
            # What follows our last list, where that is handed back, was sent as it stands.
            is_as_sent |= [prefix] == before[-1:]
            sent = [each]
            if bound := bound_in(each.message, drops_thinking=drops_thinking):
                if (is_untouched and is_as_sent) or (prefix in known and not each.is_changed):
                    prefixes.append(prefix)
                else:
                    is_untouched = False
                    sent = _without(each, bound)
            kept += sent
            for one in sent:
                prefix = fingerprint(prefix, one.message.fingerprint)
        if before or not is_untouched:
            self._save([*prefixes, prefix])
        return kept

    @property
    def is_in_use(self) -> bool:
        return bool(self._prefixes)

    def _load(self) -> list[str]:
        with suppress(OSError, UnicodeError):
            return self._file.read_text("ascii").split() if self._file else self._prefixes
        return self._prefixes

    def _save(self, prefixes: list[str]) -> None:
        self._prefixes = prefixes
        if self._file is None:
            return
        try:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._file.write_text("\n".join(prefixes), "ascii")
        except OSError:
            self._file = None


def bound_in(message: Message, *, drops_thinking: bool) -> tuple[Location, ...]:
    """What of a message is valid only after the very list that it answered."""
    return (*(message.thinking if drops_thinking else ()), *message.citations)


def _without(shown: Shown, bound: Sequence[Location]) -> list[Shown]:
    message = shown.message
    if any(part.kind != "reasoning" for part in message.parts):
        rest = shown.with_data(without(message.data, bound))
        if message.setting and rest.message.parts[0].payload != message.parts[0].payload:
            return _summary_apart(rest, message.setting)
        return [rest]
    # An empty message is refused, and so may be the two neighbours of one that is left out.
    handles = "\n".join(handle_of("thinking", seq) for seq in shown.seqs)
    return [shown.with_data(message.dialect.write("assistant", handles))]


def _summary_apart(shown: Shown, summary: Setting) -> list[Shown]:
    """Beside a text, a server's summary is read after it, and so would be logged again if handed back."""
    data = shown.message.data
    own = [path for path, block in blocks_in(data) if block in summary.data["content"]]
    if own != [("content", 0)] or len(data["content"]) == 1:
        return [shown]
    return [shown.with_data(summary.data), shown.with_data(without(data, own))]
