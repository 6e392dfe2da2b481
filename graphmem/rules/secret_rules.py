"""The built-in rules that find secrets: by their shape here, and by a name or a command beside.

A rule is tried only where one of its cues stands, so most text costs a few substring searches and no pattern
is compiled. Each rule either reads a bounded stretch or takes all that it reads, so a scan is linear.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from graphmem.rules import secret_commands, secret_names
from graphmem.rules.secret_values import MARK, QUOTE, Span, compiled, is_random

_PREFIXED = {
    "sk-": r"sk-(?=[\w-]{0,200}\d)(?:(?=[\w-]{0,200}[A-Z])[\w-]{20,}|(?:[a-z]+\d*-){0,2}[a-z0-9]{24,})",
    **dict.fromkeys(("sk_", "rk_"), r"[sr]k_(?:live|test)_\w{16,}"),
    "whsec_": r"whsec_[\w+/=]{24,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh._\w{30,}"),
    "github_pat_": r"github_pat_\w{30,}",
    **dict.fromkeys(("glpat-", "gocspx-", "dckr_pat_", "pypi-ag"), r"[\w-]{26,}"),
    **dict.fromkeys(("xox", "xapp-"), r"x[a-z]{3}-\d[\w-]{15,}"),
    **dict.fromkeys(("akia", "asia"), r"A[KS]IA[A-Z0-9]{16}\b"),
    "aiza": r"AIza[\w-]{35}",
    "ya29.": r"ya29\.[\w.-]{30,}",
    **dict.fromkeys(("hf_", "npm_", "gsk_", "xai-", "shpat_", "pplx-"), r"[a-z]+[_-][A-Za-z0-9]{30,}"),
    "dop_v1_": r"dop_v1_[0-9a-f]{64}",
    "sg.": r"SG\.[\w-]{22}\.[\w-]{43}",
    "hvs.": r"hvs\.[\w-]{24,}",
    "age-secret-key-1": r"AGE-SECRET-KEY-1\w{58}",
    "eyj": r"eyJ[\w-]{8,4000}+\.eyJ[\w-]{4,}+\.[\w-]*",
}
# Logs hold escaped text, where a word may begin just after `\n`, `%3D` or a colour code.
_WORD_START = (
    r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][0-9A-F])"
    r"|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=;\d\d\dm)|(?<=^-))"
)
_GAP = r"(?:(?!-----)[\s\S])"
_SHAPES = {
    **{cue: rf"(?am){_WORD_START}({pattern})" for cue, pattern in _PREFIXED.items()},
    "-----begin ": (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----"
        rf"((?:{_GAP}{{0,120}}?[A-Za-z0-9+/=]{{40,}}+)++(?:{_GAP}{{0,120}}+(?=-----END))?)"
    ),
    "hooks.slack.com/": r"hooks\.slack\.com/\w{1,20}/([\w/]{20,})",
    "/api/webhooks/": r"/api/webhooks/\d{10,24}/([\w-]{30,})",
}
_URL = (
    r"""://(?:[^\s:/"'\\]{0,200}+:(?!\d{1,5}[/?#"',)\\])"""
    r"""(?P<password>[^\s/?"'\\]{1,400}|(?:(?!://)\S){1,200}?)"""
    r"""|(?P<token>[\w.~%+=-]{16,200}+))@(?=[\w\[$<{%])"""
)
_URL_STAND_IN = (
    r"""\$\{?\w+\}?|\{[\w.]*\}|<[\w -]+>|%s|\*+|x+|\.\.\.|["'] ?\+.*"""
    r"|(?i:pass(?:word)?|pwd|token|secret|redacted)"
)
_BEARER = r"(?i:bearer) +([\w.~+/=|:-]{12,})"
_COOKIES = rf"(?i:cookie)(?:{QUOTE})?(?:: ?| )(?:{QUOTE})?((?:[\w.-]{{1,80}}=[^\s;\"'\\]*+(?:; ?)?)++)"
_COLOUR = r"((?:\x1b|\\{1,8}+(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,40}[mK])"
# Some writers of JSON escape every slash, which would hide a cue.
_SLASH = "\\/"
CUES = (*_SHAPES, "://", "bearer ", "cookie", *secret_names.CUES, *secret_commands.CUES, _SLASH)
# A search for one character is many times faster, and rules out a whole group of cues.
_SIGNS: dict[str, tuple[str, ...]] = {
    cue: (next(filter(cue.__contains__, "\\_=/-.zxqj"), ""),) for cue in CUES
}
_SIGNS |= dict.fromkeys(secret_commands.FLAGGED, (" -", '"-', "'-"))
_GROUPS = [(signs, [cue for cue in CUES if _SIGNS[cue] == signs]) for signs in dict.fromkeys(_SIGNS.values())]


def cues_in(text: str, among: Sequence[str] = CUES) -> list[str]:
    """The cues to look for in the text, and in any string that it holds as JSON."""
    has = (folded := text.lower()).__contains__
    if among is CUES:
        among = [cue for signs, cues in _GROUPS if any(map(has, signs)) for cue in cues]
    found = [*filter(has, among)]
    if "pass" in found and not compiled("pass(?![aeiou])").search(folded):
        found.remove("pass")
    return [*CUES] if _SLASH in found else found


def find_secrets(text: str, cues: Sequence[str] = CUES) -> Iterator[Span]:
    """Colour codes may stand anywhere, so the rules read the text as a terminal shows it."""
    may_be_coloured = any(map(text.__contains__, ("\x1b[", "1b[", "1B[", "\\033[", "\\e[")))
    if not may_be_coloured:
        yield from _find(text, cues)
        return
    yield from _find(text, [cue for cue in cues if cue in _PREFIXED])
    parts = compiled(_COLOUR).split(text)
    ends, hidden = [*accumulate(map(len, parts[::2]))], [0, *accumulate(map(len, parts[1::2]))]
    for start, end in _find("".join(parts[::2]), cues):
        yield start + hidden[bisect_right(ends, start)], end + hidden[bisect_left(ends, end)]


def _find(text: str, cues: Sequence[str]) -> Iterator[Span]:
    # Unlike `str.lower` alone, this keeps every character in its place.
    folded = text.encode("ascii", "replace").lower().decode()
    for cue in cues:
        at = 0
        while cue != _SLASH and (at := folded.find(cue, at)) >= 0:
            spans, at = _at_cue(text, at, cue)
            yield from spans


def _at_cue(text: str, at: int, cue: str) -> tuple[list[Span], int]:
    """The secrets here, and where to read on."""
    span = None
    if cue in secret_names.CUES:
        span = secret_names.named_secret(text, at)
    elif cue in _SHAPES:
        span = (match := compiled(_SHAPES[cue]).match(text, at)) and match.span(1)
    elif cue == "://":
        span = _in_url(text, at) if text.find("@", at, at + 410) >= 0 else None
    elif cue == "bearer ":
        if match := compiled(_BEARER).match(text, at):
            return [match.span(1)] * is_random(match[1]), match.start(1)
    elif cue == "cookie":
        if match := compiled(_COOKIES).match(text, at):
            values = compiled(r"=([^;]+)").finditer(text, *match.span(1))
            return [value.span(1) for value in values if is_random(value[1])], match.end()
    else:
        span = secret_commands.command_secret(text, at, cue)
    return ([span], max(span[1], at + 1)) if span else ([], at + 1)


def _in_url(text: str, at: int) -> Span | None:
    if not (match := compiled(_URL).match(text, at)):
        return None
    if match["token"]:
        return match.span("token") if is_random(match["token"]) and not text.endswith("ssh", 0, at) else None
    is_stand_in = match["password"].startswith(MARK) or compiled(_URL_STAND_IN).fullmatch(match["password"])
    return None if is_stand_in else match.span("password")
