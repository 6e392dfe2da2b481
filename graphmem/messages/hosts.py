"""Notes that a host puts into the user's messages, which nobody said."""

import re

from graphmem.model.text import Payload

_BY_THE_HOST = re.compile(
    r"\s*(\[Request interrupted by user|<(system-reminder|local-command-\w+|task-notification|ide_\w+"
    r"|bash-std\w+|[\w-]+-hook|teammate-message)\b)"
)
_NOTE = re.compile(
    r"<(system-reminder|local-command-\w+|ide_\w+)>(?:(?!<\1>).)*?</\1>"
    r"|\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)


def is_by_the_host(text: Payload) -> bool:
    """Whether a text in the user's role is a note of the host's."""
    return isinstance(text, str) and bool(_BY_THE_HOST.match(text))


def without_host_notes(text: str) -> str:
    """In a message list, a host puts its notes and the user's words into one message."""
    return _NOTE.sub("", text).strip()


def is_all_by_the_host(text: Payload) -> bool:
    if not isinstance(text, str) or not is_by_the_host(text):
        return False
    return not (rest := without_host_notes(text)) or is_by_the_host(rest)
