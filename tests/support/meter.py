"""Measuring the work that a store does."""

import sqlite3
from functools import partial

import neo4j


class Meter:
    """Counts SQLite's instructions and Neo4j's hits, which unlike times are the same on every machine."""

    def __init__(self, patch):
        self.count = None
        patch.setattr(sqlite3, "connect", partial(self.connect, sqlite3.connect))
        for runner in (neo4j.Session, neo4j.ManagedTransaction):
            patch.setattr(runner, "run", self.profiled(runner.run))

    def __call__(self, call, *arguments):
        self.count = 0
        call(*arguments)
        count, self.count = self.count, None
        return count

    def add(self, amount=1):
        if self.count is not None:
            self.count += amount

    def connect(self, connect, *arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(self.add, 1)
        return connection

    def profiled(self, run):
        def hits(plan):
            return plan.get("dbHits", 0) + sum(map(hits, plan.get("children", ())))

        def counting(runner, text, **parameters):
            if self.count is None:
                return run(runner, text, **parameters)
            result = run(runner, f"PROFILE {text}", **parameters)
            records = list(result)
            self.add(hits(result.consume().profile))
            return records

        return counting
