"""A state that is revised under its own id: `price`, then `price@2`, each superseding the one before."""

import re
from itertools import count

from graphmem.log.view import View
from graphmem.model.states import StateNode

_VERSION = re.compile(r"(.+)@([1-9][0-9]{0,8})")
_VERSIONS_AT_ONCE = 10_000


def plain_id(id: str) -> str:
    return version[1] if (version := _VERSION.fullmatch(id)) else id


def current_version(view: View, state: StateNode) -> StateNode:
    name = plain_id(state.id)
    versions: dict[str, StateNode] = {}
    while (id := state.superseded_by) and plain_id(id) == name:
        if id not in versions:
            chain = view.chain(id, _VERSIONS_AT_ONCE)
            versions = view.states_by_id([id, *(each for each in chain if plain_id(each) == name)])
        if id not in versions:
            break
        state = versions[id]
    return state


def version_named(view: View, id: str) -> StateNode | None:
    """A plain id leads to the current version. `price@1` is the first, whose own id has no number."""
    found = view.states_by_id([id, id.removesuffix("@1")])
    if id in found and id == plain_id(id):
        return current_version(view, found[id])
    return found.get(id) or found.get(id.removesuffix("@1"))


def next_version_id(view: View, id: str) -> str:
    version = _VERSION.fullmatch(id)
    ids = (f"{plain_id(id)}@{number}" for number in count(int(version[2]) + 1 if version else 2))
    return next(each for each in ids if not view.states_by_id([each]))
