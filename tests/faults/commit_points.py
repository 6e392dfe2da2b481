"""Killing a process just before its nth step that outlasts it, so that no such step is left to chance."""

import itertools
import os
import signal
import sqlite3
import sys
import tempfile

from graphmem.stores.neo4j.server import Server
from tests.faults.children import Child

_LASTING = ("COMMIT", "VACUUM", "PRAGMA wal_checkpoint")


def dies_at(point, scratch, function, *arguments, only_neo4j=False):
    """Whether `function` was killed, as it is unless it has fewer commit points. They count from 0."""
    with Child(_run, point, scratch, only_neo4j, function, arguments) as child:
        return child.was_killed()


def _run(point, scratch, only_neo4j, function, arguments):
    tempfile.tempdir = str(scratch)
    passed = itertools.count()

    def reach():
        if next(passed) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    _watch_neo4j(reach)
    if not only_neo4j:
        _watch_sqlite(reach)
        _watch_files(reach)
    function(*arguments)


def _watch_neo4j(reach):
    from neo4j._sync.work.transaction import TransactionBase

    commit = TransactionBase._commit

    def watched(transaction):
        reach()
        return commit(transaction)

    TransactionBase._commit = watched
    # A step of a migration commits by itself.
    define = Server.define
    Server.define = lambda server, statement: reach() or define(server, statement)


def _watch_sqlite(reach):
    connect = sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda statement: statement.startswith(_LASTING) and reach())
        return connection

    sqlite3.connect = watched


def _watch_files(reach):
    """A folder is one point before it is deleted, and one when it is partly gone."""
    deleted_in_tree = 0

    def hook(event, arguments):
        nonlocal deleted_in_tree
        if event == "os.remove" and arguments[1] != -1:
            if (deleted_in_tree := deleted_in_tree + 1) == 2:
                reach()
        elif event in ("os.remove", "os.rename", "shutil.rmtree") and os.path.exists(arguments[0]):  # noqa: PTH110
            deleted_in_tree = 0
            reach()

    sys.addaudithook(hook)
