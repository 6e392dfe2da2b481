"""PRO-LONG's `logs.txt`: for each action of a game a header, the plan, the call and the boards it led to."""

import re
from collections.abc import Iterator
from typing import Any

from graphmem.formats.shape import Format, Parsed, Run
from graphmem.formats.source import Source
from graphmem.messages.model import Notice, NotUnderstood, Part

_HEADER = re.compile(r"^Action \d+ \| Level \d+.*\|.*$", re.MULTILINE)
_NUMBER = re.compile(r"(Action|Level|Attempt|Score):? (-?\d{1,18})(?![\d.])")
_CALL = re.compile(r"^Tool Call: *([^\s(]+)(?:\((.*)\))? *$", re.MULTILINE)
_BOARD = re.compile(r"^\[(?:INITIAL BOARD STATE|POST-ACTION BOARD STATE)\] *\n", re.MULTILINE)
_SETTLED = re.compile(r"^\[settled\] *\n", re.MULTILINE)
# A row of a board can be all `=` too, but no blank line comes before it.
_NEXT_RULE = re.compile(r"(?:\A\s*|(?<=\n\n))=+\s*(?:\nA.*)?\Z|^={80}\s*\Z", re.MULTILINE)
# A space can be a cell, so only what follows an empty line is padding.
_CLOSED = re.compile(r"(?<!\n)\n\n\s*\Z")


def recognise(source: Source) -> bool:
    return bool(re.search(r"^={20,}\s*\nAction \d+ \| Level \d+", source.head, re.MULTILINE))


def read(source: Source) -> Iterator[Parsed]:
    yield Run(label="prolong", isolated=True)
    header, lines, board = "", list[str](), ""
    for line in source.lines():
        if line.endswith("\n") and _HEADER.match(line):
            body = _NEXT_RULE.sub("", "".join(lines))
            yield from _read_action(header, body)
            header, lines, board = line, [], _last_board(body)
        else:
            lines.append(line)
    body, begun = _NEXT_RULE.subn("", "".join(lines))
    whole = bool(header) and _is_whole(_last_board(body), board)
    if whole:
        yield from _read_action(header, body)
    if begun or not whole:
        yield Notice("the last action is unfinished, and left for the next import")


def _last_board(body: str) -> str:
    """The board that an action came to rest on, as far as it has been written."""
    *before, boards = _BOARD.split(body)
    board = _SETTLED.split(boards)[-1]
    return board if before and not board.startswith("[frame ") else ""


def _is_whole(board: str, previous: str) -> bool:
    """A blank line closes a board. Where an editor has trimmed that, the board's size tells."""
    rows, before = ([len(row) for row in each.strip("\n").splitlines()] for each in (board, previous))
    return bool(rows) and (bool(_CLOSED.search(board)) or rows == before)


def _read_action(header: str, body: str) -> Iterator[Part | NotUnderstood]:
    fields = _read_header(header)
    marks = list(_BOARD.finditer(body))
    before, boards = (body[: marks[-1].start()], body[marks[-1].end() :]) if marks else (body, "")
    # The last, because a plan may quote earlier calls.
    call = next(reversed(list(_CALL.finditer(before))), None)
    if call and not marks:
        before, boards = before[: call.end()], before[call.end() :]
    plan = (before[: call.start()] + before[call.end() :] if call else before).strip()
    boards = _CLOSED.sub("", boards).strip("\n")
    if plan.startswith("[PLAN]"):
        yield Part(kind="reasoning", payload=plan.removeprefix("[PLAN]").strip(), role="assistant")
    elif plan:
        yield NotUnderstood("text that is no plan, call or board")
        yield Part(kind="message", payload=plan, role="system", injected=True)
    if call:
        id = str(fields["action"])
        yield Part(kind="tool_call", payload=call[2] or "{}", role="assistant", tool=call[1], call_id=id)
        yield Part(kind="tool_result", payload=boards, role="tool", call_id=id, fields=fields)
    elif header:
        yield Part(kind="message", payload=boards, role="user", injected=True, fields=fields)


def _read_header(header: str) -> dict[str, Any]:
    cells = [cell.strip() for cell in header.split("|")]
    fields: dict[str, Any] = {m[1].lower(): int(m[2]) for cell in cells if (m := _NUMBER.match(cell))}
    note = " | ".join(cell for cell in cells if not _NUMBER.fullmatch(cell))
    return fields | {"note": note} if note else fields


FORMAT = Format("prolong", recognise, read)
