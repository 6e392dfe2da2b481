"""Where a memory is kept. Only this package knows which store is in use."""

import os
from pathlib import Path

from graphmem.model.errors import InputError
from graphmem.stores.protocol import Store

DEFAULT_STORE = ".graphmem"
_NEO4J_SCHEMES = ("neo4j", "neo4j+s", "neo4j+ssc", "bolt", "bolt+s", "bolt+ssc")


def open_store(
    location: str | os.PathLike[str],
    *,
    create: bool = True,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
    blobs: str | os.PathLike[str] | None = None,
) -> Store:
    """A folder is an embedded store, and a URI is a Neo4j server."""
    location = os.fspath(location)
    scheme, is_uri, _ = location.partition("://")
    if not location:
        raise InputError("the store is blank; give a folder or a neo4j:// URI")
    if not is_uri:
        from graphmem.stores.embedded.store import EmbeddedStore

        if auth or database or blobs:
            raise InputError("auth, database and blobs are for Neo4j; an embedded store is all in its folder")
        return EmbeddedStore(Path(location).expanduser().absolute(), create=create)
    if scheme not in _NEO4J_SCHEMES:
        raise InputError(f"a store cannot be at {scheme}://; give a folder, or a neo4j:// or bolt:// URI")
    from graphmem.stores.neo4j.store import Neo4jStore

    return Neo4jStore(
        location, create=create, auth=auth, database=database, blobs=os.fspath(blobs) if blobs else None
    )
