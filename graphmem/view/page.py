"""The page as one piece of HTML, whose policy lets nothing run or load but its own script and style."""

import json
import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import NamedTuple

from graphmem.view.snapshot import Data

_STATIC = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


class Page(NamedTuple):
    html: str
    policy: str


def build(snapshot: Data | None = None) -> Page:
    """A page that asks its server, or one that holds a snapshot and may connect to nothing."""
    script, style = _script(), "".join(_read(path.name) for path in sorted(_STATIC.glob("*.css")))
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        f"connect-src '{'self' if snapshot is None else 'none'}'; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    # With no `<` in it, no recorded text can end the element that holds it.
    data = json.dumps(snapshot, separators=(",", ":")).replace("<", "\\u003c")
    html = Template(_read("index.html")).substitute(policy=policy, style=style, script=script, snapshot=data)
    return Page(html, policy)


@cache
def _script() -> str:
    """The modules as one script, each in its own scope. A file on disk could not import them by hash."""
    scopes: dict[str, str] = {}

    def add(name: str) -> None:
        source = _read(f"{name}.js")
        for _, needed in _IMPORT.findall(source):
            if needed not in scopes:
                add(needed)
        body = _EXPORT.sub("", _IMPORT.sub(r"const \1 = $\2;", source))
        scopes[name] = (
            f"const ${name} = (() => {{\n{body}return {{ {', '.join(_EXPORT.findall(source))} }};\n}})();\n"
        )

    add("main")
    return "".join(scopes.values())


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
