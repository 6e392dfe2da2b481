"""Input past a limit is refused in a process whose memory is capped, and nothing is logged."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from graphmem import State
from graphmem.formats.source import RECORD_BYTES
from graphmem.model import limits
from graphmem.stores import cypher_limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

MIB = 2**20
DEEP = "[" * 100_000 + "]" * 100_000
CAPPED = """
import resource, sys
from functools import reduce
from graphmem import GraphmemError, Memory, Quote, State
from graphmem.cli.app import app
from graphmem.model.limits import *

def cap(room, kind=resource.RLIMIT_AS):
    pages = open("/proc/self/statm").read().split()[0 if kind == resource.RLIMIT_AS else 5]
    used = int(pages) * resource.getpagesize()
    resource.setrlimit(kind, (used + room * 2**20, resource.RLIM_INFINITY))
    # A bound on work, which a busy machine does not change.
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""
API = """
memory = Memory.open(sys.argv[1])
session = memory.session("s")
state = {"id": "a", "type": "knowledge", "summary": "A"}
for given, action in json.loads(sys.argv[2]):
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    x = eval(given)
    cap(64)
    try:
        print("accepted", eval(action))
    except (GraphmemError, MemoryError) as error:
        print(repr(error)[:300])
"""
REFUSALS = [
    ("'x' * (PAYLOAD_BYTES + 1)", "session.message('user', x)", "256 MiB"),
    ("'é' * (PAYLOAD_BYTES // 2 + 1)", "session.message('user', x)", "256 MiB"),
    ("bytearray(PAYLOAD_BYTES + 1)", "session.tool('t', {}, x)", "256 MiB"),
    ("{'text': 'x' * PAYLOAD_BYTES}", "session.tool('t', x, '')", "256 MiB"),
    ("['x' * 2**20] * 10_000", "session.tool('t', {}, x)", "256 MiB"),
    ("'x' * (PAYLOAD_BYTES + 1)", "session.compact([{'role': 'user', 'content': x}])", "256 MiB"),
    ("{'text': 'x' * 2**27}", "session.message('user', '', fields=x)", "16 MiB"),
    ("reduce(lambda inner, _: [inner], range(NESTING), [])", "session.tool('t', {}, x)", "200 levels"),
    ("reduce(lambda inner, _: [inner], range(10**5), [])", "session.tool('t', x, '')", "200 levels"),
    ("[state] * 10**6", "session.update(add=x)", "10,000 operations"),
    ("state | {'derived_from': ['b'] * 10**6}", "session.update(add=[x])", "10000 items"),
    ("state | {'content': 'x' * 2**27}", "session.update(add=[x])", "1,048,576 characters"),
    (
        "[state | {'content': 'x' * 2**20}] * 999",
        "session.update(add=x)",
        "256 MiB",
    ),
    (
        "state | {'cites': [Quote(event='e2', text='x' * 2**27)]}",
        "session.update(add=[x])",
        "100,000 characters",
    ),
    ("'x' * 2**27", "memory.session(x)", "the limit is 512"),
    ("'x' * 2**27", "memory.search(x)", "100,000"),
    ("'x' * 2**27", "memory.cypher(x)", "100,000"),
]


def capped(script, *arguments):
    command = [sys.executable, "-c", f"import json\n{CAPPED}{script}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_api_refuses_with_little_memory_beyond_the_input(embedded, tmp_path):
    memory = embedded.namespace("default")
    memory.configure(redact=True)
    memory.session("s").message("user", "Go")
    done = capped(API, tmp_path / "embedded", json.dumps([case[:2] for case in REFUSALS]))
    assert done.returncode == 0, done.stderr
    answers = zip(REFUSALS, done.stdout.splitlines(), strict=True)
    assert [(case, answer) for case, answer in answers if case[2] not in answer] == []
    assert memory.seq == 2


def sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def message(size):
    return lambda path: path.write_text('{"role": "user", "content": "' + "x" * size + '"}\n')


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: sparse(path, b'{"role": "', 8 * RECORD_BYTES), "a line has at most 512 MiB"),
        (lambda path: sparse(path, b"[\n", 8 * RECORD_BYTES), "at most 512 MiB"),
        (lambda path: path.write_text(f'{{"role": "user", "content": {DEEP}}}\n'), "200 levels"),
        (message(5 * MIB), "a payload has at most 4 MiB"),
        (message(40 * MIB), "not enough memory"),
    ],
    ids=["line", "document", "nesting", "payload", "memory"],
)
def test_the_import_command_refuses_and_leaves_no_store(tmp_path, make, cause):
    make(path := tmp_path / "f.json")
    # A payload at the real limit is parsed before it is refused, which takes gigabytes.
    script = "sys.modules['graphmem.model.limits'].PAYLOAD_BYTES = 4 * 2**20; cap(64); app()"
    done = capped(script, "--store", tmp_path / "store", "import", path)
    path.unlink()
    assert (done.returncode, cause in " ".join(done.stderr.split())) == (2, True), done.stderr[-2_000:]
    assert not (tmp_path / "store").exists()


def test_a_result_past_the_limit_is_refused(store):
    query = "UNWIND range(1, 9000) AS n RETURN $text AS text"
    script = f"""
memory = Memory.open(sys.argv[1])
# The embedded engine reserves far more address space than it uses.
cap(1_000, resource.RLIMIT_DATA)
memory.cypher({query!r}, {{"text": "x" * 2**20}})
"""
    assert "QueryError: the result is larger than 64 MiB" in capped(script, store).stderr


def test_input_at_the_limits_is_accepted(memory):
    session, nested = memory.session("s" * limits.NAME_CHARS), json.loads("[" * 200 + "]" * 200)
    assert session.tool("t", nested, nested).arguments == nested
    text = {"summary": "s" * limits.SUMMARY_CHARS, "content": "c " * (limits.CONTENT_CHARS // 2)}
    assert session.update(add=[State(id="a", type="artifact", **text)]).added == ("a",)


def test_the_manual_states_each_limit():
    table = re.findall(
        r"^\|.*", (Path(__file__).parent.parent / "docs/limits.md").read_text("utf-8"), re.MULTILINE
    )
    values = [value for name, value in vars(limits).items() if name.isupper()]
    for value in [*values, RECORD_BYTES, cypher_limits.RESULT_CHARS]:
        assert any(f"| {f'{value // MIB} Mi' if value >= MIB else f'{value:,}'}" in row for row in table), (
            value
        )
