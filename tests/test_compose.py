"""The compose files, in the shell that the docs' own steps leave behind."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_steps_for_s3_leave_no_bucket_where_compose_expects_a_folder():
    steps = (ROOT / "docs/deployment.md").read_text("utf-8").partition("### With Docker")[2]
    exported = {
        name
        for line in re.findall(r"^export (.*)", steps, re.MULTILINE)
        for name in re.findall(r"(\w+)=", line)
    }
    mounted = set(re.findall(r'- "\$\{(\w+)[^}]*\}:/', (ROOT / "docker/compose.yaml").read_text("utf-8")))
    assert "AWS_ENDPOINT_URL" in exported
    assert mounted == {"GRAPHMEM_BLOBS"}
    assert exported.isdisjoint(mounted)
