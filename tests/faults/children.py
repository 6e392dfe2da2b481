"""Child processes that start quickly, inherit no open store, and never outlive their test."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from contextlib import suppress

PATIENCE_SECONDS = 300

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "pytest",
        "arcadedb",
        "graphmem.stores.embedded.store",
        "graphmem.stores.embedded.maintenance",
        "graphmem.stores.neo4j.store",
        "tests.faults.harness",
        "tests.faults.test_maintenance",
    ]
)


class Child:
    """Runs `function(*arguments)`, at the head of a process group of its own."""

    def __init__(self, function, *arguments):
        self._answers, theirs = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=_main, args=(theirs, dict(os.environ), function, arguments))
        self._process.start()
        theirs.close()

    def result(self):
        assert self._answers.poll(PATIENCE_SECONDS), "the child hangs"
        failure, value = self._answers.recv()
        assert not failure, failure
        return value

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert not self._answers.poll(0.001), f"the child ended early, with {self.result()}"
            assert time.monotonic() < deadline, "the child hangs"

    def kill(self, *, with_its_children):
        (os.killpg if with_its_children else os.kill)(self._process.pid, signal.SIGKILL)
        self._process.join()
        assert self._process.exitcode == -signal.SIGKILL, self.result()

    def was_killed(self):
        """Waits for its end, which is either a `SIGKILL` or a success."""
        self._process.join(PATIENCE_SECONDS)
        if self._process.exitcode == -signal.SIGKILL:
            return True
        self.result()
        return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process.is_alive():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
        self._process.join()
        self._answers.close()


def in_child(function, *arguments):
    with Child(function, *arguments) as child:
        return child.result()


def _end_with_the_parent():
    multiprocessing.parent_process().join()
    os.killpg(os.getpid(), signal.SIGKILL)


def _main(answers, environment, function, arguments):
    os.setsid()
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment)
    try:
        answers.send((None, function(*arguments)))
    except BaseException:  # noqa: BLE001 - the parent raises it
        answers.send((traceback.format_exc(), None))
