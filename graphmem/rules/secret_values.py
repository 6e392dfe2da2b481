"""Where a value ends, and whether it is a secret or only code, a label or a stand-in."""

import re
from functools import cache

Span = tuple[int, int]

MARK = "[redacted]"

# How much a value's place says about it, from most to least.
ANY, TYPED, RANDOM, LONG = range(4)
"""Any value is a password; one with a digit or a symbol is; it must look random; it must also be long."""

QUOTE = r"""\\{0,7}["'`]"""
# A value is judged by its start, so that one which is turned down costs a bounded read.
_JUDGED_CHARS = 160
_OPENING = (
    r"""(?:[rbuRBULN@$]{1,2}(?=\\*["']))?(\\{0,7})"""
    r"""(\"{3}(?=[\s\S]{1,4000}?\"{3})|'{3}(?=[\s\S]{1,4000}?'{3})|["'`])"""
)
_OPEN_BEFORE = r"""(?:^|[\s=(\[{,:])[a-z]?(\\*["'`])(?![\s,;)\]}])"""
_STAND_IN = (
    r"\$\{[\w{ !#].*\}\S{0,3}|\$\{\{.*|\$\([a-z<]+(?:[ )].*)?|\{\{[ .].*|\{\{?[\w.]*\}?\}|#\{[\w.]+\}|%\w+%"
    r"|\$(?:env:)?(?:[A-Z_]+\d?|[a-z_]+|\d)|%(?:\(\w+\))?[sqvr](?:\W.*)?"
    r"|<[A-Za-z][A-Za-z _:()-]+\d{0,2}[a-z()_: ]*>|\[[A-Za-z _-]+\]"
    r"|[^\w]{0,5}|[*•.xX#_-]+|.{0,12}(?:\.\.\.|…|\*\*\*\*|xxxx|XXXX).*|[\d.,]{1,3}|--?[a-z][a-z-]*"
    r"|[a-z]{2,12}://.*|arn:.*|(?:~|\.\.?|/[a-z]{3,8})/[\w./-]*"
    r"|[\^~v]?\d+\.\d+\.\d+\S*|<\|.*\|>|[{\[]\\*\"\w+\\*\".*"
    r"|[£€$]\d[\d.,]*|(?:&amp;)+|\(?\[#\d.*|\\n.{0,2}"
)
_LABEL = (
    r"(?=.* )(?:(?i:.*(?:pass(?:wor|phrase| ?code)|\b(?:must|should|cannot|required|invalid)\b).*)"
    r"|[A-Z][a-z]+ [^\d@#$%]*|[ ,)+].*[ (+])"
)
_PATH = r"(?:~|\.{0,2}|\$\w+|[A-Z]:)[/\\][\w./\\ -]*"
_CALL = r"[&*!(\[\]]{0,2}([A-Za-z_$][\w$]*(?:(?:\??\.|::|->)\w+)*)!?[(\[{<]"
_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]"
_UNSPEAKABLE = (
    r"(?=q[^ul ]|j[^aeiousw ]|[^aeiounbd ]j|x[^aeiptcym ]|z[^aeiozy ]|[^aeiounrtz ]z|v[^aeiouy ]"
    r"|[^aeiounst ]x|[^aeioncs ]q|w[^aeiohnrsld ]|[bcgkmp][vwfgk]|f[vwgkhmbpcd]|[iu][yhw]|uu|ii|yy"
    r"|[hy][hkgvf]|k[bcdmp]|\d{3})|[b-df-hj-np-tv-xz]{5}|[aeiou]{3}"
)
_FILLERS = (
    "password passwort passwd pass pwd pw passphrase secret token key api auth access bearer "
    "credential credentials "
    "my the a new old test dummy fake some valid invalid wrong bad user username foo bar value here "
    "none null nil undefined true false yes no on off ok empty required optional hidden masked "
    "str string text bytes bool boolean int number any varchar prompt ask fail failed passed skip"
)
_INSTRUCTIONS = ("your", "example", "placeholder", "redacted")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since a hook seldom needs more than a few."""
    return re.compile(pattern)


def secret_at(text: str, at: int, bare: int, quoted: int, stops: str = "") -> Span | None:
    """The value that starts here, if it is a secret.

    `bare` and `quoted` say what it takes to be one. `stops` is a pattern that ends a bare value early.
    """
    around = _open_quote(text, at)
    if opening := compiled(_OPENING).match(text, at):
        if opening[0] == around:
            return None
        if opening[2] == "`":
            quoted = max(quoted, RANDOM)  # Most often it is Markdown's.
        at, need, pattern = opening.end(), quoted, _quoted(len(opening[1]), opening[2])
    else:
        is_escaped = bool(around) or text.find("\\n", max(at - 80, 0), at) >= 0
        ends = [stops, re.escape(around), r"\\+[nr]" * is_escaped]
        need, pattern = bare, rf"(?:(?!{'|'.join(filter(None, ends)) or '$'})(?:\\[\\\"]|\S))*+"
    value = _read(pattern, text, at, at + _JUDGED_CHARS)
    if not _is_secret(value, need, is_bare=not opening):
        return None
    value = _read(pattern, text, at, len(text))
    if not (opening or stops) and compiled(r"[(\[{][^)\]}\n]*\Z").search(text, max(at - 80, 0), at):
        value = value.rstrip(",;)]}") or value
    return at, at + len(value)


def is_random(value: str) -> bool:
    return _is_secret(value[:_JUDGED_CHARS], RANDOM, is_bare=False)


def _read(pattern: str, text: str, start: int, end: int) -> str:
    match = compiled(pattern).match(text, start, end)
    return match[0] if match else ""


def _quoted(backslashes: int, quote: str) -> str:
    """Up to the closing quote, past the ways of escaping one. Each level of JSON doubles the backslashes."""
    if len(quote) == 3:
        return rf"(?s:(?!{quote}).)*+"
    closing = rf"\\{{{backslashes}}}{quote}"
    escaped = rf"\\{{{2 * backslashes + 2}}}|\\{{{2 * backslashes + 1}}}{quote}(?!$)"
    in_shell = r"""'\\''|'"'"'|""" * (quote == "'")
    return rf"(?m:{in_shell}{escaped}|{closing}{closing}|(?!{closing})[^\r\n])*+"


def _open_quote(text: str, at: int) -> str:
    """The quote, with its backslashes, of a string that this place is inside."""
    line = text[max(at - 200, 0) : at].rpartition("\n")[2]
    for last in sorted(map(line.rfind, "\"'`"), reverse=True):
        if last < 0:
            break
        for match in compiled(_OPEN_BEFORE).finditer(line, max(last - 9, 0)):
            if match.end() == last + 1:
                return match[1]
    return ""


def _is_secret(value: str, need: int, *, is_bare: bool) -> bool:
    if len(value) < (2, 6, 8, 16)[need] or value.startswith(MARK):
        return False
    core = value.rstrip(",;.)]}*\"'`\\") if is_bare else value.strip()
    if compiled(_STAND_IN).fullmatch(value) or compiled(_STAND_IN).fullmatch(core):
        return False
    if is_bare and _is_call(value):
        return False
    if any(map(value.lower().__contains__, _INSTRUCTIONS)):
        return False
    if need >= RANDOM and (" " in core or (core.isdigit() and len(core) < 16)):
        return False
    if compiled(_LABEL).fullmatch(value) or (need == LONG and "," in core):
        return False
    if not _is_words(core):
        return True
    if need >= RANDOM or compiled(_PATH).fullmatch(core) or compiled(r"[A-Z]+(?:_[A-Z]+)+").fullmatch(core):
        return False
    pieces = {*map(str.lower, compiled(_PIECE).findall(core))}
    if need == ANY:
        return not pieces <= {*_FILLERS.split()} or any(map(core.__contains__, "!@#"))
    is_code = compiled(r"[&*$]?[A-Za-z]\w*(?:[._]\w+)+|\w*(?:[Pp]ass\w*\D\d|\d\d[A-Z][a-z]+)").fullmatch(core)
    return not is_code and bool(compiled(r"\d|\w[!@#$%^&*]").search(core))


def _is_call(value: str) -> bool:
    """Random text may open like a call by chance, but not with a long name, and does not go on like one."""
    if not ((call := compiled(_CALL).match(value)) and _is_words(call[1])):
        return False
    return len(call[1]) > 7 or _is_words(compiled(r"\W+").sub(" ", value))


def _is_words(value: str) -> bool:
    """Whether it reads as a name or a phrase. Random text falls into short or unspeakable pieces."""
    pieces = compiled(_PIECE).findall(value)
    oddness: float = len(compiled(_UNSPEAKABLE).findall(" ".join(pieces).lower()))
    oddness += len(compiled(r"[^\w ./:-]|[a-z][A-Z]{3}").findall(value)) / 2
    oddness += sum(len(piece) < 3 for piece in pieces) / 2 + sum(len(piece) // 14 for piece in pieces)
    oddness -= len(compiled(r"[a-z]{2}[_./ -][A-Za-z]{2}|[A-Z]{2}_[A-Z]{2}").findall(value)) / 2
    return oddness < max(1.6, len(value) / 10) and not value.isdigit()
