"""Made-up secrets of many alphabets, and the syntaxes that hold them."""

import json
import shlex
import string
from collections.abc import Callable, Iterator
from random import Random
from urllib.parse import quote
from xml.sax.saxutils import escape

from graphmem.rules.redaction import MARK

_ALNUM = string.ascii_letters + string.digits
TOKENS = {
    "hex": "0123456789abcdef",
    "base32": string.ascii_uppercase + "234567",
    "base36": string.ascii_lowercase + string.digits,
    "base62": _ALNUM,
    "base64": _ALNUM + "+/",
    "base64url": _ALNUM + "-_",
    "letters": string.ascii_letters,
}
ALPHABETS = TOKENS | {
    "django": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
    "symbols": _ALNUM + "!@#$%^&*",
    "printable": _ALNUM + string.punctuation,
    "unicode": _ALNUM + "äöüßéñçøжщλ密码",
}

# How a syntax writes a value. One that is a `token` holds no symbols, and so takes only TOKENS.
SPELLINGS: dict[str, Callable[[str], str]] = {
    "raw": str,
    "token": str,
    "double": lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
    "twice": lambda value: json.dumps(json.dumps(value)[1:-1])[1:-1],
    "single": lambda value: value.replace("\\", "\\\\").replace("'", "\\'"),
    "doubled": lambda value: value.replace("'", "''"),
    "shell": shlex.quote,
    "url": lambda value: quote(value, safe=""),
    "xml": lambda value: escape(value, {'"': "&quot;"}),
}

Syntaxes = dict[str, tuple[str, ...]]
"""Under each spelling, texts in which § stands for the secret."""

SYNTAXES: Syntaxes = {
    "raw": (
        "DB_PASSWORD=§\nDB_PORT=5432",
        "APP_ENV=prod\r\nJWT_SECRET=§\r\n",
        "[client]\npassword = §\n",
        "spring.datasource.password=§",
        "db:\n  password: §\n  port: 1",
        "  api_token: |\n    §\n",
        "- name: DB_PASSWORD\n  value: §\n",
        "\x1b[32mAPI_TOKEN\x1b[0m=\x1b[1m§\x1b[0m",
        "machine h.example login me password §",
        "Server=h;Uid=me;Pwd=§;",
        "The admin password is §",
        "<password><![CDATA[§]]></password>",
    ),
    "token": (
        'curl -H "X-Api-Key: §" h.example',
        "Authorization: Bearer §",
        "Authorization: Basic §",
        'curl -H "Cookie: theme=dark; session=§" h.example',
        "Set-Cookie: sid=§; Path=/; HttpOnly",
        "//r.example/:_authToken=§",
        "token: \x1b[1;33m§\x1b[0m",
        "ENV API_KEY §",
        "TOKEN=${API_TOKEN:-§}",
        "AccountName=a;AccountKey=§;EndpointSuffix=h.example",
    ),
    "double": (
        'api_key: str = "§"',
        'const apiKey: string = "§";',
        'const TOKEN: &str = "§";',
        'cfg := Config{User: "me", Password: "§"}',
        '[service]\nclient_secret = "§"',
        '{"user": "me", "password": "§"}',
        '{"env": [{"name": "API_TOKEN", "value": "§"}]}',
        '{"args": ["run", "--password", "§"]}',
        'response: {"access_token":"§","expires_in":3600}',
        '- name: SECRET_KEY\n  value: "§"',
        'os.environ["STRIPE_KEY"] = "§"',
        'source.setPassword("§");',
        'key = os.getenv("API_KEY", "§")',
    ),
    "twice": (
        '{"body": "{\\"password\\": \\"§\\"}"}',
        'INFO sent "{\\"client_secret\\":\\"§\\",\\"n\\":1}"',
    ),
    "single": (
        "SECRET_KEY = '§'",
        "connect(user='me', password='§')",
        "define('DB_PASSWORD', '§');",
        "['api_key' => '§']",
    ),
    "doubled": (
        "CREATE USER me IDENTIFIED BY '§';",
        "ALTER ROLE me WITH PASSWORD '§';",
        "UPDATE users SET password = '§' WHERE id = 1;",
        "password: '§'",
    ),
    "shell": (
        "export STRIPE_KEY=§",
        "export DB_PWD=§",
        "PGPASSWORD=§ psql -h h",
        "docker run -e API_TOKEN=§ image",
        "aws configure set aws_secret_access_key §",
        "mysql -u root -p§ db",
        "sshpass -p § ssh h",
        "docker login -u me -p § reg.example",
        "redis-cli -a § ping",
        "npm config set //r.example/:_authToken §",
        "tool --api-key § --verbose",
        "tool --password=§ run",
        "curl -u me:§ h.example",
        "kubectl create secret generic s --from-literal=password=§",
    ),
    "url": (
        "postgres://app:§@db:5432/x",
        "git clone https://§@h.example/r",
        'curl "https://h.example/?key=§"',
        "GET /v1?user=me&access_token=§&page=2 HTTP/1.1",
    ),
    "xml": (
        "<server><password>§</password></server>",
        '<add key="ApiKey" value="§" />',
        '<user name="me" password="§"/>',
        "<key>ClientSecret</key>\n<string>§</string>",
    ),
}


def cases(syntaxes: Syntaxes, each: int, seed: int = 0) -> Iterator[tuple[str, str, str]]:
    """A syntax, the name of an alphabet, and a secret of 16 to 48 characters as that syntax spells it."""
    random = Random(seed)
    for spelling, texts in syntaxes.items():
        alphabets = [*(TOKENS if spelling == "token" else ALPHABETS).items()]
        for text in texts:
            for at in range(each):
                name, alphabet = alphabets[at % len(alphabets)]
                secret = "".join(random.choices(alphabet, k=random.randint(16, 48)))
                yield text, name, SPELLINGS[spelling](secret)


def has_leaked(syntax: str, redacted: str) -> bool:
    """Whether so much as one character of the secret is left, other than the quotes that a shell adds."""
    if MARK not in redacted:
        return True
    before, after = syntax.split("§")
    first, *between, last = redacted.split(MARK)
    is_around = f"{before}'".startswith(first) and (after.endswith(last) or last == f"'{after}")
    return not (is_around and all(piece in before or piece in after for piece in between))
