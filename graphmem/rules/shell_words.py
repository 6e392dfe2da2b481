"""Splitting a shell script into simple commands, without running or expanding anything.

`shlex` alone will not do: it cannot tell `>` from `'>'`, and reads a here-document as commands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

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
_MOST_CHARS = 20_000


@dataclass(slots=True)
class Command:
    """A simple command. The bounds of a subshell are the commands `(` and `)`."""

    words: list[str] = field(default_factory=list)
    redirections: list[tuple[str, str]] = field(default_factory=list)
    piped: bool = False
    """Its input is the output of the command before."""


def commands(script: str) -> Iterator[Command]:
    """Stops before the first command that it cannot read, such as one with an open quote."""
    text = "\n".join(_without_here_documents(script))
    command, redirection, at = Command(), "", 0
    while at < len(text):
        token = _TOKEN.match(text, at)
        if token is None or at > _MOST_CHARS:
            return
        at = token.end()
        if token.lastgroup == "redirection":
            redirection = token[0]
        elif token.lastgroup == "operator":
            if command.words or command.redirections:
                yield command
            if token[0] in "()":
                yield Command([token[0]])
            command, redirection = Command(piped=token[0] in ("|", "|&")), ""
        elif token.lastgroup != "blank":
            word = _QUOTING.sub(lambda part: part[0][1:] if part[0][0] == "\\" else part[0][1:-1], token[0])
            if redirection:
                command.redirections.append((redirection, word))
            elif command.words or not _PREFIX.fullmatch(word):
                command.words.append(word)
            redirection = ""
    if command.words or command.redirections:
        yield command


def _without_here_documents(script: str) -> Iterator[str]:
    end = None
    for line in script.split("\n"):
        if end is None:
            yield line
            end = (opening := _HERE.search(line)) and (opening[1] or opening[2])
        elif line.strip() == end:
            end = None
