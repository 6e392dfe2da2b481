import os
import subprocess
import sys
from contextlib import suppress

import pytest

from graphmem import Memory

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")


def on_a_terminal(store, *arguments):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "graphmem", "--store", store, *arguments]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 4_096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0
    return shown.decode()


@pytest.mark.parametrize("arguments", [("grep", "note 77"), ("cypher", "MATCH (n:Event) RETURN count(n)")])
def test_only_the_first_query_of_a_large_store_shows_progress(tmp_path, arguments):
    with Memory.open(tmp_path) as memory, memory.batch():
        for number in range(1_100):
            memory.session("s").message("assistant", f"note {number}")
    assert "Building the" in on_a_terminal(tmp_path, *arguments)
    assert not on_a_terminal(tmp_path, *arguments)
