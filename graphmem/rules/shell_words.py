"""Splitting a shell script into simple commands, without running or expanding anything.

`shlex` alone will not do: it cannot tell `>` from `'>'`, and reads a here-document as commands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|\\."""
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)|`[^`]*+`"
_TOKEN = re.compile(
    r"(?P<blank>[ \t\r]+|\\\r?\n|#[^\n]*)"
    r"|(?P<test>\[\[ [^\n]*? \]\]|\(\([^()]*+\)\))"
    r"|(?P<redirection>&>>?|\d?(?:>>|>\||[<>]&|<<[<-]?|[<>]))"
    r"|(?P<operator>[;&|]+|[\n()])"
    rf"""|(?P<word>(?:{_QUOTED}|{_SUBSTITUTION}|[^ \t\r\n;&|()<>'"`\\])++)""",
    re.DOTALL,
)
_QUOTING = re.compile(_QUOTED, re.DOTALL)
_HERE = re.compile(r"""(?<!<)<<-?[ \t]*+(?:['"\\]([\w.-]+)|([A-Za-z_]\w*))""")
_PREFIX = re.compile(r"\w+=.*|[!{}]|if|then|elif|else|fi|while|until|do|done|sudo|env|time|nohup", re.DOTALL)
_BLOCKS = {"then": 1, "do": 1, "fi": -1, "done": -1}
_EXPANDED = re.compile(r"[$`\\]")
_MOST_CHARS = 20_000


@dataclass(slots=True)
class Command:
    """A simple command. The bounds of a subshell are the commands `(` and `)`."""

    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    joined: str = ""
    """The operator between the command before and this one."""
    is_conditional: bool = False
    """It may not have run, or may have run many times."""
    here_text: str | None = None
    """Its here-document, as it is written."""
    here_document: str | None = None
    """The same, if the shell passes it on unchanged."""

    @property
    def piped(self) -> bool:
        """Whether its input is the output of the command before."""
        return self.joined in ("|", "|&")


def commands(script: str) -> Sequence[Command]:
    """Stops before the first command that it cannot read, such as one with an open quote."""
    return _remembered(script) if len(script) <= _MOST_CHARS else [*_commands(script)]


@lru_cache(maxsize=1_024)
def _remembered(script: str) -> tuple[Command, ...]:
    """Every summary of a session reads the same scripts, each for several purposes."""
    return tuple(_commands(script))


def _commands(script: str) -> Iterator[Command]:
    text, documents = _without_here_documents(script)
    command, redirection, at, depth = Command(), "", 0, 0
    while at < len(text):
        token = _TOKEN.match(text, at)
        if token is None or at > _MOST_CHARS:
            return
        at = token.end()
        if token.lastgroup == "redirection":
            redirection = token[0]
            if token.start() in documents:
                command.here_text, command.here_document = documents[token.start()]
        elif token.lastgroup == "operator":
            is_empty = not (command.words or command.redirections)
            if not is_empty:
                yield command
            if token[0] in "()":
                yield Command([token[0]], joined=command.joined if is_empty else "&&")
            joined = command.joined if is_empty and token[0] in "\n(" else token[0]
            command, redirection = Command(joined=joined, is_conditional=depth > 0 or joined == "||"), ""
        elif token.lastgroup != "blank":
            word = _QUOTING.sub(lambda part: part[0][1:] if part[0][0] == "\\" else part[0][1:-1], token[0])
            if not command.words and word in _BLOCKS:
                depth += _BLOCKS[word]
                command.is_conditional = depth > 0
            if redirection:
                command.redirections.append((redirection, word))
            elif command.words or not _PREFIX.fullmatch(word):
                command.words.append(word)
            redirection = ""
    if command.words or command.redirections:
        yield command


def _without_here_documents(script: str) -> tuple[str, dict[int, tuple[str, str | None]]]:
    """The rest of the script, and each document by the place of its `<<` there."""
    kept: list[str] = []
    documents: dict[int, tuple[str, str | None]] = {}
    lines, at = iter(script.split("\n")), 0
    for line in lines:
        if opening := _HERE.search(line):
            body = ""
            while (each := next(lines, None)) is not None and each.strip() != (opening[1] or opening[2]):
                body += f"{each}\n"
            is_literal = not opening[0].startswith("<<-") and (opening[1] or not _EXPANDED.search(body))
            documents[at + opening.start()] = body, body if is_literal else None
        kept.append(line)
        at += len(line) + 1
    return "\n".join(kept), documents
