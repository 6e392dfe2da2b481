"""Blobs in a real SeaweedFS. Every client here is given its loopback address and keys, or is never made."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import traceback
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pytest

from graphmem import GraphmemError, InputError, Memory, StoreError
from graphmem.stores import s3
from graphmem.stores.neo4j.blob_places import create_place, given_place, open_blobs
from tests.support.neo4j_server import PASSWORD, USERNAME, Neo4jServer, missing_tools
from tests.support.s3_server import ACCESS_KEY, BUCKET, SECRET_KEY, S3Server

pytest.importorskip("obstore")

PLACE = f"s3://{BUCKET}/team/agents"
ONE, TWO = "1" * 64, "2" * 64


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("no S3 server: install SeaweedFS")
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(autouse=True)
def environment(server, monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name in ("GRAPHMEM_S3_ROLE", "GRAPHMEM_BLOBS"):
            monkeypatch.delenv(name)
    for name, value in (server.environment | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def reopen():
    """Gives a new client of one new store's blobs."""
    id = uuid4().hex
    recorded = create_place(given_place(PLACE), id)
    return lambda blobs=None: open_blobs(given_place(blobs), recorded, id)


def forbid_clients(monkeypatch):
    monkeypatch.setattr("obstore.store.S3Store", lambda *_, **__: pytest.fail("a client was made"))


def refusal(work, *arguments):
    """The message, once it is sure that no part of the traceback holds a key."""
    with pytest.raises(GraphmemError) as raised:
        work(*arguments)
    shown = "".join(traceback.format_exception(raised.value))
    assert all(secret not in shown for secret in (ACCESS_KEY, SECRET_KEY, "hunter2"))
    return str(raised.value)


def test_keys_as_shells_and_compose_files_leave_them_work(reopen, monkeypatch, server):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET_KEY}\r\n")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{server.endpoint}/")
    for blank in ("AWS_SESSION_TOKEN", "AWS_REGION", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(blank, "")
    assert reopen(f"{PLACE}/").digests("a") == []


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("AWS_ACCESS_KEY_ID", "", "GRAPHMEM_S3_ROLE=1"),
        ("AWS_SECRET_ACCESS_KEY", " ", "GRAPHMEM_S3_ROLE=1"),
        ("AWS_SECRET_ACCESS_KEY", "hunter2\nhunter2", "AWS_SECRET_ACCESS_KEY holds a line break"),
        ("AWS_ENDPOINT_URL", "", "set AWS_ENDPOINT_URL"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:8333", "must look like"),
        ("AWS_ENDPOINT_URL", "http://me:hunter2@127.0.0.1", "no user or password"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:83333", "must look like"),
        ("AWS_REGION", "eu west", "AWS_REGION"),
    ],
)
def test_missing_or_malformed_settings_are_refused_before_any_call(
    reopen, monkeypatch, variable, value, advice
):
    forbid_clients(monkeypatch)
    monkeypatch.setenv(variable, value)
    assert advice in refusal(reopen().get, "a", ONE)


@pytest.mark.parametrize(
    "location", ["s3://", "s3://me:hunter2@b/p", "s3://b/p?key=hunter2", "s3://b/../p", "s3:/b/p", "gs://b/p"]
)
def test_a_malformed_location_is_refused_and_not_taken_for_a_folder(location):
    assert "s3://bucket/prefix" in refusal(given_place, location)


def test_a_missing_extra_is_named(reopen, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    assert "pip install '.[s3]'" in refusal(reopen().get, "a", ONE)


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_is_named_but_not_shown(reopen, monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    assert "403" in (message := refusal(reopen().put, "a", ONE, b""))
    assert variable in message


def test_a_refusal_that_quotes_the_request_is_not_passed_on(reopen, monkeypatch):
    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.end_headers()
            self.wfile.write(f"<Error><Code>ExpiredToken</Code>{self.headers}</Error>".encode())

    with HTTPServer(("127.0.0.1", 0), Echo) as echo:
        threading.Thread(target=echo.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{echo.server_port}")
        monkeypatch.setenv("AWS_SESSION_TOKEN", "hunter2")
        assert "403 ExpiredToken" in refusal(reopen().get, "a", ONE)


@pytest.mark.parametrize("listens", [False, True])
def test_a_server_that_is_down_or_silent_is_given_up_on(reopen, monkeypatch, listens):
    monkeypatch.setattr(s3, "_CONTACT", timedelta(seconds=0.2))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "no S3 server answered" in refusal(reopen().get, "a", ONE)


def test_a_client_with_another_prefix_starts_no_second_place(reopen):
    assert "elsewhere" in refusal(reopen(f"s3://{BUCKET}/other").put, "a", ONE, b"")


CLIENT = """if True:
    import json, random, sys
    from graphmem import Memory
    memory = Memory.open(sys.argv[1])
    def large(name):
        return random.Random(name).randbytes(600_000).hex() + f"\\nthe last line of {name}"
    for line in sys.stdin:
        print(json.dumps(eval(line)), flush=True)
"""


class Machine:
    """A process with folders of its own, which evaluates the lines that it is sent."""

    def __init__(self, home, uri, **variables):
        home.mkdir()
        self.home = home
        folders = dict.fromkeys(
            ("HOME", "TMPDIR", "XDG_DATA_HOME", "GRAPHMEM_CACHE", "GRAPHMEM_SPOOL"), str(home)
        )
        self.process = subprocess.Popen(
            [sys.executable, "-c", CLIENT, uri],
            cwd=home,
            env=os.environ | folders | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, code):
        print(code, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def holds(self, text):
        return any(text.encode() in path.read_bytes() for path in self.home.rglob("*") if path.is_file())


@pytest.mark.neo4j
def test_two_processes_that_share_no_folder_share_one_memory(server, tmp_path, monkeypatch):
    if missing := missing_tools():
        pytest.skip(f"this needs a new Neo4j of its own: install {' and '.join(missing)}")
    monkeypatch.setenv("NEO4J_USERNAME", USERNAME)
    monkeypatch.setenv("NEO4J_PASSWORD", PASSWORD)
    monkeypatch.delenv("NEO4J_DATABASE", raising=False)
    with Neo4jServer() as neo4j:
        with pytest.raises(StoreError, match="404 NoSuchBucket"):
            Memory.open(neo4j.uri, blobs="s3://misspelt")
        with pytest.raises(InputError):
            Memory.open(neo4j.uri, blobs="gs://bucket")

        one = Machine(tmp_path / "one", neo4j.uri, GRAPHMEM_BLOBS=PLACE)
        with one.process:
            first = one("memory.session('a').tool('cat', {}, large('one')).id")
            two = Machine(tmp_path / "two", neo4j.uri)
            with two.process:
                assert two(f"memory.read({first!r}) == large('one')")
                second = two("memory.session('b').tool('cat', {}, large('two')).id")
                grep = "[match.id for match in memory.grep('last line')]"
                assert one(grep) == two(grep) == [first, second]
                assert [machine.holds("last line of one") for machine in (one, two)] == [True, True]
                assert [*tmp_path.rglob("*.zst")] == []

                one(f"str(memory.forget({first!r}))")
                assert not one.holds("last line of one")
                assert two(grep) == [second]
                assert not two.holds("last line of one")
                assert len(two("memory._view.blobs.digests('default')")) == 1

        # A client that cannot reach the bucket still greps its cache, and writes what is small.
        monkeypatch.setenv("GRAPHMEM_CACHE", str(two.home))
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        with Memory.open(neo4j.uri) as memory:
            [recorded] = memory.cypher("MATCH (f:Format) RETURN f.blobs AS blobs")
            assert recorded["blobs"] == f"{PLACE}?endpoint={server.endpoint}"
            assert [match.id for match in memory.grep("last line")] == [second]
            seq = memory.session("c").message("user", "small").seq
            assert "403" in refusal(memory.session("c").message, "user", os.urandom(100_000).hex())
            assert memory.seq == seq


# Last, since a new SeaweedFS takes 15 seconds to accept a large object.
def test_blobs_are_put_listed_and_deleted_by_namespace(reopen):
    blobs, large = reopen(), os.urandom(6 * 2**20)
    for namespace, digest, data in (("a", ONE, large), ("a", TWO, b"two"), ("a/b", ONE, b"other")):
        blobs.put(namespace, digest, data)
    assert reopen().get("a", ONE) == large
    assert sorted(blobs.digests("a")) == [ONE, TWO]
    blobs.delete("a", [ONE, "3" * 64])
    assert (blobs.digests("a"), blobs.get("a/b", ONE)) == ([TWO], b"other")
    assert "it is missing" in refusal(blobs.get, "a", ONE)
