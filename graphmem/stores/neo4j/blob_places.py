"""Where a Neo4j store's large blobs are: chosen with the store, recorded in it, and found by every client.

The place named after the store is made once. A client that lacks it is told so, and never starts a second
one that the other clients cannot see.
"""

import os
import re
from pathlib import Path

from platformdirs import user_data_path

from graphmem.model.errors import StoreError
from graphmem.stores.blobs import Blobs, FolderBlobs, make_private
from graphmem.stores.s3 import S3Blobs
from graphmem.stores.s3_settings import Bucket, own_endpoint

Place = Path | Bucket

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+]+:/")
_ON_SERVER = "?endpoint="


def given_place(blobs: str | None) -> Place | None:
    location = blobs or os.environ.get("GRAPHMEM_BLOBS")
    return _place(location) if location else None


def create_place(given: Place | None, store_id: str) -> str:
    """What the database is to record, which holds no key."""
    place = given or user_data_path("graphmem")
    if isinstance(place, Bucket):
        S3Blobs(place, store_id).create()
        return f"{place}{_ON_SERVER}{endpoint}" if (endpoint := own_endpoint()) else str(place)
    try:
        make_private(place / store_id)
    except OSError as error:
        raise StoreError(f"cannot make the folder for large payloads in {place}: {error.strerror}") from error
    return str(place)


def open_blobs(given: Place | None, recorded: str, store_id: str) -> Blobs:
    location, _, endpoint = recorded.partition(_ON_SERVER)
    place = given or _place(location)
    if isinstance(place, Bucket):
        return S3Blobs(place, store_id, first_endpoint=endpoint if str(place) == location else None)
    return FolderBlobs(place / store_id / "blobs")


def _place(location: str) -> Place:
    return Bucket.at(location) if _SCHEME.match(location) else Path(location).expanduser().absolute()
