"""The keys of the parts of a file or of a hook's record. They are frozen: stores hold them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from graphmem.ingest.recording import draft_of
from graphmem.messages.model import Part
from graphmem.model.events import Draft
from graphmem.model.text import fingerprint
from graphmem.rules.redaction import Redactor

KeyRule = Callable[[int, str], str]
"""The key of an item, from its position in the run and the fingerprint of the run up to it."""


class Drafter:
    """Takes the items of one run, in order."""

    def __init__(
        self,
        session: str,
        redactor: Redactor,
        *,
        isolated: bool = False,
        seed: str = "",
        key: KeyRule | None = None,
        was_logged: Callable[[str, str], bool] | None = None,
    ) -> None:
        """`was_logged` knows, by its key and link, an item that came in before redaction was on."""
        self.session = session
        self.isolated = isolated
        self.chain = seed
        """The fingerprint of the run so far. Fields are no part of it: hosts fill them in later."""
        self.count = 0
        self._redactor, self._was_logged = redactor, was_logged
        self._repeats: Counter[str] = Counter()
        self._key = key

    def draft(self, item: Part) -> Draft:
        item = self._redacted(item)
        key, self.chain = self._key_and_link(item)
        self.count += 1
        return draft_of(item, self.session, key, isolated=self.isolated)

    def _key_and_link(self, item: Part) -> tuple[str, str]:
        labels = (item.role, item.name, item.tool, item.call_id, item.at and item.at.isoformat())
        content = fingerprint(item.kind, item.payload, *(str(label or "") for label in labels))
        link = fingerprint(self.chain, content)
        # A run without an id is found again only by an unbroken series of links.
        if self._key:
            return self._key(self.count, link), link
        if item.identity:
            return fingerprint(self.session, item.identity), link
        return fingerprint(self.session, *((item.id, content) if item.id else (link,))), link

    def _redacted(self, item: Part) -> Part:
        """A key that came from a secret would let guesses at it be checked, so only an old one is used."""
        if (payload := self._redactor.payload(item.payload)) == item.payload:
            return item
        by_its_id = item.identity and item.call_id
        if not by_its_id and self._was_logged and self._was_logged(*self._key_and_link(item)):
            return item
        if by_its_id or not item.identity:
            return replace(item, payload=payload)
        self._repeats[words := fingerprint(item.kind, item.role or "", payload)] += 1
        return replace(item, payload=payload, identity=f"{words}:{self._repeats[words]}")
