"""Fixtures for both stores, and the rule that CI skips nothing that it could run."""

import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.chat_server import ChatServer
from tests.support.neo4j_server import Neo4jServer, missing_tools

NO_DATA = "GRAPHMEM_TEST_DATA is not set"

settings.register_profile("graphmem", derandomize=True, deadline=None, database=None)
settings.load_profile("graphmem")


def pytest_configure():
    for name in ("GRAPHMEM_STORE", "GRAPHMEM_NAMESPACE", "GRAPHMEM_EMBEDDER", "GRAPHMEM_RERANKER"):
        os.environ.pop(name, None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture, marker in (("neo4j_uri", "neo4j"), ("data", "data")):
            if fixture in item.fixturenames:
                item.add_marker(marker)


def fail_skip_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if NO_DATA not in reason:
            report.outcome = "failed"
            report.longrepr = f"CI runs every test. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


@pytest.fixture(scope="session")
def neo4j_uri():
    """The address of a real server, whose credentials are in the environment."""
    if uri := os.environ.get("GRAPHMEM_TEST_NEO4J_URI"):
        yield uri
        return
    if missing := missing_tools():
        pytest.skip(f"no Neo4j: install {' and '.join(missing)}, or set GRAPHMEM_TEST_NEO4J_URI")
    with Neo4jServer() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        patch.setenv("GRAPHMEM_TEST_NEO4J_URI", server.uri)
        yield server.uri


@pytest.fixture(params=["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def store(request, tmp_path):
    """Each store in turn, as `Memory.open` and `--store` take it."""
    return request.getfixturevalue("neo4j_uri") if request.param == "neo4j" else str(tmp_path / "store")


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:12]}"


def opened(store, namespace):
    from graphmem import Memory

    memory = Memory.open(store, namespace=namespace)
    yield memory
    memory.close()


@pytest.fixture
def memory(store, namespace):
    """An empty memory on each store in turn."""
    yield from opened(store, namespace)


@pytest.fixture
def embedded(tmp_path, namespace):
    yield from opened(str(tmp_path / "embedded"), namespace)


@pytest.fixture
def neo4j(neo4j_uri, namespace):
    yield from opened(neo4j_uri, namespace)


@pytest.fixture
def server():
    """A chat server that plays a script."""
    pytest.importorskip("pydantic_ai", reason="install the agent extra")
    with ChatServer() as running:
        yield running


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the repository."""
    if not (folder := os.environ.get("GRAPHMEM_TEST_DATA")):
        pytest.skip(NO_DATA)
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """No test leaves records in the user's own folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHMEM_SPOOL", str(tmp_path_factory.mktemp("spool")))
        patch.setenv("GRAPHMEM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
