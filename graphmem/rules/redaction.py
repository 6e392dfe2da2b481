"""Putting a mark in place of each secret. Every hook imports this, so it needs only the standard library."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from graphmem.rules import secret_rules
from graphmem.rules.json_leads import Leads, Names
from graphmem.rules.secret_values import MARK, Span

__all__ = ["MARK", "Redactor", "span_of"]

Finder = Callable[[str], Iterable[Span]]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SCALAR = rf"({_STRING}|-?\d[\d.eE+-]*+)(\s*+:\s*+)?"
_LEAD_CHARS = 4_096
_FIRST_NAMED_CHARS = 4_101
_NO_QUOTES = str.maketrans("\"'`\\", "____")
_ROUNDS = 4
_JSON_IN_JSON = 6
# They tie a result to its call, and a record to its session, so no pattern may make two of them equal.
_IDS = ("call_id", "tool_use_id", "session_id", "agent_id", "turn_id", "hook_event_name")


class Redactor:
    """The built-in rules, and a user's own. One that is not `on` changes nothing, and is false."""

    def __init__(self, own: Sequence[Finder] = (), *, on: bool = True) -> None:
        self._own, self._on = own, on
        self._cues: Sequence[str] = secret_rules.CUES
        self._cues_in, self._find = secret_rules.cues_in, secret_rules.find_secrets

    def __bool__(self) -> bool:
        return self._on

    def payload(self, payload: str | bytes) -> str | bytes:
        if isinstance(payload, str):
            return self.text(payload)
        if not self:
            return payload
        return self.text(payload.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")

    def first_payload(self, payload: str | bytes) -> str | bytes:
        """As the first release stored it. This is for finding such an event, and never for writing."""
        return _FirstRedactor(self._own).payload(payload) if self else payload

    def text(self, text: str) -> str:
        """JSON stays JSON, in its own layout, and each string in it comes out as it would alone."""
        return self._text(text, self._cues, 0) if self else text

    def record(self, text: str) -> str:
        """An event's fields or a hook's input, as JSON. Its own ids are kept."""
        if (redacted := self.text(text)) == text:
            return text
        if not (_is_json(text) and isinstance(before := json.loads(text), dict)):
            return redacted
        return json.dumps(json.loads(redacted) | {name: before[name] for name in _IDS if name in before})

    def _text(self, text: str, cues: Sequence[str], depth: int) -> str:
        if not (cues := self._cues_in(text, cues)) and not self._own:
            return text
        if depth < _JSON_IN_JSON and _is_json(text):
            return self._json(text, cues, depth)
        return self._plain(text, cues)

    def _json(self, text: str, cues: Sequence[str], depth: int) -> str:
        leads = self._new_leads()

        def scalar(match: re.Match[str]) -> str:
            literal, colon = match[1], match[2] or ""
            before = json.loads(literal) if "\\" in literal else literal.strip('"')
            after = self._text(before, cues, depth + 1)
            if lead := leads.of(match, before):
                after = self._named(lead, after, cues)
            if after == before:
                return match[0]
            escaped = literal.isascii() or "\\ud" in literal.lower()
            return json.dumps(after, ensure_ascii=escaped) + colon

        return re.sub(_SCALAR, scalar, text)

    def _new_leads(self) -> Names:
        return Leads()

    def _named(self, lead: str, value: str, cues: Sequence[str]) -> str:
        """A value may be a secret only by what comes before it, so the rules see the two side by side."""
        if len(lead) > _LEAD_CHARS or not (self._own or self._cues_in(lead, cues)):
            return value
        shown = value.translate(_NO_QUOTES) + '"'
        named = {(start - len(lead), end - len(lead)) for start, end in self._spans(lead + shown, cues)}
        spans = ((max(start, 0), min(end, len(value))) for start, end in named - {*self._spans(shown, cues)})
        return _marked(value, [(start, end) for start, end in spans if start < end])

    def _plain(self, text: str, cues: Sequence[str]) -> str:
        """A mark gives its neighbours new edges, and so may show another secret."""
        for _ in range(_ROUNDS):
            before, text = text, _marked(text, self._spans(text, cues))
            if text == before:
                break
        return text

    def _spans(self, text: str, cues: Sequence[str]) -> list[Span]:
        found = chain(self._find(text, cues), *(find(text) for find in self._own))
        return [(start, end) for start, end in found if start < end]


class _FirstRedactor(Redactor):
    """Gives, to the character, what the first release gave."""

    def __init__(self, own: Sequence[Finder]) -> None:
        from graphmem.rules import first_secret_rules as rules  # No hook needs them.

        super().__init__(own)
        self._cues, self._cues_in, self._find = rules.CUES, rules.cues_in, rules.find_secrets

    def _new_leads(self) -> Names:
        return Names()

    def _named(self, lead: str, value: str, cues: Sequence[str]) -> str:
        return value if len(lead) + len(value) > _FIRST_NAMED_CHARS else super()._named(lead, value, cues)


def span_of(match: "re.Match[str] | re.Match[bytes]") -> Span:
    """Of a user's pattern: its first group that took part, or else the whole match."""
    return match.span(next((at for at, group in enumerate(match.groups(), 1) if group is not None), 0))


def _marked(text: str, spans: list[Span]) -> str:
    """Spans that overlap, or that meet an earlier mark, become one mark."""
    if not spans:
        return text
    marks = (match.span() for match in re.finditer(re.escape(MARK), text))
    parts: list[str] = []
    done = 0
    for start, end in sorted([*spans, *marks]):
        if start >= done:
            parts += text[done:start], MARK
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _is_json(text: str) -> bool:
    if not text[:100].lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
