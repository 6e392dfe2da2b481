"""What coding agents send to their hooks."""

import json

from graphmem.log.spool import Spool


def payload(event, session="s", **rest):
    return json.dumps({"hook_event_name": event, "session_id": session, "cwd": "/repo", **rest}).encode()


def prompt(text, **rest):
    return payload("UserPromptSubmit", prompt=text, **rest)


def reply(text, **rest):
    return payload("Stop", last_assistant_message=text, **rest)


def tool(id, output, name="Bash", arguments=None, **rest):
    call = {"tool_name": name, "tool_input": arguments or {"command": "ls"}, "tool_use_id": id}
    return payload("PostToolUse", tool_response=output, **call, **rest)


def spooled(store, namespace, *records):
    spool = Spool(store, namespace)
    for record in records:
        spool.append(record)
    return spool


def texts(memory, **filters):
    return [memory.read(event.id) for event in memory.events(**filters)]
