import copy
import errno
import os
import random
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem import InputError, Memory, StoreError
from graphmem.grep import scan_cache, segments
from graphmem.grep.matching import grep
from graphmem.log.isolation import _IsolatedView
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.events import Draft
from graphmem.rules.recall import as_data

PIECES = ["a", "b", "ab", " ", "\n", "\n\n", "\r\n", "é", "🙂", "\ud83d", "\0", '"', "xyz", as_data("ab")]
ATOMS = [
    *("a", "b", "xyz", "é", ".", r"\C", r"\s", r"\n", "[^a]", r"\w+", "a*", "(b|)", "(?s:.*)", "(?s:.*?)"),
    *("^", "$", r"\A", r"\z", r"\b", r"\B", "(?-m:^)", "(?i-sm:$)", "|", r"\x{1F642}", r"\Q\A\E"),
]
EVENTS = 120


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(scan_cache, "WINDOW", 32)
    monkeypatch.setattr(scan_cache, "SEGMENT_BYTES", 400)
    monkeypatch.setattr(scan_cache, "FEW_EVENTS", 4)
    monkeypatch.setattr(segments, "_STRIDE", 16)


def say(memory, texts, session="s"):
    drafts = [Draft(session=session, kind="message", role="assistant", payload=text) for text in texts]
    return [event for event, _ in memory._log.append(drafts)]


def numbered(memory, events=100):
    return say(memory, (f"line {n} of the log" for n in range(memory.seq, memory.seq + events)))


def files(memory):
    return sorted(memory._view.cache_folder.glob("grep/*"))


def cached_bytes(memory):
    return b"".join(path.read_bytes() for path in files(memory))


def plainly(view):
    view = copy.copy(view)
    view.cache_folder = None
    return view


def assert_same(view, pattern, filters=(), **options):
    selection = Selection.of(dict(filters))
    found, expected = (grep(each, pattern, selection, **options) for each in (view, plainly(view)))
    assert (found, found.partial) == (expected, expected.partial)
    return found


def fill_with_hard_text(memory):
    chance = random.Random(0)
    drafts = []
    for n in range(EVENTS):
        payload = "".join(chance.choices(PIECES, k=chance.choice([0, 1, 2, 3, 8])))
        if n % 7 == 0:
            payload = bytes(chance.choices(b"ab\n\xff\xc3\xa9\xf0", k=n % 6))
        drafts.append(
            Draft(
                session="rare" if n % 23 == 0 else f"s{n // 10 % 2}",
                kind=chance.choice(["message", "message", "reasoning"]),
                role="assistant",
                payload=payload,
                fields={"odd": n % 2},
                recalled=n % 11 == 0,
                at=datetime(2025, 1, n % 28 + 1, tzinfo=UTC),
            )
        )
    memory._log.append(drafts)


@pytest.mark.usefixtures("small_segments")
def test_the_cache_changes_no_answer(memory, store):
    fill_with_hard_text(memory)
    steps = st.integers(0, EVENTS + 5)
    filters = {
        "session": st.sampled_from(["s0", "s1", "rare", "none"]),
        "kind": st.just("message"),
        "fields": st.just({"odd": 1}),
        "since": st.just("2025-01-09"),
        "first": steps,
        "last": steps,
    }

    @settings(max_examples=20 if "://" in store else 400)
    @given(
        pattern=st.lists(st.sampled_from(ATOMS), min_size=1, max_size=4).map("".join),
        filters=st.just({}) | st.fixed_dictionaries({}, optional=filters),
        view=st.just(memory._view)
        | st.builds(lambda seq: memory.as_of(seq)._view, steps)
        | st.just(_IsolatedView(memory._view, "s0")),
        limit=st.none() | st.integers(0, 40),
        timeout=st.sampled_from([None, None, None, 0]),
        ignore_case=st.booleans(),
        context=st.integers(0, 1),
        cold=st.sampled_from([False] * 9 + [True]),
    )
    def check(view, pattern, filters, cold, **options):
        if cold:
            shutil.rmtree(view.cache_folder, ignore_errors=True)
        assert_same(view, pattern, filters, **options)

    check()
    for atom in ATOMS[:: 5 if "://" in store else 1]:
        assert_same(memory._view, f"{atom}a")
        assert_same(memory._view, f"b{atom}")
    assert len(files(memory)) > EVENTS // scan_cache.WINDOW + 1


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("ticks", [2, 3, 5, 8])
def test_scans_that_time_out_add_up_to_the_whole(embedded, monkeypatch, ticks):
    numbered(embedded)
    whole = embedded.grep("[27] of")
    monkeypatch.setattr(time, "monotonic", count().__next__)
    found, first, scans = [], 1, 0
    while (part := embedded.grep("[27] of", first=first, timeout=ticks + scans % 9)).partial:
        first, scans = part.partial.first, scans + 1
        found += (match for match in part if int(match.id[1:]) < first)
    assert scans > 1
    assert found + part == whole


@pytest.fixture
def payloads_read(monkeypatch):
    """The ids of the events whose payloads are read from the store."""
    read, original = [], View._read_batch

    def spy(view, events):
        read.extend(event.id for event in events)
        return original(view, events)

    monkeypatch.setattr(View, "_read_batch", spy)
    return read


@pytest.mark.usefixtures("small_segments")
def test_a_warm_scan_reads_only_what_was_appended(memory, payloads_read):
    numbered(memory)
    memory.grep("line")
    before = files(memory)
    for appended, unchanged in ((2, len(before)), (3, len(before) - 1)):
        numbered(memory, appended)
        payloads_read.clear()
        assert len(memory.grep("line")) == memory.seq
        assert payloads_read == [f"e{seq}" for seq in range(101, memory.seq + 1)]
        assert len({*before} & {*files(memory)}) == unchanged
    assert len(files(memory)) == len(before)


def test_a_small_memory_has_no_cache_and_a_large_payload_makes_one(embedded):
    numbered(embedded, scan_cache.FEW_EVENTS - 2)
    embedded.grep("line")
    assert not embedded._view.cache_folder.exists()
    say(embedded, ["." * scan_cache.FEW_BYTES + "needle"])
    assert [match.start for match in embedded.grep("needle")] == [scan_cache.FEW_BYTES]
    [file] = files(embedded)
    if os.name == "posix":
        assert [each.stat().st_mode & 0o077 for each in (file, *file.parents[:3])] == [0] * 4


@pytest.mark.usefixtures("small_segments")
def test_a_narrow_filter_builds_nothing(embedded):
    numbered(embedded)
    say(embedded, ["one line"], session="other")
    assert len(embedded.grep("line", session="other")) == 1
    assert files(embedded) == []


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b"line", b"lime", 1),
        lambda data: data[:-12] + b"\x01" + data[-11:],
        lambda data: data[:-40],
        lambda data: data[:5],
        lambda data: bytes(len(data)),
        lambda data: b"",
    ],
)
def test_a_damaged_file_is_made_again(embedded, damage):
    numbered(embedded)
    embedded.grep("line")
    embedded.grep("line")
    whole = cached_bytes(embedded)
    time.sleep(0.02)  # A file's times are only as fine as the kernel's tick.
    for path in files(embedded):
        path.write_bytes(damage(path.read_bytes()))
    assert len(embedded.grep("line")) == 100
    assert cached_bytes(embedded) == whole


@pytest.mark.usefixtures("small_segments")
def test_what_a_killed_scan_left_is_ignored_and_then_removed(embedded):
    numbered(embedded)
    embedded.grep("line")
    first = files(embedded)[0]
    left = first.rename(first.with_name(f"{first.name}.x7"))
    assert len(embedded.grep("line")) == 100
    assert left.exists()
    os.utime(left, (0, 0))
    embedded.grep("line")
    assert not left.exists()


def test_processes_may_build_extend_and_lose_the_cache_at_once(tmp_path):
    script = """if True:
        import shutil, sys
        from graphmem import Memory
        from graphmem.grep import scan_cache
        scan_cache.WINDOW, scan_cache.SEGMENT_BYTES, scan_cache.FEW_EVENTS = 32, 100, 2
        memory = Memory.open(sys.argv[1])
        for n in range(27):
            seq = memory.session(sys.argv[2]).message("user", f"line {n}").seq
            assert [match.id for match in memory.grep("line", last=seq)] == [f"e{n + 1}" for n in range(seq)]
            if n % 13 == 0:
                shutil.rmtree(memory._view.cache_folder, ignore_errors=True)
    """
    scans = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "store", name]) for name in "abc"]
    assert [scan.wait(120) for scan in scans] == [0, 0, 0]


def test_the_cache_keeps_to_its_limit(embedded, monkeypatch):
    monkeypatch.setattr(scan_cache, "SEGMENT_BYTES", 300_000)
    say(embedded, (f"{'.' * 300_000} line {n}" for n in range(8)))
    for megabytes, kept in ((2, 6), (1, 3), (0, 0), (3, 8)):
        monkeypatch.setenv("GRAPHMEM_CACHE_MB", str(megabytes))
        assert len(embedded.grep("line")) == 8
        assert len(files(embedded)) == kept
    monkeypatch.setenv("GRAPHMEM_CACHE_MB", "2 GB")
    with pytest.raises(InputError, match="GRAPHMEM_CACHE_MB"):
        embedded.grep("line")


@pytest.mark.usefixtures("small_segments")
def test_a_disk_that_cannot_be_written_is_done_without(embedded, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    numbered(embedded, 50)
    embedded.grep("line")
    before = files(embedded)
    numbered(embedded, 50)
    monkeypatch.setattr(scan_cache.tempfile, "mkstemp", refuse)
    assert len(embedded.grep("line")) == 100
    assert files(embedded) == before


@pytest.mark.usefixtures("small_segments")
def test_a_lost_blob_fails_only_the_scans_that_ask_for_it(embedded):
    numbered(embedded, 10)
    [lost] = say(embedded, [random.Random(0).randbytes(100_000)])
    embedded._view.blobs.delete(embedded.name, [lost.sha256])
    assert len(embedded.grep("line", last=10)) == 10
    with pytest.raises(StoreError, match=lost.sha256):
        embedded.grep("line")


@pytest.mark.usefixtures("small_segments")
def test_a_log_that_grew_from_a_backup_does_not_use_the_other_logs_cache(tmp_path):
    for name in ("old", "new"):
        with Memory.open(tmp_path / name) as memory:
            say(memory, [name] * 40)
            if name == "new":
                shutil.copytree(tmp_path / "old/caches", tmp_path / "new/caches")
            assert len(memory.grep(name)) == 40
            assert cached_bytes(memory).count(b"old") == (40 if name == "old" else 0)


@pytest.mark.usefixtures("small_segments")
def test_forget_clears_this_machines_cache_and_the_next_scan_clears_anothers(memory, tmp_path):
    [secret] = say(memory, ["the secret"], session="private")
    numbered(memory, 40)
    here = memory._view
    there = View(here.reader, here.blobs, here.namespace, tmp_path / "there")
    for view in (here, there):
        assert len(grep(view, "secret", Selection.of({}))) == 1
        assert any(b"secret" in path.read_bytes() for path in view.cache_folder.glob("grep/*"))
    memory.forget(secret.id)
    assert files(memory) == []
    assert grep(there, "secret", Selection.of({"last": 1})) == []
    assert [*there.cache_folder.glob("grep/*")] == []


@pytest.mark.usefixtures("small_segments")
@pytest.mark.parametrize("step", ["make_private", "write_segment"])
def test_a_scan_that_forget_overtakes_saves_nothing_forgotten(embedded, monkeypatch, step):
    [secret] = say(embedded, ["the secret"], session="private")
    numbered(embedded, 5)
    embedded.grep("line")
    numbered(embedded, 5)
    original = getattr(scan_cache, step)

    def overtaken(*arguments):
        monkeypatch.setattr(scan_cache, step, original)
        embedded.forget(secret.id)
        original(*arguments)

    monkeypatch.setattr(scan_cache, step, overtaken)
    assert len(embedded.grep("line")) == 10
    assert b"secret" not in cached_bytes(embedded)
