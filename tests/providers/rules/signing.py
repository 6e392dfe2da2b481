"""Claude's binding of a thinking block to the request that it answered.

A signature holds a hash of all content before the block, cache marks and thinking aside, and names the
thinking block before it. So thinking may be left out from the start or the end, but not from the middle.
"""

import hashlib
import json

from tests.providers.rules.common import require


class Prefix:
    """The blocks of a request, read so far."""

    def __init__(self):
        self._hash, self._previous = hashlib.sha256(), None

    def add(self, role, block):
        self._hash.update(json.dumps([role, block], sort_keys=True, default=repr).encode())

    def sign(self, words):
        return f"{self._hash.hexdigest()[:16]}.{self._previous}.{_name(words)}"

    def add_thinking(self, words, signature, *, bound=True):
        prefix, previous, name = signature.split(".")
        require(name == _name(words), "a thinking block was modified")
        if bound:
            require(
                prefix == self._hash.hexdigest()[:16], f"thinking is bound to another prefix: {words[:30]}"
            )
            require(self._previous in (None, previous), f"the thinking before is another: {words[:30]}")
        self._previous = name


def _name(words):
    return hashlib.sha256(words.encode()).hexdigest()[:8]
