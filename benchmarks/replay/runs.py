"""The recorded runs, as the message lists that their agents sent. No code of graphmem's reads them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Message = dict[str, Any]
LONG_RUN = 40


def coding_runs(data: Path) -> dict[str, list[Message]]:
    """The main transcripts with at least `LONG_RUN` calls."""
    runs = {f"{path.parent.name}/{path.stem[:8]}": _claude_code(path) for path in _transcripts(data)}
    for path in sorted((data / "mini-swe-agent").glob("*.json")):
        runs[path.name.partition(".")[0]] = run_in(path)
    return {name: run for name, run in runs.items() if sum(len(calls_of(each)) for each in run) >= LONG_RUN}


def run_in(path: Path) -> list[Message]:
    """That of a Claude Code transcript or a mini-swe-agent trajectory."""
    if path.suffix == ".jsonl":
        return _claude_code(path)
    record = json.loads(path.read_bytes())
    return _chat(record["messages"] if isinstance(record, dict) else record)


def tau_bench_runs(data: Path) -> dict[str, list[Message]]:
    records = (each for path in (data / "tau-bench").glob("*.json") for each in json.loads(path.read_bytes()))
    return {str(number): _chat(record["traj"]) for number, record in enumerate(records)}


def _transcripts(data: Path) -> list[Path]:
    return [path for path in sorted(data.glob("claude-code/*/*.jsonl")) if not path.name.startswith("agent-")]


def _chat(messages: list[Message]) -> list[Message]:
    sent = ("role", "content", "name", "tool_calls", "tool_call_id")
    return [
        {name: value for name, value in message.items() if name in sent and value is not None}
        for message in messages
        if message["role"] != "exit"
    ]


def _claude_code(path: Path) -> list[Message]:
    """Anthropic messages. The transcript has a line for each block, and the API's roles alternate."""
    messages: list[Message] = []
    seen = set()
    for record in map(json.loads, filter(bytes.strip, path.read_bytes().split(b"\n"))):
        if record.get("type") not in ("user", "assistant") or record.get("isSidechain"):
            continue
        if record["uuid"] in seen:
            continue
        seen.add(record["uuid"])
        content = record["message"]["content"]
        if not messages or messages[-1]["role"] != record["type"]:
            messages.append({"role": record["type"], "content": []})
        messages[-1]["content"] += (
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        )
    return messages


def format_of(run: list[Message]) -> str:
    is_chat = any("tool_calls" in message or message["role"] == "system" for message in run)
    return "openai-chat" if is_chat else "anthropic"


def blocks_of(message: Message) -> list[dict[str, Any]]:
    return message["content"] if isinstance(message.get("content"), list) else []


def calls_of(message: Message) -> list[Any]:
    """The arguments of each call."""
    return [
        *(block["input"] for block in blocks_of(message) if block["type"] == "tool_use"),
        *(json.loads(call["function"]["arguments"]) for call in message.get("tool_calls", ())),
    ]


def strings_of(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from strings_of(each)
    elif data is not None:
        yield str(data)


def text_of(message: Message) -> str:
    """What a model reads of a message: its words, thoughts, arguments and results."""
    return "\n".join([*_words(message.get("content")), *strings_of(calls_of(message))])


def _words(content: Any) -> Iterator[str]:
    for block in content if isinstance(content, list) else ():
        yield from _words(block.get("text") or block.get("thinking") or block.get("content"))
    if isinstance(content, str):
        yield content
