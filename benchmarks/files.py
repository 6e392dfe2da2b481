"""Changed files and known content, against the hosts' own records.

    python -m benchmarks.files PATH... [--differences] [--together]

The records are read from the raw transcripts with none of graphmem's code: Claude Code's `toolUseResult` and
receipts, Codex's patch reports, and the diff that a mini-swe-agent run hands in.
"""

import argparse
import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from graphmem import Memory
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event
from graphmem.summary.changes import changed_files
from graphmem.summary.steps import read_work

RECEIPT = re.compile(r"File created successfully at: (\S+)|The file (\S+) has been updated")
SED = re.compile(r"sed -n '(\d+),(\d+)p' ([\w./-]+)")


def records(file: Path) -> Iterator[dict[str, Any]]:
    for line in file.read_text("utf-8", "replace").split("\n") if file.suffix == ".jsonl" else ():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record


def recorded_changes(file: Path) -> set[str]:
    if file.suffix == ".json":
        run = json.loads(file.read_text("utf-8"))
        last = json.dumps((run["messages"] if isinstance(run, dict) else run)[-2:])
        return set(re.findall(r"diff --git a/(\S+) b/", last))
    found = set()
    for record in records(file):
        result, item = record.get("toolUseResult"), record.get("payload", record)
        if isinstance(result, dict) and "structuredPatch" in result:
            found.add(result["filePath"])
        content = record.get("message", {}).get("content") if record.get("type") == "user" else None
        for block in content if isinstance(content, list) else ():
            if receipt := RECEIPT.match(str(block.get("content"))):
                found.add(receipt[1] or receipt[2])
        output = str(item.get("output", item.get("stdout", ""))).replace("\\n", "\n")
        for report in re.findall(
            r"(?:^|\n|^{\"output\":\")Success\. Updated the following files:\n((?:[AMD] .*\n)+)", output
        ):
            found |= {line[2:] for line in report.splitlines()}
    return {path for path in found if not any(other.endswith(f"/{path}") for other in found)}


def compare_changes(memory: Memory, file: Path, tally: Counter[str]) -> Iterator[str]:
    """Counts into `tally`, and gives the differences."""
    theirs = recorded_changes(file)
    ours = changed_files(read_work(memory._view, memory.events()))
    for each in ours:
        if matched := {path for path in theirs if f"/{each.path}".endswith("/" + path.lstrip("/"))}:
            tally["both"] += 1
            continue
        by_shell = all(step.script for step in each.steps)
        kind = "scratch" if each.is_scratch else "shell" if by_shell else "extra"
        tally[kind] += 1
        yield f"{kind}: {each.path}: {each.steps[0].title(160)}"
    for path in theirs:
        matched = any(f"/{each.path}".endswith("/" + path.lstrip("/")) for each in ours)
        tally["found" if matched else "missed"] += 1
        if not matched:
            yield f"missed: {path}"


def later_looks(memory: Memory, files: list[Path]) -> Iterator[tuple[Event, str, int, str]]:
    """Each result that shows what a file held just before it: the path, the first line's number, the text."""
    results = [event for event in memory.events() if event.kind == "tool_result" and not event.error]
    named = {(e.at, e.arguments.get("file_path")): e for e in results if isinstance(e.arguments, dict)}
    for record in (record for file in files for record in records(file)):
        result = record.get("toolUseResult")
        if isinstance(result, dict) and record.get("timestamp"):
            about = result["file"] if isinstance(result.get("file"), dict) else result
            text = about.get("content") if about is not result else about.get("originalFile")
            event = named.pop((datetime.fromisoformat(record["timestamp"]), about.get("filePath")), None)
            if event and text:
                yield event, about["filePath"], about.get("startLine", 1), text
    for event in results:
        given = event.arguments if isinstance(event.arguments, dict) else {}
        if (found := SED.fullmatch(str(given.get("cmd")))) and "workdir" in given:
            text = re.sub(r"(?s)\ACommand: .*?\nOutput:\n", "", str(memory.read(event.id)))
            if text and "tokens truncated" not in text and not text.startswith("sed: "):
                yield event, str(Path(given["workdir"], found[3])), int(found[1]), text


def compare_content(memory: Memory, files: list[Path], tally: Counter[str]) -> Iterator[str]:
    for event, path, start, text in later_looks(memory, files):
        try:
            before = memory.as_of(event.seq - 1).file(path)
        except (NotFoundError, InputError):
            tally["first"] += 1
            continue
        parts = (part for part in before.parts if part.text is not None)
        known = {n: line for p in parts for n, line in enumerate((p.text or "").split("\n")[:-1], p.start)}
        true = dict(enumerate(text.replace("\r\n", "\n").removesuffix("\n").split("\n"), start))
        shared = [number for number in true if number in known]
        tally["whole" if before.content is not None else "part" if shared else "unknown"] += 1
        if wrong := [number for number in shared if known[number] != true[number]]:
            tally["wrong"] += 1
            at = wrong[0]
            yield (
                f"wrong at {event.id}, known at {before.known_at}: {path}:{at} "
                f"{known[at][:60]!r} != {true[at][:60]!r} ({len(wrong)} lines)"
            )


def measure(folder: Path, *, together: bool) -> tuple[Counter[str], list[str]]:
    tally: Counter[str] = Counter()
    differences = []
    files = sorted([*folder.rglob("*.jsonl"), *folder.rglob("*.traj.json")])
    with tempfile.TemporaryDirectory() as scratch, Memory.open(Path(scratch, "store")) as store:
        for number, group in enumerate([files] if together else [[file] for file in files]):
            memory = store.namespace(f"run{number}")
            for file in group:
                # A copy, so that no subagent's file beside it comes along.
                try:
                    memory.import_file(shutil.copy(file, scratch))
                except InputError:
                    tally["unread"] += 1
            found = [*compare_content(memory, group, tally)]
            found += () if together else compare_changes(memory, group[0], tally)
            differences += (f"{group[0].name[:24]} {line}" for line in found)
    return tally, differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--differences", action="store_true", help="list them")
    parser.add_argument(
        "--together", action="store_true", help="content only, with all sessions in one memory"
    )
    options = parser.parse_args()
    for folder in options.folders:
        n, differences = measure(folder, together=options.together)
        listed, recorded = n["both"] + n["shell"] + n["extra"], n["found"] + n["missed"]
        print(f"{folder.name} ({n['unread']} files not imported)")
        if recorded:
            print(
                f"  changed files: recall {n['found']}/{recorded}, precision {n['both']}/{listed}; "
                f"{n['shell']} others by shell commands; {n['scratch']} scratch files apart"
            )
        print(
            f"  later looks: {n['whole']} known whole, {n['part']} in part, {n['unknown']} unknown; "
            f"{n['wrong']} wrong; {n['first']} first looks apart"
        )
        if options.differences:
            print(*(f"    {line}" for line in differences), sep="\n")


if __name__ == "__main__":
    main()
