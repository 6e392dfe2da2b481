"""The rules of the first release. They are frozen, and protect nothing any more.

Stores hold keys and hashes of text as these rules left it, so they are needed to know such an event again.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

Span = tuple[int, int]

_PREFIXED = {
    "sk-": r"sk-(?=[\w-]{0,200}\d)(?:(?=[\w-]{0,200}[A-Z])[\w-]{20,}|(?:[a-z]+\d*-){0,2}[a-z0-9]{24,})",
    **dict.fromkeys(("sk_", "rk_"), r"[sr]k_(?:live|test)_\w{16,}"),
    "whsec_": r"whsec_[\w+/=]{24,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh._\w{30,}"),
    "github_pat_": r"github_pat_\w{30,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "xox": r"xox[a-z]-\d[\w-]{15,}",
    **dict.fromkeys(("akia", "asia"), r"A[KS]IA[A-Z0-9]{16}\b"),
    "aiza": r"AIza[\w-]{35}",
    "ya29.": r"ya29\.[\w.-]{30,}",
    **dict.fromkeys(("hf_", "npm_", "gsk_", "xai-"), r"[a-z]+[_-][A-Za-z0-9]{30,}"),
    "pypi-ag": r"pypi-Ag[\w-]{50,}",
    "eyj": r"eyJ[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*",
}
# Logs hold escaped text, where a word may begin just after `\n`.
_WORD_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_GAP = r"(?:(?!-----)[\s\S])"
_IS = r"""\\{0,3}["']?\]?[ \t]{0,32}(?:=>|:=|[:=])[ \t]{0,32}"""
_QUOTE = r"""\\{0,3}["'`]"""
_NO_STAND_IN = r"(?![$<{%*\[(]|\.\.\.|(?i:your|xxx|none\b|null\b|true\b|false\b))"
_NO_CODE = r"(?![A-Za-z_][\w.]{0,80}[(\[]|[a-z_]{1,30}(?:\.[A-Za-z_]\w{0,30}){1,8}(?![\w.+/=-]))"
_BARE = r"""[^\s"'`\\,;&<>()\[\]{}]"""
_RANDOM = (
    rf"{_NO_STAND_IN}{_NO_CODE}(?=[\w.~+/=-]{{0,80}}\d)(?!\d{{1,20}}\b(?!-)|/|\./|~/)([\w.~+/=-]{{12,}})"
)
_TYPED = rf"{_NO_STAND_IN}{_NO_CODE}(?={_BARE}{{0,80}}[\d!@#])({_BARE}{{6,}})"
_PASSWORD = "(?i:password|passwd|passphrase)"
_KEY_OF = ("api", "access", "secret", "private", "account", "auth", "encryption", "signing", "master")
_KEY = "(?i:" + "|".join(f"(?<={each})|(?<={each}[ _-])" for each in _KEY_OF) + ")(?i:key)"
_NO_CURSOR = (
    "(?i:" + "".join(f"(?<!{each})(?<!{each}[_-])" for each in ("page", "next", "continuation")) + ")"
)
_VARIABLE = rf"""(?:{_QUOTE})?{_NO_STAND_IN}{_NO_CODE}([^\s"'`\\]{{3,}})"""
_PASSWORD_RULE = (
    rf"""{_PASSWORD}{_IS}{_QUOTE}{_NO_STAND_IN}([^\s"'`\\,)+][^\n"'`\\]{{2,200}}(?<![: ])){_QUOTE}"""
    rf"|(?:PASSWORD|PASSWD|PASSPHRASE)={_VARIABLE}"
    rf"|{_PASSWORD}(?:{_IS}|(?<=--password) | is:? )(?:{_QUOTE})?{_TYPED}"
)

_RULES = {
    **{cue: rf"{_WORD_START}({pattern})" for cue, pattern in _PREFIXED.items()},
    "-----begin ": (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----"
        rf"((?:{_GAP}{{0,120}}?[A-Za-z0-9+/=]{{40,}}+)++(?:{_GAP}{{0,120}}+(?=-----END))?)"
    ),
    "hooks.slack.com/": r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})",
    "://": rf"""://[^\s:/"'\\]{{0,200}}+:{_NO_STAND_IN}([^\s/?"'\\]{{1,400}})@[\w\[]""",
    " -u ": rf""" -u ["']?[\w.@-]{{1,80}}:(?!\d{{1,10}}\b){_TYPED}""",
    "bearer ": rf"(?i:bearer) {_RANDOM}",
    "authorization": (
        rf"(?i:authorization){_IS}(?:{_QUOTE})?(?:(?i:basic|token) ([A-Za-z0-9+/=_-]{{12,}})|{_RANDOM})"
    ),
    **dict.fromkeys(("passw", "passphrase"), _PASSWORD_RULE),
    "_pass=": rf"_PASS={_VARIABLE}",
    "secret": rf"(?i:secret){_IS}(?:{_QUOTE})?{_RANDOM}",
    "token": rf"{_NO_CURSOR}(?i:token)(?:{_IS}|(?<=--token) )(?:{_QUOTE})?{_RANDOM}",
    "key": rf"{_KEY}(?:{_IS}|(?<=--api-key) | is:? )(?:{_QUOTE})?{_RANDOM}",
}
# Some writers of JSON escape every slash, which would hide a cue.
_SLASH = "\\/"
CUES = (*_RULES, _SLASH)


def cues_in(text: str, among: Sequence[str] = CUES) -> list[str]:
    """The cues to look for in the text, and in any string that it holds as JSON."""
    found = [*filter(text.lower().__contains__, among)]
    return [*CUES] if _SLASH in found else found


def find_secrets(text: str, cues: Sequence[str] = CUES) -> Iterator[Span]:
    # Unlike `str.lower` alone, this keeps every character in its place.
    folded = text.encode("ascii", "replace").lower().decode()
    for cue in filter(_RULES.__contains__, cues):
        at = 0
        while (at := folded.find(cue, at)) >= 0:
            if match := _compiled(_RULES[cue]).match(text, at):
                yield match.span(match.lastindex or 0)
            at = match.end() if match else at + 1


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
