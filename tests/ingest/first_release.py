"""Histories by each route. Run with the first release, this writes `first_release.jsonl`."""

import io
import json
import sys
import tempfile

from graphmem import Memory
from graphmem.log.spool import Spool


def messages(turns):
    """The first turn's result comes before its call."""
    said = []
    for turn in range(turns):
        call = {"type": "tool_use", "id": f"t{turn}", "name": "Bash", "input": {"command": "ls"}}
        result = {"type": "tool_result", "tool_use_id": f"t{turn}", "content": "a.txt"}
        step = [("assistant", [call]), ("user", [result])]
        said += [("user", "go on"), *(step if turn else step[::-1]), ("assistant", "Done.")]
    return [{"role": role, "content": content} for role, content in said]


def by_transcript(memory, store, session, turns):
    records = (
        {"type": message["role"], "sessionId": session, "uuid": f"u{number}", "message": message}
        for number, message in enumerate(messages(turns))
    )
    memory.import_file(io.BytesIO("".join(json.dumps(each) + "\n" for each in records).encode()))


def by_file(memory, store, session, turns):
    memory.import_file(io.BytesIO(json.dumps(messages(turns)).encode()), session=session)


def by_list(memory, store, session, turns):
    memory.session(session).compact(messages(turns))


def by_hooks(memory, store, session, turns):
    for turn in range(turns):
        call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": f"t{turn}"}
        for event, rest in (
            ("UserPromptSubmit", {"prompt": "go on"}),
            ("PostToolUse", call | {"tool_response": "a.txt"}),
            ("Stop", {"last_assistant_message": "Done."}),
        ):
            record = {"hook_event_name": event, "session_id": session, **rest}
            Spool(store, memory.name).append(json.dumps(record).encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
        for route in (by_transcript, by_file, by_list, by_hooks):
            route(memory, folder, route.__name__, 2)
        memory.export(sys.argv[1])
