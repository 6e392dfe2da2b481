"""Comparing the files that states rest on with the disk, and logging what is news."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from graphmem.evidence.file_citations import Citation, CitedFile, file_citations
from graphmem.evidence.files import FileHistory, file_history
from graphmem.log.past import PastView
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.disk import DiskFile, read_under
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Draft, Event, by_happening
from graphmem.model.states import StateFilter
from graphmem.model.text import as_text, encode, fingerprint, to_json
from graphmem.rules import disk_reads
from graphmem.rules.disk_reads import Verdict, citation_of, has_words, is_disk_read, verdicts_of
from graphmem.rules.listings import lines_of
from graphmem.rules.tool_rules import file_key
from graphmem.stores.blobs import digest_of

_CLOCK_SLACK = timedelta(seconds=2)

_File = tuple[str, str]
"""The isolated session that a file belongs to, or nothing, and its path."""


@dataclass(slots=True, kw_only=True)
class RefreshReport:
    """What `refresh` saw."""

    checked: int = 0
    """How many files were compared."""
    logged: dict[str, str] = field(default_factory=dict)
    """The path of each file that was logged, by the id of its event."""
    stale: list[str] = field(default_factory=list)
    """The states that went stale."""
    current: list[str] = field(default_factory=list)
    """The states that are current again."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why a file was not compared, by its path."""


def refresh(log: Log, folder: str | os.PathLike[str], timeout: float | None = None) -> RefreshReport:
    root = Path(os.path.realpath(Path(folder).expanduser()))
    if not root.is_dir():
        raise InputError(f"{os.fspath(folder)!r} is not a folder")
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    view, report = log.view(), RefreshReport()
    # Newest first, so that if time runs out it is the oldest states that wait.
    states = view.states(StateFilter(statuses=["current", "stale"]), newest_first=True)
    resting: dict[_File, list[tuple[Citation, CitedFile]]] = {}
    for citation in file_citations(view, states):
        scope = citation.result.session if citation.result.isolated else ""
        for cited in citation.files:
            resting.setdefault((scope, cited.path), []).append((citation, cited))
    # Before the disk is read, so that what another process logs meanwhile is never followed by older news.
    uses = view.touching([file_key(*name) for name in resting])
    disk = _Disk(root, view, report.skipped)
    for (scope, path), citations in resting.items():
        if (file := disk.read(path)) is None:
            continue
        if time.monotonic() >= deadline:
            report.skipped[path] = "time ran out"
            continue
        report.checked += 1
        comparison = _Comparison(view, disk, (scope, path), file, uses.get(file_key(scope, path), []))
        if drafts := comparison.drafts(citations):
            result, is_new = log.append(drafts)[-1]
            report.logged |= {result.id: path} if is_new else {}
    if report.logged:
        after = view.states_by_id(state.id for state in states)
        moved = [after[s.id] for s in reversed(states) if s.id in after and after[s.id].status != s.status]
        report.stale = [state.id for state in moved if state.status == "stale"]
        report.current = [state.id for state in moved if state.status == "current"]
    return report


class _Disk:
    """Each file is read once, and redacted as the text that it is compared with was."""

    def __init__(self, root: Path, view: View, skipped: dict[str, str]) -> None:
        self._root, self._redactor, self._skipped = root, view.redactor(), skipped
        self._files: dict[str, DiskFile | None] = {}

    def read(self, path: str) -> DiskFile | None:
        if path not in self._files:
            try:
                file = read_under(self._root, path)
            except InputError as error:
                file, self._skipped[path] = None, str(error)
            if file and file.kind == "text" and self._redactor:
                file = file._replace(text=as_text(self._redactor.payload(file.text)))
            self._files[path] = file
        return self._files[path]

    def holds(self, path: str, text: str) -> bool:
        file = self.read(path)
        return file is not None and file.kind == "text" and has_words(file.text, text)


class _Comparison:
    """One file on disk, against what the log says of it."""

    def __init__(self, view: View, disk: _Disk, name: _File, file: DiskFile, uses: Sequence[Event]) -> None:
        self._view, self._disk, self._file = view, disk, file
        self._scope, self._path = name
        self._digest = digest_of(encode(file.text))
        self._uses = sorted(uses, key=by_happening)
        self._reads = [event for event in self._uses if is_disk_read(event)]
        self._lacks_baseline = False

    def drafts(self, citations: Sequence[tuple[Citation, CitedFile]]) -> list[Draft]:
        """The disk read to log, or nothing if it would tell nothing new."""
        last = self._reads[-1] if self._reads else None
        before = verdicts_of(last) if last else {}
        is_same = last is not None and last is self._uses[-1] and last.sha256 == self._digest
        verdicts: dict[str, Verdict] = {}
        by_tools = {event.id for event in self._uses if not is_disk_read(event)}
        is_news = False
        for citation, cited in citations:
            name, cause = citation_of(citation.quote), citation.state.cause
            # A quote that another file may hold has to be looked for again.
            is_settled = is_same and name in before and not (citation.readings and len(citation.files) > 1)
            verdict = before[name] if is_settled else self._verdict(citation, cited)
            if verdict is None:
                continue
            verdicts[name] = verdict
            is_doubted = cause is not None and cause.source == citation.quote.event and cause.by in by_tools
            if (verdict == "gone") != (before.get(name) == "gone"):
                is_news = True
            elif not (is_same and name in before):
                is_news |= verdict == ("found" if is_doubted else "gone")
        if verdicts and (is_news or self._lacks_baseline or (not is_same and self._contradicts_log())):
            return self._as_drafts(verdicts)
        return []

    def _verdict(self, citation: Citation, cited: CitedFile) -> Verdict | None:
        is_there = self._file.kind != "missing"
        if cited.exists is not None and not (cited.exists and is_there):
            return "unchanged" if cited.exists == is_there else "gone"
        if cited.texts:
            return "found" if all(self._disk.holds(self._path, text) for text in cited.texts) else "gone"
        if any(self._disk.holds(file.path, text) for file in citation.files for text in citation.readings):
            return "found"
        return self._as_a_whole(citation)

    def _as_a_whole(self, citation: Citation) -> Verdict | None:
        """Whether the file is as it was at the cited result."""
        name, result = citation_of(citation.quote), citation.result
        earlier = [(read, verdicts_of(read).get(name)) for read in self._reads]
        if baseline := next((read for read, verdict in earlier if verdict in ("found", "unchanged")), None):
            return "unchanged" if baseline.sha256 == self._digest else "gone"
        then = self._history(PastView(self._view, result.seq))
        if then and self._differs(then):
            return "gone"
        if then and (then.content is not None or then.deleted):
            is_shown = any(each.path == self._path and each.exists for each in citation.files)
            return "found" if is_shown and citation.quote.text is None else "unchanged"
        if self._file.modified is None:
            # A command's word that only looked like a path.
            return None
        if self._file.modified > result.time:
            return "gone"
        self._lacks_baseline = True
        return "unchanged"

    def _contradicts_log(self) -> bool:
        modified = self._file.modified
        if self._uses and modified and modified < self._uses[-1].time - _CLOCK_SLACK:
            return False
        known = self._history(self._view)
        return known is not None and self._differs(known)

    def _history(self, view: View) -> FileHistory | None:
        try:
            return file_history(view, self._path, session=self._scope or None)
        except (NotFoundError, InputError):
            return None

    def _differs(self, known: FileHistory) -> bool:
        if known.deleted or self._file.kind != "text":
            return known.deleted != (self._file.kind == "missing") and (known.deleted or bool(known.known_at))
        lines = lines_of(self._file.text)
        if known.content is not None:
            # Some hosts trim the ends of a command's output.
            return known.content.removeprefix("\ufeff").strip() != "\n".join(lines).strip()
        parts = (part for part in known.parts if part.text is not None)
        return any(lines_of(part.text or "") != lines[part.start - 1 : part.end] for part in parts)

    def _as_drafts(self, verdicts: dict[str, Verdict]) -> list[Draft]:
        fields: dict[str, object] = {"file": self._file.kind}
        for verdict in sorted(set(verdicts.values())):
            fields[verdict] = sorted(name for name, each in verdicts.items() if each == verdict)
        # Two processes that start from the same log make the same keys, so only one of them logs it.
        after = f"{self._view.head().epoch} {max((event.seq for event in self._uses), default=0)}"
        key = fingerprint(disk_reads.TOOL, self._scope, self._path, after)
        session = self._scope or disk_reads.SESSION
        call = Draft(
            session=session,
            kind="tool_call",
            tool=disk_reads.TOOL,
            payload=to_json({"path": self._path}),
            key=fingerprint(key, "call"),
            recalled=True,
        )
        result = Draft(
            session=session,
            kind="tool_result",
            call=call.key,
            payload=self._file.text,
            fields=fields,
            key=key,
            recalled=True,
        )
        return [call, result]
