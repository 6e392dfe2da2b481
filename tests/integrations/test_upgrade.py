from pathlib import Path

import pytest

from tests.integrations.threads import THREADS
from tests.support.frameworks import said


@pytest.mark.parametrize("library", THREADS)
def test_a_thread_that_the_first_release_logged_goes_on_with_nothing_doubled(embedded, library):
    pytest.importorskip(library)
    thread = THREADS[library]
    embedded.import_file(Path(__file__).with_name("first_release.jsonl"))
    before = said(embedded, thread.__name__)
    assert before[-2:] == [("user", "Go on."), ("assistant", "Done.")]
    thread(embedded, ["Go on.", "And?"])
    assert said(embedded, thread.__name__)[len(before) :] == [("user", "And?"), ("assistant", "Done.")]
