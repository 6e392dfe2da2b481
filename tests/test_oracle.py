"""Random histories, played against the stores and against an oracle that shares no code with them.

The oracle keeps only the log and the states as given, and works everything out afresh at each step.
GRAPHMEM_TEST_EXAMPLES sets the number of histories, for a longer hunt.
"""

import os
import sys
from collections import Counter
from datetime import UTC, datetime
from io import BytesIO
from itertools import count
from typing import NamedTuple

import networkx as nx
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from graphmem import DeltaError, Thing, ToolRule
from graphmem.log import sources
from tests.support.graphs import assert_same_graph, edges_of

RELATIONS = ("derived_from", "supersedes", "supports", "follows")
GROUNDS = ("DERIVED_FROM", "CITES", "RESULT_OF", "USES")
SESSIONS = {"one": False, "two": False, "alone": True}
HOTELS = ("HOTEL_A", "HOTEL_B")
PRICES = ("$100", "$200")
NOW = 99

HOTEL = Thing(kind="hotel", arguments=["hotel"])
RULES = [
    ToolRule(tool="price", reads=[HOTEL]),
    ToolRule(tool="page", reads=[HOTEL], named_by=["hotel"], errors_are_results=True),
    ToolRule(tool="renovate", changes=[HOTEL]),
    ToolRule(tool="haggle", reads=[HOTEL], changes=[HOTEL]),
    ToolRule(tool="knock", action=True),
]


class Logged(NamedTuple):
    id: str
    text: str
    when: tuple = ()
    question: tuple | None = None
    answers: bool = False
    reads: tuple | None = None
    changes: tuple | None = None


class Oracle:
    def __init__(self):
        self.log, self.states, self.made_in = {}, {}, {}
        self.requests, self.links, self.ruled = Counter(), set(), False

    def result(self, event, session, tool, arguments, text, error, day):
        world = session if SESSIONS[session] else None
        kind = tool if self.ruled else None
        answers = not error or kind == "page"
        thing = (world, arguments["hotel"]) if answers else None
        asked = arguments["hotel"] if kind == "page" else tuple(arguments.items())
        new = Logged(
            event.id,
            text,
            when=(day or NOW, event.seq),
            question=None if kind in ("knock", "renovate") else (world, tool, asked),
            answers=answers,
            reads=thing if kind in ("price", "page", "haggle") else None,
            changes=thing if kind in ("renovate", "haggle") else None,
        )
        if answers and (rival := self.newest(new.question)):
            older, newer = sorted((rival, new), key=lambda each: each.when)
            self.links.add(("SUPERSEDES", newer.id, older.id))
        self.links.add(("RESULT_OF", event.id, event.call))
        self.log[event.id] = new

    def newest(self, question):
        answers = [
            each for each in self.log.values() if question and each.question == question and each.answers
        ]
        return max(answers, key=lambda each: each.when, default=None)

    def after(self, session, operations):
        """The states after a delta, or None if it breaks a rule."""
        states = dict(self.states)
        if len({id for _, id, _ in operations}) < len(operations):
            return None
        for verb, id, given in operations:
            ours = id in self.states and self.made_in[id] == (session, self.requests[session])
            if id in self.states if verb == "add" else not ours:
                return None
            if verb == "remove":
                del states[id]
            else:
                states[id] = states.get(id, {}) | given
        graph = nx.DiGraph(
            (id, other) for id, state in states.items() for name in RELATIONS for other in state.get(name, ())
        )
        replaced = Counter(other for state in states.values() for other in state.get("supersedes", ()))
        valid = (
            set(graph) <= set(states)
            and nx.is_directed_acyclic_graph(graph)
            and set(replaced.values()) <= {1}
            and all(
                cite["event"] in self.log and (cite["text"] or "") in self.log[cite["event"]].text
                for state in states.values()
                for cite in state.get("cites", ())
            )
        )
        return states if valid else None

    def commit(self, session, operations):
        self.states = self.after(session, operations)
        self.made_in |= {id: (session, self.requests[session]) for verb, id, _ in operations if verb == "add"}

    def moved(self, cite):
        cited = latest = self.log[cite["event"]]

        def bears_out(result):
            return cite["text"] in result.text if cite["text"] else result.text == cited.text

        if (newest := self.newest(cited.question)) and newest.when > cited.when:
            latest = newest
        if not bears_out(latest):
            return True
        if not cited.reads:
            return False
        seen = [each.when for each in self.log.values() if each.reads == cited.reads and bears_out(each)]
        return any(
            each.changes == cited.reads and each.when > max(latest.when, *seen) for each in self.log.values()
        )

    def statuses(self):
        replaced = {other for state in self.states.values() for other in state.get("supersedes", ())}
        moved = {id for id, state in self.states.items() if any(map(self.moved, state.get("cites", ())))}
        rests_on = nx.DiGraph()
        rests_on.add_nodes_from(self.states)
        for id, state in self.states.items():
            premises = set(state.get("derived_from", ())) - set(state.get("supersedes", ()))
            rests_on.add_edges_from((id, premise) for premise in premises)
        stale = moved | {id for id in self.states if nx.descendants(rests_on, id) & (moved | replaced)}
        return {
            id: "superseded" if id in replaced else "stale" if id in stale else "current"
            for id in self.states
        }

    def edges(self):
        edges = set(self.links)
        for id, state in self.states.items():
            edges |= {(name.upper(), id, other) for name in RELATIONS for other in state.get(name, ())}
            edges |= {("CITES", id, cite["event"]) for cite in state.get("cites", ())}
        return edges


def triples(edges):
    return {(edge.type, edge.source, edge.target) for edge in edges}


def assert_walks_agree(memory, root, edges):
    graph = nx.DiGraph((source, target) for type, source, target in edges if type in GROUNDS)
    graph.add_node(root)
    for walk, reach, near in ((memory.trace, nx.descendants, 1), (memory.impact, nx.ancestors, 2)):
        found, expected = walk(root, limit=1_000), reach(graph, root) | {root}
        assert {node.id for node in found.nodes} == expected
        assert triples(found.edges) == {
            edge for edge in edges if edge[0] in GROUNDS and edge[near] in expected
        }


dice = st.randoms(use_true_random=True)


class History(RuleBasedStateMachine):
    def __init__(self, memories, tally):
        super().__init__()
        self.memories, self.tally = memories, tally
        self.oracle, self.past = Oracle(), {}

    @initialize(random=dice)
    def begin(self, random):
        if random.random() < 0.8:
            self.configure(ruled=True, patterns=[])
        self.tool(random)
        # Hypothesis's first runs are short, and a store on a server gets only a few.
        for step in [self.delta, self.tool] * 15:
            step(random)

    @rule(random=dice)
    def act(self, random):
        """Hypothesis leaves rules out of a run, and a history needs all of these to be of interest."""
        for step in random.choices([self.tool, self.delta, self.message], [5, 5, 1], k=3):
            step(random)

    @rule(ruled=st.booleans(), patterns=st.sampled_from([[], [r"\$\d+"]]))
    def configure(self, ruled, patterns):
        self.oracle.ruled = ruled
        for memory in self.memories:
            memory.configure(tool_rules=RULES if ruled else [], entity_patterns=patterns)
        self.check()

    def sessions(self, random):
        name = random.choices(list(SESSIONS), [6, 1, 2])[0]
        return name, [memory.session(name, isolated=SESSIONS[name]) for memory in self.memories]

    def message(self, random):
        name, sessions = self.sessions(random)
        role, injected = random.choice(["user", "user", "assistant", "system"]), random.random() < 0.2
        text = f"What about {random.choice(HOTELS)} at {random.choice(PRICES)}?"
        [id] = {session.message(role, text, injected=injected).id for session in sessions}
        self.oracle.log[id] = Logged(id, text)
        self.oracle.requests[name] += role == "user" and not injected
        self.check()

    def tool(self, random):
        name, sessions = self.sessions(random)
        tool = random.choices(["price", "page", "renovate", "haggle", "knock"], [5, 2, 2, 1, 1])[0]
        arguments = {"hotel": random.choices(HOTELS, [4, 1])[0], "view": random.choices("ab", [4, 1])[0]}
        aside = random.choice(["", " today", f", like {random.choice(HOTELS)}"])
        text = f"It costs {random.choice(PRICES)}{aside}"
        error, day = random.random() < 0.15, random.choice([None, random.randint(1, 6)])
        at = day and datetime(2020, 1, day, tzinfo=UTC)
        for session in sessions:
            event = session.tool(tool, arguments, text, error=error, at=at)
        self.oracle.result(event, name, tool, arguments, text, error, day)
        # Which source is best is not the oracle's business, but it must be a true one, and of the same world.
        for edge in self.memories[0].trace(event.call, depth=1).edges:
            source = self.memories[0].get(edge.target)
            assert self.memories[0].read(source.id)[edge.start : edge.end] == arguments[edge.argument]
            assert source.session == name or not (SESSIONS[name] or SESSIONS[source.session])
            self.oracle.links.add(("USES", event.call, source.id))
            self.tally["USES"] += 1
        self.check()

    def operations(self, random, name, *, unique):
        oracle = self.oracle
        pool = [f"s{number}" for number in range(len(oracle.states) + 4)]
        free = [id for id in pool if id not in oracle.states]
        ours = [id for id in oracle.states if oracle.made_in[id] == (name, oracle.requests[name])]
        operations = []
        for verb in random.choices(
            ["add", "update", "remove"], [5, 2, 1] if ours else [20, 1, 1], k=random.randint(1, 3)
        ):
            fitting = free if verb == "add" else ours
            id = random.choice(fitting if fitting and random.random() < 0.95 else pool)
            if id not in [each[1] for each in operations] or (not unique and random.random() < 0.2):
                operations.append((verb, id, {}))
        targets = [*oracle.states, *(id for verb, id, _ in operations if verb == "add")]
        for verb, id, given in operations:
            if verb == "add" or random.random() < 0.5:
                given |= {
                    "type": "attribute",
                    "summary": f"{random.choice(HOTELS)} is {random.choice(PRICES)}",
                }
            others = [each for each in targets if each != id] if random.random() < 0.95 else pool
            for relation, chance in zip(RELATIONS, (0.6, 0.25, 0.1, 0.1), strict=True):
                if others and random.random() < chance:
                    given[relation] = sorted(set(random.choices(others, k=random.choice([0, 1, 1, 1, 2]))))
            if random.random() < 0.6:
                given["cites"] = [self.cite(random) for _ in range(random.choice([0, 1, 1, 1, 2]))]
        return operations

    def cite(self, random):
        event = random.choice(list(self.oracle.log.values())[-6:])
        [price] = (each for each in PRICES if each in event.text)
        text = random.choices([price, None, "costs", "$300"], [20, 8, 6, 1])[0]
        return {"event": event.id if random.random() < 0.98 else "e9999", "text": text}

    def delta(self, random):
        name, sessions = self.sessions(random)
        partial = random.random() < 0.5
        operations = self.operations(random, name, unique=partial)
        delta = {
            verb: [
                id if verb == "remove" else {"id": id} | given
                for each, id, given in operations
                if each == verb
            ]
            for verb in ("add", "update", "remove")
        }
        valid = self.oracle.after(name, operations) is not None
        self.tally["valid" if valid else "partial" if partial else "invalid"] += 1
        if not valid and not partial:
            for session in sessions:
                with pytest.raises(DeltaError):
                    session.update(**delta)
        else:
            [result] = {session.update(**delta, partial=partial) for session in sessions}
            kept = [
                each for each in operations if each[1] in (*result.added, *result.updated, *result.removed)
            ]
            dropped = [each for each in operations if each not in kept]
            assert sorted(each[:2] for each in result.refused) == sorted(each[:2] for each in dropped)
            assert bool(dropped) is not valid
            assert self.oracle.after(name, kept) is not None
            # Operations that contradict each other may all be refused, though one could stay: the members
            # of a cycle, or a removal and a write that needs the state both kept and gone.
            removals = {id for verb, id, _ in dropped if verb == "remove"}
            needed = {id for _, _, given in dropped for name in RELATIONS for id in given.get(name, ())}
            torn = removals & needed and any(each.conflict for each in result.refused)
            if not torn and not any("cycle" in each.reason for each in result.refused):
                assert not [each for each in dropped if self.oracle.after(name, [*kept, each]) is not None]
            self.oracle.commit(name, kept)
            self.tally.update(verb for verb, _, _ in kept)
        self.check()

    def check(self):
        expected = self.oracle.statuses()
        for memory in self.memories:
            states = list(memory.states(status=None))
            assert {state.id: state.status for state in states} == expected
            for state in states:
                assert state.summary == self.oracle.states[state.id]["summary"]
                assert (state.cause is not None) == (state.status == "stale")
                if cause := state.cause:
                    assert (cause.path[0], cause.path[-1]) == (state.id, cause.source)
                    self.tally[cause.reason] += 1
        self.past[memory.seq] = states, self.oracle.edges(), memory.settings, edges_of(memory, ["MENTIONS"])

    def finish(self):
        steps = sorted(self.past)
        for memory in self.memories:
            for view in (memory, *(memory.as_of(seq) for seq in steps[:: -(len(steps) // 3 + 1)])):
                states, edges, configured, mentions = self.past[view.seq]
                assert list(view.states(status=None)) == states
                assert view.settings == configured
                assert edges_of(view, ["MENTIONS"]) == mentions
                assert {edge for edge in triples(edges_of(view)) if edge[0] != "MENTIONS"} == edges
                for state in states[:: len(states) // 2 + 1]:
                    assert_walks_agree(view, state.id, edges)
        # Each store's export goes into the next, which is itself if there is only one.
        for memory, other in zip(self.memories, [*self.memories[1:], self.memories[0]], strict=True):
            exported, copy = BytesIO(), other.namespace(f"{other.name}-copy")
            memory.export(exported)
            copy.import_file(BytesIO(exported.getvalue()))
            assert_same_graph(memory, copy)

    def teardown(self):
        if self.past and sys.exception() is None:
            self.finish()


def play(memories, monkeypatch, *, examples, steps):
    """Gives a tally of what happened."""
    # With so short a window, most sources are looked up in the store, as they are in a long session.
    monkeypatch.setattr(sources, "RECENT_EVENTS", 4)
    monkeypatch.setattr(sources, "OLDER_CANDIDATES", 3)
    tally, numbers = Counter(), count()

    def history():
        number = next(numbers)
        return History([memory.namespace(f"{memory.name}-{number}") for memory in memories], tally)

    chosen = settings(
        max_examples=int(os.environ.get("GRAPHMEM_TEST_EXAMPLES", examples)),
        stateful_step_count=steps,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(history, settings=chosen)
    return tally


def test_the_embedded_store_agrees_with_the_oracle(embedded, monkeypatch):
    tally = play([embedded], monkeypatch, examples=8, steps=20)
    outcomes = {"valid", "invalid", "partial", "add", "update", "remove", "USES"}
    assert set(tally) >= outcomes | {"premise_superseded", "result_superseded", "thing_changed"}


def test_both_stores_agree_with_the_oracle_and_take_each_others_exports(embedded, neo4j, monkeypatch):
    tally = play([embedded, neo4j], monkeypatch, examples=3, steps=6)
    assert set(tally) >= {"valid", "invalid", "add", "premise_superseded", "result_superseded"}
