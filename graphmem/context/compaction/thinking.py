"""Leaving out signed thinking that a provider would refuse.

Anthropic's current models bind a thinking block to all that was sent before it. A fold changes that, as may
another budget, or a digest that is written again after a restart. So a block stays only where it is known to
follow what it followed then. Leaving it out is always valid.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphmem.context.compaction.shown import Shown
from graphmem.messages.places import without
from graphmem.model.text import fingerprint


class ThinkingFilter:
    """Remembers one session's last list, as hashes. They are kept in a file too, for the next process."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._prefixes: list[str] = []
        """Of each message that kept its thinking, and then of the reply. None until we change a list."""

    def apply(self, shown: Sequence[Shown]) -> list[Shown]:
        """`shown` is about to be sent."""
        before = self._load()
        known, prefix, prefixes, kept = set(before), "", [], []
        is_untouched, is_as_sent = True, not before
        for at, each in enumerate(shown):
            is_untouched &= each.at == at and not each.is_changed
            # What follows our last list, where that is handed back, was sent as it stands.
            is_as_sent |= [prefix] == before[-1:]
            if each.message.thinking:
                if (is_untouched and is_as_sent) or (prefix in known and not each.is_changed):
                    prefixes.append(prefix)
                else:
                    is_untouched = False
                    if not (rest := _without_thinking(each)):
                        continue
                    each = rest  # noqa: PLW2901
            kept.append(each)
            prefix = fingerprint(prefix, each.message.fingerprint)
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


def _without_thinking(shown: Shown) -> Shown | None:
    """None if nothing is left, as an empty message is refused."""
    if all(part.kind == "reasoning" for part in shown.message.parts):
        return None
    return shown.with_data(without(shown.message.data, shown.message.thinking))
