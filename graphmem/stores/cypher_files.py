"""Finding the `.cypher` files: inside the installed package, or beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]

CYPHER_FOLDER = _PACKAGE / "_cypher" if (_PACKAGE / "_cypher").is_dir() else _PACKAGE.parent / "cypher"
