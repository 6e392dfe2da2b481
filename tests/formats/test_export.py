import io
import json
import stat

import pytest

from graphmem import GraphmemError, Quote, State
from tests.formats.histories import CHAT, lines, payloads, save

ODD = ["", "half \ud83d", "\ud83d\ude00", "\0\r\n\u2028\x1b[0m", b"\xff\0", b"", b"plain"]


def write_story(memory):
    memory.configure(tool_rules=[{"tool": "move", "action": True}])
    trip = memory.session("trip")
    trip.message(
        "user", "Book ZRH_204", name="Zoë", at="2025-03-01T10:00:00.000123Z", fields={"n": [1.5, "\ud83d"]}
    )
    price = trip.tool("get_price", {"hotel": "ZRH_204"}, "It costs $220")
    cited = State(id="price", type="attribute", summary="$220", cites=[Quote(event=price.id, text="$220")])
    trip.update(add=[cited, State(id="book", type="judgement", summary="Book", derived_from=["price"])])
    trip.tool("get_price", {"hotel": "ZRH_204"}, "It costs $160")
    helper = memory.session("helper", isolated=True, parent=trip.call("Task", {"do": "x" * 2000}).id)
    for output in ODD:
        helper.tool("read", "free text", output, error=not output)


def graph(memory):
    traces = [memory.trace(id).edges for id in ("book", "e7")]
    return (
        list(memory.events()),
        payloads(memory),
        list(memory.states()),
        memory.sessions(),
        memory.requests(),
        traces,
    )


def exported(memory):
    stream = io.BytesIO()
    memory.export(stream)
    return stream.getvalue()


def test_export_then_import_gives_the_same_graph_across_stores(embedded, memory, tmp_path):
    write_story(embedded)
    assert embedded.export(tmp_path / "log") == memory.import_file(tmp_path / "log").added == embedded.seq
    assert graph(memory) == graph(embedded)
    assert {state.id for state in memory.stale()} == {"price", "book"}
    assert payloads(memory, session="helper", kind="tool_result") == ODD
    assert exported(memory) == (tmp_path / "log").read_bytes()


def test_a_later_export_adds_only_its_new_part(embedded, memory):
    embedded.session("s").message("user", "one")
    early = exported(embedded)
    embedded.session("s").message("user", "two")
    exports = (early, early, exported(embedded), early)
    assert [memory.import_file(io.BytesIO(each)).added for each in exports] == [1, 0, 1, 0]


def test_a_namespace_with_another_log_is_refused_untouched(embedded, memory):
    write_story(embedded)
    memory.session("s").message("user", "mine")
    with pytest.raises(GraphmemError, match="holds another log"):
        memory.import_file(io.BytesIO(exported(embedded)))
    assert memory.seq == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda log: log[: len(log) // 2], "cut short"),
        (lambda log: b"".join(log.splitlines(keepends=True)[:-1]), "cut short"),
        (lambda log: log.replace(b'"version": 2', b'"version": 3'), "version 3.*upgrade"),
        (lambda log: log.replace(b'"seq": 9,', b'"seq": 10,'), "line 10: e9 should come next"),
        (lambda log: log.replace(b'"call": "e3"', b'"call": "e2"'), "line 5: .*not an earlier tool call"),
        (lambda log: log.replace(b'"kind": "message"', b'"kind": "song"'), "line 3: `kind`"),
        (lambda log: log + log, "more after"),
    ],
)
def test_a_damaged_export_imports_nothing(embedded, damage, cause):
    write_story(embedded)
    copy = embedded.namespace("copy")
    with pytest.raises(GraphmemError, match=cause):
        copy.import_file(io.BytesIO(damage(exported(embedded))))
    assert copy.seq == 0


def test_a_tombstone_survives_export_and_keeps_an_import_from_bringing_its_text_back(
    embedded, memory, tmp_path
):
    embedded.import_file(save(tmp_path / "chat", CHAT))
    records = [json.loads(line) for line in exported(embedded).splitlines()]
    records[4]["forgotten"] = bool(records[4].pop("text"))
    memory.import_file(save(tmp_path / "log", lines(records)))
    assert memory.import_file(tmp_path / "chat").added == 0
    assert memory.get("e4").forgotten
    assert b"costs $220" not in exported(memory).splitlines()[4]


def test_an_export_is_the_log_as_it_stood_at_the_start(memory):
    class Busy(io.BytesIO):
        def write(self, data):
            memory.session("s").message("user", "meanwhile")
            return super().write(data)

    memory.session("s").message("user", "before")
    stream = Busy()
    assert memory.export(stream) == 1
    assert b"meanwhile" not in stream.getvalue()


def test_an_export_is_private_and_a_failed_one_leaves_the_last_in_place(embedded, tmp_path):
    (folder := tmp_path / "out").mkdir()
    embedded.export(folder / "log")
    before = (folder / "log").read_bytes()
    embedded.session("s").message("user", "one")
    with pytest.raises(ZeroDivisionError):
        embedded.export(folder / "log", progress=lambda done, _: done / 0)
    assert [path.read_bytes() for path in folder.iterdir()] == [before]
    assert stat.S_IMODE((folder / "log").stat().st_mode) == 0o600
