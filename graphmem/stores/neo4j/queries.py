"""The store's queries and migrations, read from the `.cypher` files."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from neo4j import ManagedTransaction, Record, Session

from graphmem.stores.cypher_files import CYPHER_FOLDER

_NAME = re.compile(r"^// name: (\w+)$", re.MULTILINE)
_COMMENT = re.compile(r"^//.*\n", re.MULTILINE)
_INCLUDE = re.compile(r"<<(\w+)>>")
_PARAMETER = re.compile(r"\$(\w+)")


@cache
def sources() -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (CYPHER_FOLDER / "store").glob("*.cypher"):
        _, *parts = _NAME.split(path.read_text("utf-8"))
        found |= {
            name: _COMMENT.sub("", text).strip() for name, text in zip(parts[::2], parts[1::2], strict=True)
        }
    return found


@cache
def query(name: str, *, descending: bool = False, found: str = "") -> str:
    """A query with its includes filled in. Only text from these files goes in; every value is a parameter."""

    def include(match: re.Match[str]) -> str:
        if match[1] == "order":
            return "DESC" if descending else "ASC"
        return query(found if match[1] == "found" else match[1])

    return _INCLUDE.sub(include, sources()[name])


@cache
def as_sent(text: str) -> tuple[str, frozenset[str]]:
    """The query with its parameters as keys of one map, and their names.

    Neo4j plans a query anew for each mix of its parameters' types and sizes, but does not look into a map.
    The language is named because a database's default may be a later one.
    """
    return "CYPHER 5 " + _PARAMETER.sub(r"$given.\1", text), frozenset(_PARAMETER.findall(text))


def run(runner: ManagedTransaction | Session, text: str, parameters: Mapping[str, Any]) -> list[Record]:
    sent, names = as_sent(text)
    return list(runner.run(sent, given={name: parameters[name] for name in names}))


def migrations() -> list[list[str]]:
    """The statements of each migration, oldest first."""
    scripts = (
        _COMMENT.sub("", path.read_text("utf-8"))
        for path in sorted((CYPHER_FOLDER / "schema").glob("*.cypher"))
    )
    return [
        [statement.strip() for statement in script.split(";\n") if statement.strip()] for script in scripts
    ]
