"""Secrets that are known by the name beside them, in whatever syntax."""

from functools import lru_cache

from graphmem.rules.secret_values import ANY, LONG, QUOTE, RANDOM, TYPED, Span, compiled, secret_at

CUES = ("pass", "pwd", "_pw", "secret", "token", "key", "auth", "credential", "sig=", "signature=")

_PASSWORDS = ("password", "passwd", "passphrase", "passcode")
_GLUED = ("requirepass", "storepass", "keypass", "rootpw", "masterauth")
_KEY_OF = "api access secret private account auth encryption signing master license app client subscription"
_SECRETS = ("secret", "token", *(f"{each}key" for each in _KEY_OF.split()))
# Whose key or token is no secret.
_PUBLIC = (
    "public pub publishable primary foreign partition sort cache idempotency object row host task job item "
    "group record dedup dedupe page next continuation cursor sync pagination cancel cancellation"
)
# A name that ends in one of these is about a secret, and does not hold it.
_ABOUT = (
    "id ids url uri file path dir name names hash type count len length env ref arn field header prefix "
    "pattern regex re format at time expiry fingerprint endpoint usage limit version stdin error label"
)
_NAME_CHARS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_IN_QUERY = ("?", "&", "&amp;")

_S = r"[ \t]{0,40}+"
_NEXT_LINE = r"(?:\r?\n|(?:\\+r)?\\+n)(?: {0,8}\d{1,6}[→\t]|[+-])?"
_TYPE = (
    r"(?:\??: ?[\w&][\w.&'|<>\[\], ?]{0,40}?"
    r"| (?:string|\w{0,3}(?i:char)2?\(\d+\))|\[\d*\]| \{[a-z; ]{4,30}\})"
)
_BETWEEN = rf"(?>[,;:]?{_S}\{{?{_S}(?:{_NEXT_LINE}{_S})?\{{?)"
_ATTRIBUTE = (
    rf"""(?i:type|description|sensitive|id|class|name(?==))"""
    rf"""{_S}[:=]{_S}(?:"[^"\n]{{0,120}}"|\w{{1,20}}+)"""
)
_LINKS = (
    rf"(?P<element>(?: [^<>\n]{{0,120}})?>\s{{0,40}}+(?:<!\[CDATA\[)?(?=[^<]{{1,2000}}+</|(?<=CDATA\[)))"
    rf"|(?P<pair>(?:{QUOTE})?{_BETWEEN}(?:{_ATTRIBUTE}{_BETWEEN}){{0,3}}(?:{QUOTE})?"
    rf"(?:Parameter)?(?i:value|default)(?:{QUOTE})?{_S}[:=]{_S}"
    rf"|(?:{QUOTE})? --(?:value|body)[ =])"
    rf"|(?P<sibling>(?:</\w{{1,20}}>\s{{0,80}}+<(?:string|value)|{QUOTE})>(?=[^<]{{1,2000}}+</))"
    rf"|(?P<block>:{_S}[|>][+-]?{_NEXT_LINE}{_S})"
    rf"|(?P<assigned>(?:{QUOTE})?(?:\]|\*\*)?(?:{_TYPE}{_S}=(?![=>])"
    rf"|{_S}(?:=>(?=[ \"'\\])|[:?]=|<-(?= )|=(?!=[= \"'])|:(?!:)))"
    rf"(?:\*\*(?= ))?{_S})"
    rf"|(?P<argument>(?:{QUOTE}\)?{_S}(?:,|or){_S}|(?:{QUOTE}[)\]])?{_S}(?:\|\||\?\?){_S}|\()"
    rf"(?={QUOTE}))"
    rf"|(?P<spaced>(?: (?:is|was|to):?| {{0,40}}\|)?[ \t]{{1,40}}+)"
)
_WRAPPER = (
    rf"(?:(?:new )?[\w.:\[\]]{{0,40}}\(|\[)\s{{0,40}}(?={QUOTE})"
    rf"|\r?\n[ \t]{{1,40}}(?:- )?(?=\S{{8,200}}(?<![:,;({{])(?:\r?\n|$))"
)
_HASH = r'"(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})"'
_USER = rf"[\w.]{{0,40}}\({QUOTE}[\w.@-]{{0,80}}{QUOTE}, ?(?={QUOTE})"
_SCHEME = rf"(?:{QUOTE})?(?i:(?:basic|bearer|token|bot|api-?key|key|negotiate|ntlm) )"


class _Name:
    """With the text that leads up to it, and what its value must be like to be a secret."""

    def __init__(self, word: str, before: str, need: int) -> None:
        self.word, self.before, self.need = word, before, need


def named_secret(text: str, cue_at: int) -> Span | None:
    """The secret that belongs to the name in which a cue stands."""
    tail = compiled(r"[\w-]{1,64}+").match(text, cue_at)
    if not (tail and (name := _name(text[max(cue_at - 64, 0) : cue_at], tail[0]))):
        return None
    if not (link := compiled(_LINKS).match(text, tail.end())):
        return None
    at, need = link.end(), name.need
    scheme = name.word.lower().endswith("authorization") and compiled(_SCHEME).match(text, at)
    if scheme:
        return secret_at(text, scheme.end(), RANDOM, RANDOM, QUOTE)
    match link.lastgroup:
        case "element" if not name.before.endswith(("<", ":")):
            return _spaced(text, link.start() + 1, " ", name) if link[0][0] == " " else None
        case "element" | "sibling":
            return secret_at(text, at, need, need, r"\]\]>" if link[0].endswith("[") else "</")
        case "pair" | "block":
            return secret_at(text, at, need, need)
        case "argument":
            is_set = name.word.rpartition(".")[2].startswith(("set", "with", "--"))
            quoted = need if is_set else max(need, TYPED if name.word.isupper() else RANDOM)
            return None if text.startswith("`", at) else secret_at(text, at, LONG, quoted)
        case "spaced":
            return _spaced(text, at, link[0], name)
    return _assigned(text, at, link[0], name)


def _name(before: str, tail: str) -> _Name | None:
    head = before[len(before.rstrip(_NAME_CHARS)) :]
    before, word = before.removesuffix(head), head + tail
    if before.endswith("\\") and word[0] in "nrt":
        before, word = before + "\n", word[1:]
    if (need := _need(word)) is not None:
        return _Name(word, before, need)
    # Alone, these words name a secret only in a URL or as a flag.
    is_parameter = before.endswith(_IN_QUERY) or word.startswith("--")
    is_weak = word.lower().endswith(("key", "sig", "signature")) and "_" not in word
    return _Name(word, before, LONG) if is_parameter and is_weak else None


def _spaced(text: str, at: int, link: str, name: _Name) -> Span | None:
    """After a flag, in SQL, in a table or in a sentence."""
    word, need = name.word, name.need
    if word.startswith("-"):
        return secret_at(text, at, need if _is_last(text, at) else max(need, TYPED), need)
    if word.lower() in ("pass", "auth") or (text.startswith("`", at) and not link.strip()):
        return None
    if need == ANY and word.lower().endswith(_PASSWORDS):
        return secret_at(text, at, TYPED if link.strip() else RANDOM, ANY if word.isupper() else TYPED)
    is_plain_word = word.isalpha() and word[1:].islower() and not link.strip()
    need = LONG if is_plain_word else max(need, RANDOM)
    return secret_at(text, at, need, need)


def _assigned(text: str, at: int, link: str, name: _Name) -> Span | None:
    word, before, need = name.word, name.before, name.need
    # A test's verdict, and a path in the output of grep.
    if (word == "PASS" and link.startswith(":")) or (link == ":" and before.endswith("/")):
        return None
    # In data, a field such as "index_key" mostly holds a hash.
    if need == LONG and word.endswith("_key") and link.startswith('"') and compiled(_HASH).match(text, at):
        return None
    if before.endswith("${"):
        return secret_at(text, at + 1, need, need, r"\}") if text.startswith("-", at) else None
    if word.lower().endswith("auth") and (user := compiled(_USER).match(text, at)):
        return secret_at(text, user.end(), LONG, TYPED)
    if wrapper := compiled(_WRAPPER).match(text, at):
        random = max(need, RANDOM)
        span = secret_at(text, wrapper.end(), random, random)
        return _whole_list(text, span) if span else secret_at(text, at, random, random)
    starts_line = not before.rpartition("\n")[2].strip(" -")
    is_setting = (word.isupper() and link.strip() == link) or word.startswith("-") or before.endswith(";")
    is_setting |= starts_line and link in ("=", ": ") and _is_last(text, at)
    if word.endswith("SECRET") and need == RANDOM:
        need = ANY
    quoted = min(need, TYPED) if word.endswith("_secret") else need
    span = secret_at(text, at, need if is_setting else max(need, TYPED), quoted, _stops(link, name))
    # In YAML and INI files a bare password may hold spaces.
    if span and span[0] == at and need == ANY and starts_line and link in (": ", " = "):
        rest = compiled(r"(?m)(?: [^\s#:=]{1,40}){1,8}(?=\r?$)").match(text, span[1])
        return (at, rest.end()) if rest else span
    return span


def _stops(link: str, name: _Name) -> str:
    """What ends a bare value in a query, a connection string or JSON."""
    if link != "=":
        return r"[,}\]]" if link.startswith(('"', "\\")) else ""
    if name.before.endswith(_IN_QUERY):
        return r"[&#\"'<>]"
    next_pair = r";[A-Z][A-Za-z ]{2,30}=|&[a-z_]{3,30}="
    if name.before.endswith((";", "; ")):
        return rf"{next_pair}|;(?!\S)"
    return "" if name.word.isupper() else next_pair


def _whole_list(text: str, first: Span) -> Span:
    rest = compiled(r"""(?:["'],\s{0,40}["'][\w+/=.-]{16,}+)*+""").match(text, first[1])
    return first[0], rest.end() if rest else first[1]


def _is_last(text: str, at: int) -> bool:
    """Whether one plain word ends the line, as in a settings file and seldom in code or prose."""
    return bool(compiled(r"(?m)[a-z]{4,40}\r?$").match(text, at))


@lru_cache(maxsize=1_024)
def _need(name: str) -> int | None:
    """None if the name is not a secret's."""
    words = "_".join(compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name)).lower()
    lead, _, last = words.rpartition("_")
    owner = lead.rpartition("_")[2]
    if last in _ABOUT.split() or (last in ("key", "token") and owner in _PUBLIC.split()):
        return None
    if last == "pass" and name.isalpha() and not name.isupper():
        return TYPED  # It is an everyday word too.
    if last in ("pass", "pwd", "pw") or last.endswith(_PASSWORDS + _GLUED) or name == "SSHPASS":
        return ANY
    joined = words.replace("_", "")
    if joined.endswith((*_SECRETS, "credential", "credentials", "authorization")) or (
        lead and last == "auth"
    ):
        return RANDOM
    if last == "auth" or (lead and last == "key"):
        return RANDOM if name.isupper() else LONG
    if any(map(lead.__contains__, _PASSWORDS)):
        return RANDOM
    is_inside = any(
        f"{word}_" in f"{words}_".replace("_key", "key").replace("keys", "key") for word in _SECRETS
    )
    return LONG if is_inside or last == "secrets" else None
