"""`graphmem mcp` with a real model embeds its backlog while it answers."""

import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from graphmem import Memory
from graphmem.integrations import mcp_indexing

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def behind(tmp_path):
    """A memory with more new events than a search embeds by itself."""
    with Memory.open(tmp_path / "store") as memory:
        session = memory.session("notes")
        session.message("user", "My sister is allergic to peanuts.")
        for _ in range(300):
            session.message("user", "The build broke.")
        yield memory


@pytest.mark.model
def test_the_server_embeds_its_backlog_with_its_own_settings(behind, tmp_path):
    pytest.importorskip("onnxruntime", reason="install the onnx extra")
    options = ["--store", str(tmp_path / "store"), "--embedder", MODEL, "--passage-prefix", "note: "]
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "graphmem", *options, "mcp"], env=dict(os.environ)
    )

    async def ask():
        async with asyncio.timeout(120), Client(server) as client:
            while behind._searcher.backlog():  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            return await client.call_tool("memory_search", {"query": "which food makes a relative ill?"})

    assert "peanuts" in asyncio.run(ask()).content[0].text


def test_stopping_ends_an_indexer_that_would_never_finish(behind, monkeypatch):
    start = asyncio.create_subprocess_exec

    async def stop():
        started = asyncio.Queue()

        async def endless(*_command, **options):
            started.put_nowait(
                process := await start(sys.executable, "-c", "import time; time.sleep(600)", **options)
            )
            return process

        monkeypatch.setattr(asyncio, "create_subprocess_exec", endless)
        task = asyncio.create_task(mcp_indexing.keep_embedded(lambda: behind, {}))
        async with asyncio.timeout(60):
            process = await started.get()
            task.cancel()
            await asyncio.wait([task])
        return process.returncode

    assert asyncio.run(stop()) not in (None, 0)
