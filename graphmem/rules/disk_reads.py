"""What `refresh` logs of a file on disk: a call, and a result that says which citations the file bears out.

Both are marked as recalled, since they are the memory's own work. So no search or summary shows them.
"""

import re
from collections.abc import Iterable
from typing import Literal, get_args

from graphmem.model.events import Event, by_happening
from graphmem.model.states import Quote
from graphmem.model.text import fingerprint

TOOL = "graphmem_refresh"
SESSION = "graphmem:refresh"
"""The files of an isolated session are logged in that session instead."""

Verdict = Literal["found", "unchanged", "gone"]
"""The cited text is in the file; or the file is as it was, though the text is none of its own; or neither."""
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

_GOES_ON = re.compile(r"\w\w|\d[.,]\d")


def is_disk_read(event: Event) -> bool:
    return event.recalled and event.tool == TOOL


def citation_of(quote: Quote) -> str:
    return f"{quote.event}:{quote.start}:{quote.end}"


def verdicts_of(read: Event) -> dict[str, Verdict]:
    """By citation."""
    return {citation: verdict for verdict in VERDICTS for citation in read.fields.get(verdict, ())}


def events_judged(read: Event) -> list[str]:
    return sorted({citation.partition(":")[0] for citation in verdicts_of(read)})


def judged_key(event: str) -> str:
    """The resource under which the disk reads that judged an event's citations are found."""
    return fingerprint("", "citations of", event)


def latest_of_each_file(reads: Iterable[Event]) -> list[Event]:
    return [*{read.reads[0]: read for read in sorted(reads, key=by_happening) if read.reads}.values()]


def has_words(text: str, words: str) -> bool:
    """White space aside, and with no word or number cut: `port 80` is not in `port 8080`."""
    text, words = " ".join(text.split()), " ".join(words.split())
    at = text.find(words)
    while at >= 0 and (is_inside_word(text, at) or is_inside_word(text, at + len(words))):
        at = text.find(words, at + 1)
    return at >= 0


def is_inside_word(text: str, at: int) -> bool:
    return at > 0 and bool(_GOES_ON.match(text, at - 1))
