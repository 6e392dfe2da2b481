"""The ready-made queries in `cypher/queries/`.

A file begins with comments: one that describes it, then one such as `// $limit = 100` for each default.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from graphmem.stores.cypher_files import CYPHER_FOLDER

_DEFAULT = re.compile(r"^// \$(\w+) = (.+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class NamedQuery:
    """A query that `Memory.cypher` runs by name."""

    name: str
    description: str
    parameters: tuple[str, ...]
    """All but `namespace`, which is always bound. Those without a default must be given."""
    defaults: Mapping[str, Any]
    text: str


@cache
def named_queries() -> Mapping[str, NamedQuery]:
    return {path.stem: _read(path) for path in sorted((CYPHER_FOLDER / "queries").glob("*.cypher"))}


def _read(path: Path) -> NamedQuery:
    text = path.read_text(encoding="utf-8")
    defaults = {name: json.loads(value) for name, value in _DEFAULT.findall(text)}
    required = sorted(set(re.findall(r"\$(\w+)", text)) - {"namespace", *defaults})
    description = text.splitlines()[0].removeprefix("// ")
    return NamedQuery(path.stem, description, (*required, *defaults), defaults, text)
