"""Recalled text: how it is marked as data for a model, and known again when it is recorded."""

import re

_TAG = re.compile(r"<(?=\s*/?\s*memory\b)", re.IGNORECASE)


def as_data(text: str) -> str:
    """The text in an envelope that nothing inside it can close."""
    return f"<memory>\n{_TAG.sub('&lt;', text)}\n</memory>"
