"""The keys under which histories are logged. `keys.json` holds those that commit 3d9893f gave.

To write it again, unpack that commit, copy this file into its `tests/formats`, and from there run
`python -m tests.formats.keys INPUTS DATA`, with this tree's `tests/inputs` and the public data sets.
"""

import hashlib
import io
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from graphmem import Memory
from tests.formats.samples import samples
from tests.support.hooks import payload, prompt, reply, spooled, tool

INPUTS = (
    *("cc-persisted-output", "cc-queued-prompt.jsonl", "cc-result-before-call.jsonl"),
    *("cc-torn-line/good.jsonl", "codex-replacement-history.jsonl", "codex-zst/rollout-new.jsonl"),
    "request-response-log.json",
)
DATA = (
    *("atif", "claude-code", "codex", "mini-swe-agent", "openai-responses", "prolong-arc", "swe-agent"),
    *("tau-bench", "tau2-bench"),
)
FORMATS = (
    *("anthropic", "atif", "claude-code", "codex", "mini-swe-agent", "openai-chat", "openai-responses"),
    *("prolong", "swe-agent", "tau-bench", "tau2-bench"),
)


def made_up(inputs):
    """By name, what logs each case into a memory, given that and its store."""
    cases = {name: partial(imported, inputs / name, None) for name in INPUTS}
    for format in FORMATS:
        content = samples("Zürich")[format].encode()
        cases[format] = partial(imported, content, None)
        cases[f"{format}, into a named session"] = partial(imported, content, "trip")
    for host, within in (("claude-code", {}), ("codex", {"turn_id": "t"})):
        records = [
            payload("SessionStart", source="resume", **within),
            prompt("go on", **within),
            tool("c1", "a.txt", **within),
            tool("c2", "b.txt", agent_id="child", **within),
            tool(None, "c.txt", **within),
            reply("Done.", **within),
        ]
        cases[f"{host} hooks"] = partial(hooked, records)
    return cases


def real(data):
    cases = {name: partial(imported, data / name, None) for name in DATA}
    records = (data / "claude-code-hooks/tool-events.jsonl").read_bytes().splitlines()
    return cases | {"claude-code-hooks": partial(hooked, records)}


def imported(history, session, memory, store):
    memory.import_file(io.BytesIO(history) if isinstance(history, bytes) else history, session=session)


def hooked(records, memory, store):
    # A record's name, made of the time and of chance, is part of a message's key.
    with patch("time.time_ns", return_value=1_700_000_000 * 10**9), patch("os.urandom", bytes):
        spooled(store, "keys", *records)


def keys_of(case, store):
    with Memory.open(str(store), namespace="keys") as memory:
        case(memory, str(store))
        return sorted(f"{event.session} {event.key}" for event in memory.events())


def digest(keys):
    return f"{len(keys)} {hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:32]}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            {name: keys_of(case, Path(tempfile.mkdtemp(dir=folder))) for name, case in cases.items()}
            for cases in (made_up(Path(sys.argv[1])), real(Path(sys.argv[2])))
        )
    digests = {name: digest(keys) for name, keys in large.items()}
    sys.stdout.write(json.dumps({"made up": small, "real": digests}, indent=1) + "\n")
