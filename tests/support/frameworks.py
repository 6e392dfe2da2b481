"""What the tests of the framework adapters share."""

import asyncio
import runpy
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

from graphmem.log.writer import Log

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    with mock.patch.object(sys, "path", [str(EXAMPLES), *sys.path]):
        return import_module(name)


def run_example(name):
    example("handbook")
    with mock.patch.object(sys, "argv", [name]):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def run_unblocked(coroutine):
    """Run it, and fail if the store is read or written on the event loop's thread."""
    blocking = []

    def watched(method):
        def call(*args, **options):
            if asyncio._get_running_loop():
                blocking.append(method.__name__)
            return method(*args, **options)

        return call

    with mock.patch.multiple(Log, view=watched(Log.view), _write=watched(Log._write)):
        result = asyncio.run(coroutine)
    assert blocking == []
    return result


def said(memory, session):
    """The session's log, as what each event is and its payload."""
    events = (event for event in memory.events(session=session) if event.kind != "state_delta")
    return [
        ("error" if e.error else e.role if e.kind == "message" else e.kind, memory.read(e.id)) for e in events
    ]


def check_the_handbook_run(memory, session, requests, size):
    """The fact was shown, folded away, and then found; no request was too long; all was logged once."""
    handbook = example("handbook")
    assert [handbook.FACT in str(requests[step]) for step in (2, -2, -1)] == [True, False, True]
    assert "Folded into memory" in str(requests[-2])
    assert max(map(size, requests)) <= handbook.BUDGET
    log = [entry for entry in said(memory, session) if entry[0] != "reasoning"]
    steps = ["tool_call", "tool_result"] * (handbook.PAGES + 1)
    assert [kind for kind, _ in log] == ["user", *steps, "assistant"]
    assert [text for _, text in log[2:-3:2]] == [handbook.read_page(n + 1) for n in range(handbook.PAGES)]
    assert log[-1] == ("assistant", handbook.FACT)
    assert all(result.call for result in memory.events(session=session, kind="tool_result"))
