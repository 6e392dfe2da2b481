"""Seeded fuzzing of the importers and the Cypher guard. GRAPHMEM_FUZZ=SEED:ROUNDS runs other cases."""

import io
import json
import os
import random
import re

import pytest

from graphmem import GraphmemError, QueryError, Quote, State
from graphmem.ingest.importing import FORMAT_NAMES
from graphmem.stores.cypher_guard import check
from tests.formats.samples import samples

SEED, ROUNDS = map(int, os.environ.get("GRAPHMEM_FUZZ", "0:60").split(":"))
ODD = [
    *(None, True, 0, -1, 2**70, 1e308, float("nan"), [], {}, [None], [[]], [{}], {"type": []}, {"a": 1}),
    *("", " ", "\0", "\ud83d", "x" * 600, "e1", "e99", "9" * 5_000, "0001-01-01T00:00:00+09:00", "[", "{}"),
]
NOISE = [b"\xff", b"\0", b"\n", b"\r\n", b'"', b"{", b"]", b"\\", b"|", b"9" * 30, b"9" * 5_000, b"[" * 2_000]


def slots(data):
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from slots(data[key])


def with_other_data(data, rng):
    if not (found := list(slots(data))):
        return data
    (holder, key), (other, at) = rng.choice(found), rng.choice(found)
    value, roll = holder[key], rng.random()
    if isinstance(value, str) and value.startswith('{"') and value.endswith("}") and roll < 0.7:
        holder[key] = json.dumps(with_other_data(json.loads(value), rng))
    elif roll < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(other[at] if roll < 0.45 else rng.choice(ODD)))
    return data


def mutated(text, rng):
    if text[0] in "[{" and rng.random() < 0.8:
        records = [*map(json.loads, text.splitlines())]
        for _ in range(rng.randint(1, 3)):
            with_other_data(records, rng)
        return "".join(json.dumps(record) + "\n" for record in records).encode()
    data = text.encode()
    at = rng.randrange(len(data))
    return data[:at] + rng.choice([*NOISE, b"", data[at:]]) + data[at + rng.choice([0, 1, 20, len(data)]) :]


def an_export(memory):
    memory.configure(entity_patterns=["a+"])
    session = memory.session("s")
    session.message("user", "Go", fields={"n": 1}, at="2026-01-02")
    result = session.tool("price", {"id": "ZRH_204"}, b"$220")
    session.update(
        add=[State(id="a", type="attribute", summary="A", cites=[Quote(event=result.id, text="$2")])]
    )
    session.update(add=[State(id="b", type="judgement", summary="B", derived_from=["a"])])
    session.update(add=[State(id="c", type="judgement", summary="C")], update=[{"id": "b", "summary": "b"}])
    session.update(add=[State(id="d", type="attribute", summary="D", supersedes=["a"])], remove=["c"])
    memory.session("child", parent=result.call).message("user", "Look")
    memory.export(stream := io.BytesIO())
    return stream.getvalue().decode()


@pytest.mark.parametrize("format", FORMAT_NAMES)
def test_a_damaged_history_is_logged_whole_or_refused_whole(embedded, format, monkeypatch):
    # With small batches, a refusal that comes only while writing leaves events behind.
    monkeypatch.setattr("graphmem.ingest.batches.BATCH_EVENTS", 3)
    valid = an_export(embedded) if format == "graphmem" else samples("Book ZRH_204 for é")[format]
    assert embedded.namespace("valid").import_file(io.BytesIO(valid.encode())).formats == [format]
    outcomes = set()
    for number in range(ROUNDS):
        rng, memory = random.Random(f"{SEED} {format} {number}"), embedded.namespace(str(number))
        data, given = mutated(valid, rng), rng.choice([format, None])
        try:
            report = memory.import_file(io.BytesIO(data), format=given)
        except GraphmemError as error:
            outcomes.add("refused")
            assert memory.seq == 0, f"{error}\n{data}"  # noqa: PT017
        else:
            outcomes.add("logged")
            assert report.added == memory.export(io.BytesIO()), data
            assert memory.import_file(io.BytesIO(data), format=given).added == 0, data
    assert outcomes == {"logged", "refused"}


READS = [
    "MATCH (n)",
    "WITH 'a\\'//' AS `x'`",
    'UNWIND ["/*", "\\\\"] AS y',
    "// it's\n",
    '/* " */',
    "WITH $p AS set",
]
WRITES = [
    "CREATE ( m )",
    "SET n . x = 1",
    "DETACH DELETE n",
    "MERGE ( m )",
    "REMOVE n . x",
    "CALL db . ping ( )",
]
WRITES += ["LOAD CSV FROM $url AS row", "CALL { USE other RETURN 1 }", "WITH apoc . version ( ) AS v"]
GAPS = [" ", "\n", "\t", "\r", "\u00a0", "/**/", "/* ' */", "// `\n", "\\u0020"]


def test_the_guard_refuses_a_write_in_any_spelling():
    rng = random.Random(SEED)

    def letter(match):
        return rng.choice([match[0], match[0].swapcase(), f"\\u{ord(match[0]):04x}"])

    for _ in range(ROUNDS * 30):
        before, after = (" ".join(rng.choices(READS, k=rng.randint(0, 3))) for _ in range(2))
        check(f"WITH 1 AS n {before} {after} RETURN 1")
        write = re.sub(" ", lambda _: rng.choice(GAPS), re.sub("[A-Z]", letter, rng.choice(WRITES)))
        with pytest.raises(QueryError, match="refused"):
            check(f"WITH 1 AS n {before} {write} {after} RETURN 1")


def test_the_guard_answers_any_text_and_passes_what_it_passed_again():
    rng = random.Random(SEED)
    pieces = [
        *" ".join(READS + WRITES).split(),
        *GAPS,
        *"'\"`\\$;.({[]})\0é\ud83d",
        "\\u",
        "\\ud83d",
        "1e",
        "0x",
    ]
    passed = 0
    for _ in range(ROUNDS * 100):
        query = rng.choice(["", "RETURN "]) + rng.choice(["", " "]).join(
            rng.choices(pieces, k=rng.randint(0, 8))
        )
        try:
            checked = check(query)
        except QueryError:
            continue
        passed += 1
        assert check(checked.text).parameters == checked.parameters or not query.isascii(), query
    assert passed
