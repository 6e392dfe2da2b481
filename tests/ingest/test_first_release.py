from pathlib import Path

import pytest

from tests.ingest.first_release import by_file, by_hooks, by_list, by_transcript


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (by_transcript, by_transcript),
        (by_transcript, by_hooks),
        (by_transcript, by_list),
        (by_file, by_file),
        (by_file, by_list),
        (by_list, by_list),
        (by_list, by_file),
        (by_list, by_transcript),
        (by_list, by_hooks),
        (by_hooks, by_transcript),
        (by_hooks, by_file),
        (by_hooks, by_list),
    ],
)
def test_a_session_of_the_first_release_goes_on_with_nothing_doubled(memory, store, first, then):
    memory.import_file(Path(__file__).with_name("first_release.jsonl"))
    before = memory.seq
    then(memory, store, first.__name__, 3)
    kinds = [event.kind for event in memory.events(first=before + 1)]
    assert kinds == ["message", "tool_call", "tool_result", "message"]
