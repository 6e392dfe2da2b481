"""Secrets that are known by their place in a command, where no name says what they are."""

from graphmem.rules.secret_values import ANY, QUOTE, TYPED, Span, compiled, secret_at

_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,240}?"
# Words are parted by a space, or are the strings of a list.
_TO = r"""(?:[ =]|["'], ?(?=["']))"""
_FLAG = rf"{_ARGUMENTS}(?<= )(?:{QUOTE})?-"
_USER = r"[\w.@\\-]{1,80}"
# What lies between the cue and the secret.
_LEADS = {
    **dict.fromkeys(("mysql", "mariadb", "7z ", "rar "), rf"{_FLAG}p(?=\S)"),
    "sshpass": rf"{_TO}(?:-\w )?(?:{QUOTE})?-p{_TO}?",
    **dict.fromkeys((" login ", "mongo"), rf"{_FLAG}p{_TO}"),
    **dict.fromkeys(("redis-cli", "valkey-cli"), rf"{_FLAG}a{_TO}|{_ARGUMENTS} AUTH "),
    **dict.fromkeys(("sqlcmd", "bcp ", "ipmitool", "zip ", "mosquitto_"), rf"{_FLAG}P{_TO}?"),
    **dict.fromkeys(("ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"), rf"{_FLAG}w{_TO}"),
    "htpasswd": r" -\w{0,4}b\w{0,4} \S{1,200} \S{1,80} ",
    "ssh-keygen": rf"{_FLAG}N{_TO}",
    "openssl": rf"{_FLAG}k{_TO}",
    "smbclient": rf"{_ARGUMENTS} -U ?{_USER}%",
    ":5432:": r"[\w*.-]{1,64}:[\w*.@-]{1,64}:",  # A line of a .pgpass file.
    "vault login": r" (?=[^\s=-]{12})",
    "securestring": rf" (?:-String )?(?={QUOTE})",
    "identified ": rf"(?i:(?:with \w{{1,40}} )?by )(?={QUOTE})",
}
_USER_FLAGS = (" -u", " --user", " --proxy-user", " --auth")
_NO_FLAG = ("redis-cli", "valkey-cli", "identified ", "vault login", "securestring", "chpasswd", ":5432:")
_PIPED = ("-stdin", "--with-token", "chpasswd")
CUES = (*_LEADS, *_USER_FLAGS, *_PIPED)
FLAGGED = {*CUES} - {*_NO_FLAG}
"""The cues that lead to a secret only in a text that has a flag."""


def command_secret(text: str, cue_at: int, cue: str) -> Span | None:
    at = cue_at + len(cue)
    if cue in _PIPED:
        return _piped(text, cue_at, cue)
    if cue in _USER_FLAGS:
        lead = compiled(rf"[ =]?(?:{QUOTE})?{_USER}:(?!\d{{1,10}}(?![^\s\"'])|//)").match(text, at)
        return lead and secret_at(text, lead.end(), TYPED, TYPED)
    if (
        cue[0].isalpha()
        and text[cue_at - 1 : cue_at].isalpha()
        and text[cue_at - 2 : cue_at] not in ("\\n", "un")
    ):
        return None
    lead = compiled(_LEADS[cue]).match(text, at)
    # To `docker run`, the same flag gives ports.
    if not lead or compiled(r"[\d.:]{1,22}:\d+\b|\d{1,5}(?!\S)").match(text, lead.end()):
        return None
    # `mysql -p` with nothing after it asks for the password, also as a string of a list.
    is_asked = compiled(r"""(?<=["']-p)["'](?:[,\]]|$)""").match(text, lead.end())
    return None if is_asked else secret_at(text, lead.end(), ANY, ANY)


def _piped(text: str, cue_at: int, cue: str) -> Span | None:
    """What `echo` hands to a command that reads a secret from its input."""
    start = max(cue_at - 300, 0)
    if cue == "-stdin" and not text.endswith(("password", "token"), 0, cue_at):
        return None
    at = max(text.rfind(word, start, cue_at) for word in ("echo ", "printf "))
    lead = at >= 0 and compiled(r"""\w+ (?:-n |["']?%s["']? )?(?=[^\n]{1,200}\|)""").match(text, at, cue_at)
    return secret_at(text, lead.end(), ANY, ANY) if lead else None
