"""`graphmem mcp` as hosts meet it: a subprocess, driven by the SDK's own client."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import httpx2
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from graphmem import Memory
from graphmem.cli.app import app
from graphmem.integrations.mcp_server import server_of
from graphmem.integrations.mcp_tools import REQUEST_BYTES, ServedTools

TOKEN = "a-token-made-up-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
INITIALIZE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
NOISY_LIBRARY = """
import atexit, os, subprocess, sys
from graphmem.__main__ import main
from graphmem.tools.toolset import MemoryTools

call = MemoryTools.call

def noisy(*arguments):
    os.write(1, b"noise from a descriptor")
    subprocess.run([sys.executable, "-Sc", "print('noise from a child')"])
    print("noise from a buffer")
    return call(*arguments)

MemoryTools.call = noisy
atexit.register(os.write, 1, b"noise at exit")
main()
"""


def graphmem(store, namespace, *arguments):
    return [sys.executable, "-m", "graphmem", "--store", str(store), "--namespace", namespace, *arguments]


def request(id, method, params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


@contextmanager
def http_server(store, namespace, *options, token=TOKEN):
    """Gives its URL. However it was used, it must not have logged the token."""
    command = graphmem(store, namespace, "mcp", "--http", "--port", "0", *options)
    environment = {**os.environ, "GRAPHMEM_MCP_TOKEN": token}
    with subprocess.Popen(command, env=environment, stdout=-1, stderr=subprocess.STDOUT, text=True) as server:
        try:
            greeting = server.stdout.readline()
            assert " at http://127.0.0.1:" in greeting
            yield greeting.split()[-1]
        finally:
            server.terminate()
        assert TOKEN not in greeting + server.communicate(timeout=30)[0]


@asynccontextmanager
async def connected(transport, mode, store, namespace):
    if transport == "stdio":
        program, *arguments = graphmem(store, namespace, "mcp")
        server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        async with Client(server, mode=mode, read_timeout_seconds=60) as client:
            yield client
        return
    with http_server(store, namespace) as url:
        async with (
            httpx2.AsyncClient(headers=BEARER, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            yield client


async def hook(store, namespace, event, **payload):
    process = await asyncio.create_subprocess_exec(*graphmem(store, namespace, "hook"), stdin=subprocess.PIPE)
    await process.communicate(
        json.dumps({"session_id": "live", "hook_event_name": event, **payload}).encode()
    )
    assert process.returncode == 0


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "legacy"), ("http", "auto")])
def test_the_sdks_client_drives_the_server_while_hooks_write(transport, mode, store, namespace):
    def ran(id, command, output):
        used = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id}
        return hook(store, namespace, "PostToolUse", **used, tool_response={"stdout": output, "stderr": ""})

    async def drive():
        async with connected(transport, mode, store, namespace) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                assert result.structured_content["text"] == result.content[0].text
                return result.structured_content

            async def run_and_cite(n):
                await ran(f"call-{n}", f"./price {n}", f"room {n} costs ${n}00")
                await call(
                    "memory_update", add=[{"id": f"room-{n}", "summary": "Price", "cites": [f"${n}00"]}]
                )

            assert (await call("memory_grep", pattern="costs"))["ids"] == []
            await hook(store, namespace, "UserPromptSubmit", prompt="Find a room in Zürich")
            await asyncio.gather(*map(run_and_cite, range(1, 7)))
            assert len((await call("memory_grep", pattern=r"room \d costs"))["ids"]) == 6
            assert "Zürich" in (await call("memory_search", query="Zürich"))["text"]
            assert "\n6\n" in (await call("memory_python", code="print(len(list(states())))"))["text"]
            await ran("again", "./price 1", "room 1 is full")
            assert "STALE" in (await call("memory_trace", id="room-1"))["text"]
            assert (await client.call_tool("memory_trace", {"id": "nothing"})).is_error

    asyncio.run(drive())
    with Memory.open(store, namespace=namespace) as memory:
        [asked] = memory.requests()
        assert [(state.session, state.request) for state in memory.states()] == [
            (asked.session, asked.id)
        ] * 6
        assert len([*memory.events(kind="tool_result")]) == 7
        assert [state.id for state in memory.stale()] == ["room-1"]


def test_stdout_is_pure_json_rpc_though_a_library_prints_to_it(tmp_path):
    command = [sys.executable, "-c", NOISY_LIBRARY, "--store", tmp_path / "store", "mcp"]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, env=environment, stdin=-1, stdout=-1, stderr=-1, text=True) as server:
        tell = partial(print, file=server.stdin, flush=True)
        tell(json.dumps(request(1, "initialize", INITIALIZE)))
        lines = [server.stdout.readline()]
        tell(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        tell("a line that is not JSON")
        tell(json.dumps(request(2, "tools/call", {"name": "memory_grep", "arguments": {"pattern": "x"}})))
        while json.loads(lines[-1]).get("id") != 2:
            lines.append(server.stdout.readline())
        server.stdin.close()
        lines += server.stdout.readlines()
        errors = server.stderr.read()
    assert server.returncode == 0
    assert {json.loads(line)["jsonrpc"] for line in lines} == {"2.0"}
    assert "No match" in lines[-1]
    assert errors.count("noise") == 4


@pytest.mark.parametrize(
    ("options", "writers", "cypher"),
    [({}, {"memory_record", "memory_update"}, False), ({"read_only": True, "cypher": True}, set(), True)],
)
def test_tools_are_listed_with_annotations_before_there_is_a_store(tmp_path, options, writers, cypher):
    async def listed():
        async with Client(server_of(ServedTools(partial(Memory.open, tmp_path / "s"), **options))) as client:
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    tools = asyncio.run(listed())
    assert {name for name, tool in tools.items() if not tool.annotations.read_only_hint} == writers
    assert ("memory_cypher" in tools) == cypher
    assert tools["memory_grep"].input_schema["required"] == ["pattern"]
    assert all(tool.output_schema and tool.annotations.open_world_hint is False for tool in tools.values())
    assert not [*tmp_path.iterdir()]


def test_a_slow_write_holds_up_no_other_call_and_is_whole_though_cancelled(tmp_path):
    started, released = threading.Event(), threading.Event()

    class Slow(ServedTools):
        def call(self, name, arguments):
            if name == "memory_record":
                started.set()
                released.wait(30)
            return super().call(name, arguments)

    async def drive():
        async with Client(server_of(Slow(partial(Memory.open, tmp_path))), mode="legacy") as client:
            slow = asyncio.create_task(client.call_tool("memory_record", {"text": "A late note"}))
            await asyncio.to_thread(started.wait, 30)
            slow.cancel()
            assert (await client.call_tool("memory_grep", {"pattern": "late"})).structured_content[
                "ids"
            ] == []
            threading.Timer(0.1, released.set).start()

    asyncio.run(drive())
    with Memory.open(tmp_path) as memory:
        assert memory.read("e1") == "A late note"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with http_server(tmp_path_factory.mktemp("mcp"), "default", "--allow-host", "memory.example") as url:
        yield url


def post(url, headers, **params):
    headers = {"Accept": "application/json, text/event-stream", **headers}
    body = request(1, "initialize", INITIALIZE | params)
    return httpx2.post(url, json=body, headers=headers, trust_env=False).status_code


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (BEARER, 200),
        ({}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        (BEARER | {"Host": "memory.example"}, 200),
        (BEARER | {"Host": "other.example"}, 421),
        (BEARER | {"Origin": "http://localhost:6274"}, 200),
        (BEARER | {"Origin": "https://other.example"}, 403),
        (BEARER | {"Origin": "null"}, 403),
    ],
)
def test_http_checks_the_token_the_host_and_the_origin(guarded, headers, status):
    assert post(guarded, headers) == status


def test_a_token_in_the_url_is_neither_taken_nor_logged(guarded):
    assert post(f"{guarded}?token={TOKEN}", {}) == 401


def test_http_refuses_a_request_past_the_limit(guarded):
    assert post(guarded, BEARER, padding="x" * REQUEST_BYTES) == 413


def test_loopback_needs_no_token_but_still_checks_host_and_origin(tmp_path):
    others = ({}, {"Host": "other.example"}, {"Origin": "https://other.example"})
    with http_server(tmp_path, "default", token="") as url:
        assert [post(url, headers) for headers in others] == [200, 421, 403]


@pytest.mark.parametrize(
    ("options", "token", "cause"),
    [
        ("--http --host 0.0.0.0", "", "needs a token"),
        ("--http --allow-host memory.example", "", "needs a token"),
        ("--http", "hunter2", "at least 16"),
        ("--http --allow-host https://memory.example", TOKEN, "is not a host"),
        ("--http", "", "cannot listen on 127.0.0.1"),
        ("--http --session=", "", "session"),
        ("", "", "need --http"),
    ],
)
def test_a_server_that_cannot_start_safely_says_why(tmp_path, options, token, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = ["--store", str(tmp_path), "mcp", "--port", str(taken.getsockname()[1]), *options.split()]
        result = CliRunner().invoke(app, arguments, env={"GRAPHMEM_MCP_TOKEN": token})
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not token or token not in result.output
