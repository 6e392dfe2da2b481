"""Looking for text in every file of a store, and in every property that Neo4j has of a namespace."""

import re
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from graphmem.stores.neo4j.server import Server

ZSTD_FRAME = re.compile(re.escape(zstandard.FRAME_HEADER))


def holds(data, needle):
    """In any case, plain or in any compressed frame."""
    if needle in data.lower():
        return True
    for frame in ZSTD_FRAME.finditer(data):
        with suppress(zstandard.ZstdError):
            rest = data[frame.start() :]
            if needle in zstandard.ZstdDecompressor().decompressobj().decompress(rest).lower():
                return True
    return False


def traces(store, memory, text):
    """The files, or the labels of the nodes, that hold the text."""
    needle, opened = text.lower().encode(), memory._log.store
    if "://" not in store:
        files = (path for path in Path(store).rglob("*") if path.is_file())
        return sorted(path.name for path in files if holds(path.read_bytes(), needle))
    query = """MATCH (n) WHERE n.namespace = $name OR n.owner = $name
        RETURN labels(n)[0] AS label, [properties(n)] + [(n)-[r]->() | properties(r)] AS maps"""
    with closing(Server(store, None, None)) as server:
        rows = server.read(query, {"name": memory.name})
    found = [(row["label"], value) for row in rows for each in row["maps"] for value in each.values()]
    found += [("blob", opened.blobs.get(memory.name, each)) for each in opened.blobs.digests(memory.name)]
    data = ((label, value if isinstance(value, bytes) else str(value).encode()) for label, value in found)
    return sorted({label for label, each in data if holds(each, needle)})
