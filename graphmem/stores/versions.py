"""Format versions. A store's version is the number of migrations that it has had."""

from collections.abc import Sequence
from typing import TypeVar

from graphmem.model.errors import StoreError

T = TypeVar("T")


def pending_migrations(migrations: Sequence[T], version: int, where: str) -> list[T]:
    if version > len(migrations):
        raise StoreError(
            f"the store at {where} has format {version}, and this graphmem reads up to {len(migrations)}; "
            "upgrade graphmem to open it"
        )
    return list(migrations[version:])
