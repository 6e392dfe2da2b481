"""A TCP proxy on loopback in front of a real Neo4j, which can stall, cut a commit, or pose as a cluster."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_COMMIT = b"\x00\x02\xb0\x12\x00\x00"
_ROUTING_TABLE = b"\x82rt"


class BoltProxy:
    def __init__(self, uri):
        self._server = urlsplit(uri).hostname, urlsplit(uri).port or 7687
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.uri = f"bolt://{self.address}"
        self.flowing = threading.Event()
        self.flowing.set()
        self.cuts = []
        """For each of the next commits: whether it is cut "before" it reaches the server, or "after"."""
        self.tables = []
        """The next routing tables to give, as addresses by role. The last one stays."""
        self.connections = 0
        self._sockets = [self._listener]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(*self._sockets)
        self.flowing.set()
        for each in self._sockets:
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._server)
                self.connections += 1
                self._sockets += [client, server]
                doomed = threading.Event()
                for pump in (self._requests, self._answers):
                    threading.Thread(
                        target=_until_closed, args=(pump, client, server, doomed), daemon=True
                    ).start()

    def _requests(self, client, server, doomed):
        while (data := client.recv(2**16)) and self.flowing.wait():
            if data.endswith(_COMMIT) and self.cuts:
                if self.cuts.pop(0) == "before":
                    return
                doomed.set()
            server.sendall(data)

    def _answers(self, client, server, doomed):
        while (data := server.recv(2**16)) and self.flowing.wait() and not doomed.is_set():
            if self.tables and _ROUTING_TABLE in data:
                data = _table_message(self.tables.pop(0) if self.tables[1:] else self.tables[0])
            client.sendall(data)


def _until_closed(pump, client, server, doomed):
    with suppress(OSError):
        pump(client, server, doomed)
    _hang_up(client, server)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def _table_message(table):
    servers = [{"role": role, "addresses": addresses} for role, addresses in table.items() if addresses]
    success = b"\xb1\x70" + _packed({"rt": {"ttl": 100, "db": "neo4j", "servers": servers}})
    return len(success).to_bytes(2) + success + b"\0\0"


def _packed(value):
    """PackStream, for small values."""
    match value:
        case int():
            return bytes([value])
        case str():
            return bytes([0xD0, len(value)]) + value.encode()
        case list():
            return bytes([0x90 + len(value)]) + b"".join(map(_packed, value))
    return bytes([0xA0 + len(value)]) + b"".join(_packed(part) for pair in value.items() for part in pair)
