"""Redaction of what is on its way into the log."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphmem.log.entries import Entry, entry_of
from graphmem.log.spool import Spool
from graphmem.model import limits
from graphmem.model.errors import InputError
from graphmem.model.settings import Settings
from graphmem.model.states import Quote
from graphmem.model.text import Payload, to_json
from graphmem.rules.quotes import resolve
from graphmem.rules.redaction import MARK, Redactor

_STATE_TEXT = ("summary", "content", "purpose")


def redacted_entry(entry: Entry, redactor: Redactor) -> Entry:
    """The same entry if it holds no secret. A delta is redacted as it is admitted, and a setting never."""
    draft = entry.draft
    if not redactor or draft.kind in ("state_delta", "setting"):
        return entry
    payload, fields = redactor.payload(draft.payload), entry.fields
    if fields and (after := redactor.record(before := to_json(fields))) != before:
        fields = json.loads(after)
    if payload == draft.payload and fields is entry.fields:
        return entry
    return entry_of(replace(draft, payload=payload, fields=fields))


def tell_hooks(spool: Spool, settings: Settings) -> None:
    """A hook cannot wait for the store, so it goes by a copy of the setting."""
    try:
        spool.set_redaction(json.dumps(settings.secret_patterns) if settings.redact else "")
    except OSError as error:
        # No reason to fail where no hook can write either, as on a server with a read-only home.
        logging.getLogger("graphmem").warning("cannot tell this machine's hooks what to redact: %s", error)


def redacted_state(given: Mapping[str, Any], redactor: Redactor) -> dict[str, Any]:
    """Text that is past its limit is left to be refused."""
    texts = {name: text for name in _STATE_TEXT if isinstance(text := given.get(name), str)}
    fitting = {name: redactor.text(text) for name, text in texts.items() if len(text) <= limits.CONTENT_CHARS}
    return {**given, **fitting}


def resolve_redacted(quote: Quote, payload: Payload, redactor: Redactor) -> Quote:
    """A model quotes what it saw, secret and all, and counts its spans in that text."""
    try:
        return resolve(quote, payload)
    except InputError:
        if not (redactor and quote.text) or len(quote.text) > limits.QUOTE_CHARS:
            raise
        text = redactor.text(quote.text)
        has_marks = MARK in payload if isinstance(payload, str) else MARK.encode() in payload
        if text == quote.text and not has_marks:
            raise
    return resolve(Quote(event=quote.event, text=text), payload)
