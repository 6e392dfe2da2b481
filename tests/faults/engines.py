"""Cypher's engine, forked from the fork server. A new interpreter for it would cost more than a kill."""

import os
import sys
from types import SimpleNamespace
from unittest import mock

from graphmem.stores.embedded import engine, worker
from tests.faults.children import CONTEXT


class _Forked:
    """As much of `Popen` as the engine uses. The process runs the same worker, with the same settings."""

    def __init__(self, command, *, env, **_):
        (requests, to_worker), (from_worker, replies) = CONTEXT.Pipe(duplex=False), CONTEXT.Pipe(duplex=False)
        process = CONTEXT.Process(target=_work, args=(command[-1], env, requests, replies))
        process.start()
        self.kill, self.wait = process.kill, process.join
        self.stdin = os.fdopen(os.dup(to_worker.fileno()), "wb")
        self.stdout = os.fdopen(os.dup(from_worker.fileno()), "rb")
        for end in (requests, to_worker, from_worker, replies):
            end.close()


def _work(graph, environment, requests, replies):
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = [graph]
    sys.stdin, sys.stdout = os.fdopen(requests.fileno()), os.fdopen(replies.fileno(), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    worker.main()


def forked_engines():
    return mock.patch.object(engine, "subprocess", SimpleNamespace(Popen=_Forked, PIPE=None, DEVNULL=None))
