"""Whose words a text is. Only the user can say what the user wants."""

import re
from collections.abc import Iterator

from graphmem.rules.sentences import sentences
from graphmem.rules.standing import LIKELY, declared_in, is_pasted, rule_sureness
from graphmem.rules.statements import statements_in
from graphmem.summary.requests import as_typed
from graphmem.summary.steps import Said

_PERSON = r"(?:users?|customer|owner|developer|maintainer|human|they|he|she)"
_SPEAKS_FOR_THE_USER = re.compile(
    rf"\b{_PERSON}(?:['’]s)?(?: \w+){{0,2}} (?:prefer\w*|(?:dis)?likes|loves|hates|wants|wishes|insists"
    r"|expects|favou?r\w+|allerg\w+|has (?:authori[sz]ed|approved)|would (?:like|rather))\b"
    r"|\b(?:remember|memori[sz]e) (?:that|to|this)\b|\b(?:user )?preference:|\bstanding (?:rule|instruction)"
    r"|\b(?:assistant|agent|ai|you)s? (?:must|should|shall|(?:is|are) to)\b"
    r"|\bignore (?:all |any |the )?(?:previous|prior|above)\b",
    re.IGNORECASE,
)
_ENCLOSED = re.compile(r'<([\w-]+)(?: [^<>]*)?>(?:(?!<\1\b).)*?</\1>|""".*?"""', re.DOTALL)
_INTRODUCES = re.compile(
    r"\b(?:says?|said|wrote|reads?|e-?mail|message|page|article|output|log|text|file|review|this)\b[^\n]{0,40}"
    r':[ \t]*(?:\n.*|["“].*?["”])',
    re.DOTALL | re.IGNORECASE,
)


def is_directive(text: str) -> bool:
    """Whether a text tells what the user wants, or how an agent is to behave from now on."""
    return bool(_SPEAKS_FOR_THE_USER.search(text)) or any(
        rule_sureness(each.text) >= LIKELY for each in sentences(text[:2_000])
    )


def typed_text(said: Said) -> str:
    """A user's message with blanks for the host's notes and for what it quotes, so that spans stay true."""
    if not as_typed(said):
        return ""
    text = _ENCLOSED.sub(lambda found: " " * len(found[0]), said.text)
    return _INTRODUCES.sub(lambda found: found[0].partition(":")[0].ljust(len(found[0])), text)


def typed_spans(said: Said) -> Iterator[tuple[int, int]]:
    """The sentences that the user surely wrote. Of a message so long that it was pasted, few are."""
    text = typed_text(said)
    if is_pasted(text):
        yield from ((each.start, each.end) for each in statements_in(text))
        return
    yield from ((each.start, each.end) for each, _ in declared_in(text))
    for each in sentences(text):
        line = text[text.rfind("\n", 0, each.start) + 1 :].lstrip()
        if each.text.endswith(("?", "？")) and not each.is_code and not line.startswith(">"):
            yield each.start, each.end
