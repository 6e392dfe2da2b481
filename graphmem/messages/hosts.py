"""Notes that a host puts into the user's messages, which nobody said."""

import re

from graphmem.model.text import Payload

_BY_THE_HOST = re.compile(
    r"\s*(\[Request interrupted by user|<(system-reminder|local-command-\w+|task-notification|ide_\w+"
    r"|bash-std\w+|[\w-]+-hook|teammate-message)\b)"
)


def is_by_the_host(text: Payload) -> bool:
    """Whether a text in the user's role is a note of the host's."""
    return isinstance(text, str) and bool(_BY_THE_HOST.match(text))
