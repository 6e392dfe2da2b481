"""The shape of an id tells what it names, so one lookup serves every kind of node."""

import re
from typing import Literal

Label = Literal["Event", "State", "Entity", "Request"]

ENTITY_PREFIX = "entity:"
_EVENT = re.compile(r"e[1-9][0-9]{0,17}")
_REQUEST = re.compile(r"req[1-9][0-9]{0,17}")


def event_id(seq: int) -> str:
    return f"e{seq}"


def seq_of(event: str) -> int:
    return int(event[1:])


def request_id(seq: int) -> str:
    """A request is named after its first event."""
    return f"req{seq}"


def entity_id(name: str) -> str:
    return ENTITY_PREFIX + name


def label_of(node: str) -> Label:
    if _EVENT.fullmatch(node):
        return "Event"
    if _REQUEST.fullmatch(node):
        return "Request"
    return "Entity" if node.startswith(ENTITY_PREFIX) else "State"
