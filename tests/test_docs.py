"""The manual's examples run as written, and its links lead somewhere. See docs/development.md."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from unittest import mock
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
FIXTURES = {"data": "data", "neo4j": "neo4j_uri"}
MARKER = re.compile(r"<!--\s*(needs|not run):\s*(.+?)\s*-->", re.DOTALL)


class Example(NamedTuple):
    language: str
    line: int
    source: str
    needs: list[str]


def examples(text):
    markers = []
    for token in MarkdownIt().parse(text):
        if token.type == "html_block":
            markers += MARKER.findall(token.content)
            continue
        language = token.info.partition(" ")[0]
        if language in ("python", "console") and all(kind == "needs" for kind, _ in markers):
            needs = [name.strip() for _, names in markers for name in names.split(",")]
            yield Example(language, token.map[0] + 1, token.content, needs)
        markers = []


def commands(transcript):
    """The `$ graphmem` lines, each with the lines that a backslash or an open quote joins to it."""
    lines = iter(transcript.splitlines())
    for line in lines:
        if re.match(r"\$ (\w+=\S* )*graphmem\b", line):
            command = line.removeprefix("$ ")
            while not is_complete(command):
                command += "\n" + next(lines)
            yield command


def is_complete(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return True


def run(example, page, module):
    if example.language == "python":
        # The padding makes a traceback point at the page's own line.
        exec(compile("\n" * example.line + example.source, page, "exec"), vars(module))
        return
    for command in commands(example.source):
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(
            shell, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, f"{page}:{example.line}: {command}\n{done.stdout}{done.stderr}"


def unmet(needs, request):
    """The skip that the first unmet need calls for, if any."""
    try:
        for need in needs:
            request.getfixturevalue(FIXTURES[need]) if need in FIXTURES else pytest.importorskip(need)
    except pytest.skip.Exception as skip:
        return skip
    return None


def links(page):
    """The file and the anchor of each relative link and image."""
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        for child in token.children or []:
            address = child.attrGet("href") or child.attrGet("src")
            if address and not (parts := urlsplit(address)).scheme:
                yield (page.parent / parts.path if parts.path else page).resolve(), parts.fragment


def anchors(page):
    """Those that GitHub gives to the page's headings."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    headings = [text.content for opening, text in pairwise(tokens) if opening.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


README, MANUAL = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
PAGES = {
    page: found for page in [README, *MANUAL] if (found := list(examples(page.read_text(encoding="utf-8"))))
}


@pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    for file, anchor in links(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in MANUAL} - {file for file, _ in links(README)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, request, tmp_path, monkeypatch):
    # Fixtures that outlive this test are set up before it changes the folder and the environment.
    skips = [unmet(example.needs, request) for example in PAGES[page]]
    environment = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    if folder := os.environ.get("GRAPHMEM_TEST_DATA"):
        environment["GRAPHMEM_TEST_DATA"] = str(Path(folder).resolve())
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)

    with mock.patch.dict(os.environ, environment):
        for example, skip in zip(PAGES[page], skips, strict=True):
            if skip is None:
                run(example, page, module)

    # Absent data comes last, because CI forgives that skip alone.
    if reasons := sorted((skip.msg for skip in skips if skip), key=lambda text: "GRAPHMEM_TEST_DATA" in text):
        pytest.skip(f"some examples did not run: {reasons[0]}")


def test_a_marker_applies_to_the_next_block_only():
    text = (
        "<!-- not run: calls a model -->\n```python\na\n```\n"
        "<!-- needs: data, numpy -->\n\n```console\nb\n```\n"
        "```sh\nc\n```\n```python\nd\n```\n"
    )
    assert [(each.source, each.needs) for each in examples(text)] == [("b\n", ["data", "numpy"]), ("d\n", [])]


def test_a_command_may_span_lines():
    transcript = '$ graphmem cypher \\\n  "MATCH (n)\n  RETURN n"\nit\'s output\n$ make demo\n'
    assert list(commands(transcript)) == ['graphmem cypher \\\n  "MATCH (n)\n  RETURN n"']
