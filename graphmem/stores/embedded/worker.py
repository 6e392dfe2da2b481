"""The program that holds ArcadeDB, in a process of its own so that it can be killed. See `engine.py`.

It is run by path and imports nothing of graphmem's, which would double its start-up time. Each line in
is `[operation, *arguments]`. The lines out are any number of `["row", …]`, then `["done", null]` or
`["error", …]`.
"""

import json
import os
import queue
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

_RECORD_ID = re.compile(r"#\d+:\d+")
_PATH = re.compile(r"\(#\d+:\d+\)(?:<?-\[#\d+:\d+\]->?\(#\d+:\d+\))*")
_NAMES_A_PATH = re.compile(r"=\s*\(|shortestPath", re.IGNORECASE)


class Worker:
    def __init__(self, path: str) -> None:
        import arcadedb

        self._arcadedb = arcadedb
        self._path = path
        self._database: Any = None
        self._paths = False

    def create(self, schema: list[str]) -> None:
        self._database = self._arcadedb.create_database(self._path)
        self._database.command("sqlscript", ";\n".join(schema))

    def open(self, read_only: bool) -> None:
        self._database = self._arcadedb.open_database(self._path, read_only=read_only)

    def close(self) -> None:
        self._database.close()

    def write(self, statement: str, params: Row) -> None:
        with self._database.transaction():
            self._database.command("opencypher", statement, params)

    def read(self, query: str, params: Row) -> Iterator[Row]:
        """`query`, unlike `command`, refuses to write."""
        # A path comes back as text, so other text is taken for one only if the query can make paths.
        self._paths = bool(_NAMES_A_PATH.search(query))
        for result in self._database.query("opencypher", query, params):
            yield {name: self._plain(result.get(name)) for name in result.property_names}

    def _plain(self, value: Any) -> Any:
        if isinstance(value, dict):
            if "@type" in value and _RECORD_ID.fullmatch(str(value.get("@rid"))):
                return self._record(value)
            return {key: self._plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(each) for each in value]
        if self._paths and isinstance(value, str) and _PATH.fullmatch(value):
            steps = [self._record(self._select("", id)) for id in _RECORD_ID.findall(value)]
            return {"nodes": steps[::2], "relationships": steps[1::2]}
        return value

    def _record(self, record: Row) -> Row:
        properties = {name: record[name] for name in sorted(record) if not name.startswith("@")}
        if "id" in properties:
            return {"labels": [record["@type"]], **properties}
        ends = self._select("outV().id AS source, inV().id AS target", record["@rid"])
        return {"type": record["@type"], "source": ends["source"], "target": ends["target"], **properties}

    def _select(self, columns: str, id: str) -> Row:
        [row] = self._database.query("sql", f"SELECT {columns or '*, @rid, @type'} FROM {id}").to_list()
        return dict(row)


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    # The parent has gone. A runaway query must not outlive it.
    os._exit(1)


def _reply(kind: str, value: Any) -> None:
    print(json.dumps([kind, value], default=str), flush=True)


def main() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    worker = None
    while True:
        operation, *arguments = json.loads(requests.get())
        try:
            worker = worker or Worker(sys.argv[1])
            for row in getattr(worker, operation)(*arguments) or ():
                _reply("row", row)
        except Exception as error:  # noqa: BLE001 - the parent raises it
            _reply("error", str(error) or type(error).__name__)
        else:
            _reply("done", None)


if __name__ == "__main__":
    main()
