import resource
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphmem.cli.app import app
from tests.faults.children import in_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs a limit on address space")


def run_with_little_memory(arguments):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 32 * 2**20, resource.RLIM_INFINITY))
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.output


def test_running_out_of_memory_is_a_clear_error_and_is_not_called_damage(embedded, tmp_path):
    embedded.session("s").tool("download", {}, b"\xff" * 100 * 2**20)
    target = ["--store", str(tmp_path / "embedded"), "--namespace", embedded.name]
    for command in (["verify"], ["export", str(tmp_path / "backup.jsonl")]):
        code, said = in_child(run_with_little_memory, [*target, *command])
        assert (code, said.startswith("error: out of memory")) == (3, True), said
    assert [path.name for path in tmp_path.iterdir()] == ["embedded"]
