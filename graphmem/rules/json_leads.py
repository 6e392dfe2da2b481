"""What comes before a value in JSON and may show it to be a secret, written out as text."""

import re

_ARGUMENTS = 12
_WORD_CHARS = 80
_NAME_CHARS = 24


class Names:
    """Takes the strings and numbers of a document in order. A value's lead is its own name."""

    def __init__(self) -> None:
        self._name, self._value_at = "", -1

    def of(self, scalar: re.Match[str], text: str) -> str:
        """The scalar's second group is the colon, if it is a name."""
        if scalar[2]:
            self._name, self._value_at = text, scalar.end()
        elif scalar.start() == self._value_at:
            return f'"{self._name}": "'
        return ""


class Leads(Names):
    """Also knows `{"name": N, "value": V}`, `{N: {"value": V}}`, `{N: [V]}`, `[N, V]` and commands."""

    def __init__(self) -> None:
        super().__init__()
        self._label, self._list, self._end = "", "", 0
        self._items: list[str] = []

    def of(self, scalar: re.Match[str], text: str) -> str:
        gap, self._end = scalar.string[self._end : scalar.start()].strip(), scalar.end()
        if scalar[2] and gap == "{":
            self._label = self._name
        elif "}" in gap:
            self._label = ""
        if lead := super().of(scalar, text):
            name = self._name.lower()
            if name in ("name", "key", "parameterkey"):
                self._label = text[:_WORD_CHARS]
            elif self._label and name in ("value", "default", "parametervalue"):
                return f'"{self._label[:_WORD_CHARS]}": "'
            return lead
        if gap != "," or scalar[2]:
            self._items = []
        return "" if scalar[2] else self._of_item(text, is_first=gap == "[")

    def _of_item(self, text: str, *, is_first: bool) -> str:
        items, self._items = self._items, [*self._items[-_ARGUMENTS:], text[:_WORD_CHARS]]
        if is_first:
            self._list = self._name[:_WORD_CHARS]
        if not items:
            return f'"{self._list}", "' if is_first else ""
        if text.startswith("-") or items[-1].startswith("-"):
            return " ".join(items) + ' "'
        is_pair = len(items) == 1 and len(items[0]) < _NAME_CHARS
        return f'"{items[0] if is_pair else self._list}", "'
