"""The first guard on a user's Cypher: refuse what does more than read the graph.

Both engines also refuse writes themselves. Only this guard stops Neo4j from loading a URL or calling a
procedure, so it reads the query as the engines do: the text of strings and comments is not code.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphmem.model.errors import QueryError
from graphmem.stores.properties import escape

QUERY_CHARS = 100_000
NESTING = 100
PROCEDURES = ("db.labels", "db.propertyKeys", "db.relationshipTypes")
FUNCTION_NAMESPACES = ("date", "datetime", "duration", "localdatetime", "localtime", "point", "time")

_OPENERS = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL"}
_WRITES = {"CREATE", "INSERT", "MERGE", "SET", "REMOVE", "DELETE", "DETACH", "NODETACH", "FOREACH"}
_ADMINISTRATION = {"USE", "SHOW", "TERMINATE", "DROP", "ALTER", "RENAME", "GRANT", "DENY", "REVOKE"}
# Cypher reserves no word: `call` or `set` may name a variable or a property. One of these can then follow.
_AFTER_A_VALUE = {
    *_OPENERS,
    *("AS", "AND", "OR", "XOR", "IS", "IN", "STARTS", "ENDS", "CONTAINS", "WHEN", "THEN", "ELSE", "END"),
    *("WHERE", "ORDER", "SKIP", "OFFSET", "LIMIT", "UNION", "ASC", "ASCENDING", "DESC", "DESCENDING"),
}

_UNICODE_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_ANY_ESCAPE = re.compile(rf"\\\\|{_UNICODE_ESCAPE.pattern}")
_TOKEN = re.compile(
    r"""
      (?P<blank>  \s+ | //[^\r\n]* | /\*.*?\*/ )
    | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
    | (?P<quoted> (?:`[^`]*`)++ )
    | (?P<number> (?>0[xX][0-9a-fA-F_]+ | 0o[0-7_]+ | [0-9][0-9_]*(?:\.[0-9_]+)?(?:[eE][-+]?[0-9]+)?) (?!\w) )
    | (?P<word>   [^\W\d]\w* )
    | (?P<sign>   (?!/\*) [-+*/%^=<>!~|&?.,:;$(){}\[\]] )
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def syntax(self) -> str:
        """The keyword or the sign that this is, if any."""
        return self.text.upper() if self.kind in ("word", "sign") else ""


_END = Token("end", "")


class Checked(NamedTuple):
    text: str
    """What to send: the very characters that were checked."""
    parameters: frozenset[str]


def check(query: str) -> Checked:
    if len(query) > QUERY_CHARS:
        raise QueryError(
            f"the query has more than {QUERY_CHARS:,} characters; pass long values as parameters"
        )
    text = _expanded(query)
    tokens = _statement(text)
    _check_clauses(tokens)
    if _UNICODE_ESCAPE.search(text):
        # What is left follows an escaped backslash. The query must be harmless if an engine expands it too.
        _check_clauses(_statement(_UNICODE_ESCAPE.sub(_character, text)))
    names = (tokens[at + 1] for at, token in enumerate(tokens) if token.syntax == "$")
    return Checked(text, frozenset(name.text for name in names if name.is_name or name.kind == "number"))


def _character(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else match[0]


def _expanded(query: str) -> str:
    """Neo4j expands unicode escapes before it looks for words or quotes, so one can spell either."""
    text = _ANY_ESCAPE.sub(_character, query)
    if _ANY_ESCAPE.sub(_character, text) != text:
        raise QueryError("the query has a unicode escape that spells another; pass the text as a parameter")
    return escape(text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))


def _tokens(text: str) -> Iterator[Token]:
    at = depth = 0
    while at < len(text):
        if not (match := _TOKEN.match(text, at)):
            line = text.count("\n", 0, at) + 1
            raise QueryError(
                f"cannot read the query at {text[at : at + 20]!r} on line {line}: "
                "close the quote or the comment, or remove the stray character"
            )
        at, kind, found = match.end(), str(match.lastgroup), match[0]
        depth += (found in ("(", "[", "{")) - (found in (")", "]", "}"))
        if depth > NESTING:
            raise QueryError(f"the query nests brackets more than {NESTING} deep; flatten it")
        if kind != "blank":
            yield Token(kind, found[1:-1].replace("``", "`") if kind == "quoted" else found)


def _statement(text: str) -> list[Token]:
    """The tokens of one statement, padded so that looking ahead needs no bounds check."""
    tokens = list(_tokens(text))
    if tokens and tokens[-1].syntax == ";":
        tokens.pop()
    if not tokens:
        raise QueryError("the query is empty; give Cypher, or the name of a named query")
    if any(token.syntax == ";" for token in tokens):
        raise QueryError("the query has several statements; run one at a time")
    return [*tokens, _END, _END]


def _check_clauses(tokens: list[Token]) -> None:
    for at, token in enumerate(tokens[:-2]):
        word, following = token.syntax, tokens[at + 1]
        if word == "LOAD" and following.syntax == "CSV":
            raise QueryError("LOAD CSV is refused: a query reads only the graph; pass data as a parameter")
        if word == "CALL" and _takes_a_name(tokens, at):
            _check_procedure(_name_from(tokens, at + 1))
        elif word in _WRITES and (following.syntax == "(" or _takes_a_name(tokens, at)):
            raise QueryError(f"{word} is refused: Cypher is read-only here; write through a session")
        elif word in _ADMINISTRATION and (following.syntax == "(" or _takes_a_name(tokens, at)):
            raise QueryError(f"{word} is refused: a query only reads this memory's graph; use MATCH")
        elif token.is_name and following.syntax == "(":
            _check_function(_name_up_to(tokens, at))
    if tokens[0].syntax not in _OPENERS:
        raise QueryError(
            f"a query that begins with {tokens[0].text[:40]!r} is refused: Cypher is read-only here; "
            "begin with MATCH, OPTIONAL MATCH, WITH, UNWIND, CALL or RETURN"
        )


def _takes_a_name(tokens: list[Token], at: int) -> bool:
    """Whether the word here begins a clause, as in `SET n.x` but not in `n.set AS x`."""
    following = tokens[at + 1]
    opens_a_part = tokens[at - 1].syntax in ("{", "UNION", "ALL")
    return following.is_name and (
        following.syntax not in _AFTER_A_VALUE or tokens[at + 2].syntax == "." or opens_a_part
    )


def _name_from(tokens: list[Token], first: int) -> str:
    last = first
    while tokens[last + 1].syntax == "." and tokens[last + 2].is_name:
        last += 2
    return "".join(token.text for token in tokens[first : last + 1])


def _name_up_to(tokens: list[Token], last: int) -> str:
    first = last
    while tokens[first - 1].syntax == "." and tokens[first - 2].is_name:
        first -= 2
    return "".join(token.text for token in tokens[first : last + 1])


def _check_procedure(name: str) -> None:
    if name not in PROCEDURES:
        raise QueryError(f"the procedure {name[:80]!r} is refused; those allowed are {', '.join(PROCEDURES)}")


def _check_function(name: str) -> None:
    namespace, dot, _ = name.rpartition(".")
    if dot and namespace.lower() not in FUNCTION_NAMESPACES and name not in PROCEDURES:
        raise QueryError(
            f"the function {name[:80]!r} is refused; "
            f"the namespaces allowed are {', '.join(FUNCTION_NAMESPACES)}"
        )
