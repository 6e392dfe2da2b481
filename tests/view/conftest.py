from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from graphmem import Memory
from graphmem.cli.app import app
from graphmem.view.export import export
from tests.support.browser import chromium, serving

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    if not chromium():
        pytest.skip("no browser: install Chromium or Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def page(tab):
    """An error in the script, or a breach of the policy, fails the test."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(str(error)),
        "console": lambda line: "Policy" in line.text and trouble.append(line.text),
    }
    tab.set_viewport_size({"width": 1400, "height": 850})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """Tests only read it."""
    folder = tmp_path_factory.mktemp("demo")
    assert CliRunner().invoke(app, ["--store", str(folder), "demo"]).exit_code == 0
    with Memory.open(folder) as memory:
        yield memory


@pytest.fixture
def served():
    """Gives the address of a memory's page."""
    with ExitStack() as stack:
        yield lambda memory, **settings: stack.enter_context(serving(memory, **settings)).url


@pytest.fixture
def exported(tmp_path):
    """Gives the address of a memory's file."""

    def write(memory, **scope):
        file = tmp_path / "memory.html"
        file.write_bytes(export(memory, **scope).html.encode())
        return file.as_uri()

    return write


@pytest.fixture(params=["served", "exported"])
def address(request):
    """Each way to show a memory in turn."""
    return request.getfixturevalue(request.param)
