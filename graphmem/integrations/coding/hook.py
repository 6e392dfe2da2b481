"""`graphmem hook`. The agent waits for it at every step, so it loads little and never fails."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from graphmem.log.spool import Spool
from graphmem.rules.redaction import Redactor, span_of

_DEFAULTS = {"--store": ".graphmem", "--namespace": "default"}
_BRIEF_SECONDS = 10
_REDACT_SECONDS = 3


def target_of(arguments: list[str]) -> tuple[str, str] | None:
    """The store and namespace of a plain `graphmem hook`. Any other command line is for the full CLI."""
    chosen = {name: os.environ.get(f"GRAPHMEM_{name[2:].upper()}") for name in _DEFAULTS}
    words, rest = iter(arguments), []
    for word in words:
        name, equals, value = word.partition("=")
        if name in chosen:
            chosen[name] = value if equals else next(words, None)
        else:
            rest.append(word)
    store, namespace = (chosen[name] or default for name, default in _DEFAULTS.items())
    return (store, namespace) if rest == ["hook"] else None


def run(store: str, namespace: str) -> None:
    """Record what the host sent. If a session starts, print its brief."""
    if os.environ.get("GRAPHMEM_NO_RECORD"):
        # The host is itself a model that graphmem runs. Reading spares it a broken pipe.
        sys.stdin.buffer.read()
        return
    spool = Spool(store, namespace)
    try:
        record = sys.stdin.buffer.read()
        spool.append(_fit_to_keep(record, spool.redaction()))
        if session := _starting(record):
            _print_brief(store, namespace, session)
            spool.clear_trouble()
    except Exception as error:  # noqa: BLE001 - the agent must go on, whatever happened
        spool.note_trouble(str(error))
        sys.stderr.write(f"graphmem hook: {error}\n")


def _fit_to_keep(record: bytes, redaction: str) -> bytes:
    """All that a hook puts on disk passes through here."""
    if not redaction:
        return record
    patterns = json.loads(redaction)
    redactor = Redactor([partial(_find, pattern) for pattern in patterns])
    text = record.decode(json.detect_encoding(record), "surrogateescape")
    # Unlike RE2, Python's engine can take for ever over a user's pattern.
    with _deadline() if patterns and os.name == "posix" else nullcontext():
        redacted = redactor.record(text)
    return record if redacted == text else redacted.encode("utf-8", "surrogateescape")


def _find(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    return map(span_of, re.finditer(pattern, text, re.ASCII))


@contextmanager
def _deadline() -> Iterator[None]:
    import signal

    def give_up(*_: object) -> None:
        raise TimeoutError(f"a record was dropped: secret_patterns took over {_REDACT_SECONDS} s; bound them")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_REDACT_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def _starting(record: bytes) -> str | None:
    """The session that starts, or goes on after a compaction. Bad input is for the intake to report."""
    try:
        hook = json.loads(record) if b"SessionStart" in record else {}
        return str(hook["session_id"]) if hook["hook_event_name"] == "SessionStart" else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _print_brief(store: str, namespace: str, session: str) -> None:
    from concurrent.futures import Future
    from threading import Thread

    from graphmem.context.brief import brief
    from graphmem.log.isolation import IsolationScope
    from graphmem.memory import Memory
    from graphmem.session import binding_of

    text: Future[str] = Future()

    def write() -> None:
        try:
            with Memory.open(store, namespace=namespace) as memory:
                view = binding_of(memory.session(session)).log.view(only_to_read=True)
                text.set_result(brief(IsolationScope.of(view, session, isolated=False)))
        except Exception as error:  # noqa: BLE001 - raised again by `result`
            text.set_exception(RuntimeError(f"a session got no brief: {error}"))

    # A daemon, so that a store which is locked or does not answer cannot keep the process alive.
    Thread(target=write, daemon=True).start()
    try:
        output = {"hookEventName": "SessionStart", "additionalContext": text.result(_BRIEF_SECONDS)}
    except TimeoutError:
        raise TimeoutError(f"a session got no brief: the store took over {_BRIEF_SECONDS} s") from None
    sys.stdout.write(json.dumps({"hookSpecificOutput": output}) + "\n")
