"""How long a write waits for its turn, on either store."""

from graphmem.model.errors import StoreError

WAIT_SECONDS = 120


def locked_too_long(what: str) -> StoreError:
    return StoreError(
        f"{what} has been locked by another writer for {WAIT_SECONDS:g} seconds; "
        "let that process finish, or end it if it is suspended, and try again"
    )
