import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_up_secrets import SYNTAXES, cases, has_leaked
from benchmarks.other_syntaxes import OTHER_SYNTAXES
from graphmem import InputError
from graphmem.log.view import redactor_of
from graphmem.model.settings import Settings
from graphmem.rules.redaction import MARK
from tests.support.secrets import KEY, OWN, OWN_PATTERN, PASSWORD, leaks

RANDOM = "a1B2c3D4e5F6g7H8i9J0"
PEM = "PRIVATE KEY-----"
LINE = "MIIEvQ" * 10


def redactor(*patterns):
    return redactor_of(Settings(redact=True, secret_patterns=patterns))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("use §.", KEY),
        ("a\\n§", "sk-" + "ant-api03-" + RANDOM),
        ("(§)", "sk-" + "0f" * 16),
        ("§", "sk_" + "live_" + RANDOM),
        ("https://§@github.com", "ghp_" + RANDOM * 2),
        ("§", "github_pat_" + RANDOM * 2),
        ("§", "glpat-" + RANDOM),
        ("§", "xoxb-" + "123-" + RANDOM),
        ("id=§,", "AKIA" + "Q7" * 8),
        ("?key=§&q=1", "AIza" + RANDOM + RANDOM[:15]),
        ("§", "hf_" + RANDOM * 2),
        ("Cookie: a=§; b", "eyJ" + RANDOM + ".eyJ" + RANDOM + "." + RANDOM),
        ("aws_secret_access_key = §", "wJalr/K7MD+" + RANDOM),
        (f"-----BEGIN RSA {PEM}§-----END RSA {PEM}", f"\n{LINE}\n{LINE}\nAb==\n"),
        (f"1→-----BEGIN {PEM}§\n(cut short)", f"\n     2→{LINE}\n     3→{LINE}"),
        ("postgres://app:§@db:5432/x", "p@ss"),
        ("redis://:§@db", "pw"),
        ("curl -u me:§ x", PASSWORD),
        ("-H 'Authorization: Bearer §'", RANDOM),
        ("Authorization: Basic §", "dXNlcjpwYXNzd29yZA=="),
        ("export DB_PASSWORD=§\nls", "correct&horse"),
        ("SMTP_PASS=§", "letmein"),
        ("connect(password='§')", "correct horse"),
        ("  password: §\n", PASSWORD),
        ("mysql --password § db", PASSWORD),
        ("İ my password is §", PASSWORD),
        ('log: {\\"apiKey\\": \\"§\\"}', RANDOM),
        ('os.environ["MY_TOKEN"] = "§"', RANDOM),
        ('{"client_secret":"§", "n":1.50}', RANDOM),
        ('{"headers": {"Authorization": "Basic §"}}', "dXNlcjpwYXNzd29yZA=="),
        ('{"url": "mysql://u:§@db"}', "pw"),
        ("SECRET_KEY = '§'", "django-insecure-x(@b!u=+4k^2#9z$q"),
        ("db:\n  password: §\n", "P@ss(w0rd); and more"),
        ('echo "DB_PASSWORD=§" >> .env', "a&b;c'd9"),
        ("ALTER ROLE me PASSWORD '§';", "it''s, mine"),
        ("\x1b[32m§\x1b[0m", "ghp_" + RANDOM * 2),
        ("token:\n  §\n", RANDOM),
        ('token = SecretStr("§")', RANDOM),
        ('["redis-cli", "-a", "§"]', PASSWORD),
        ('{"password": {"value": "§"}, "n": {"value": "1"}}', "tulip"),
        pytest.param('{"private_key": "§"}', RANDOM * 300, id="long"),
        ('run(["mysql", "-p§", "db"])', PASSWORD),
        ('[["X-Api-Key", "§"]]', RANDOM),
    ],
)
def test_a_secret_gives_way_to_a_mark_however_it_is_held(around, secret):
    text, expected = around.replace("§", secret), around.replace("§", MARK)
    assert redactor().text(text) == redactor().text(expected) == expected
    assert redactor().payload(b"\xff " + text.encode()) == b"\xff " + expected.encode()
    assert redactor().text(json.dumps([text])) == json.dumps([expected])


@pytest.mark.parametrize(
    "text",
    [
        "task-a1B2c3D4e5F6g7H8i9J0a1 and sk-learn-compatible-estimators-2",
        "def login(password: str, token=None): connect(password=password, api_key=settings.api_key_2)",
        "password = os.environ['X1']; secret = hashlib.sha256(x); token = self.token_v2_value",
        'PASSWORD=${DB_PASSWORD} password: "<yours>" API_KEY=your-key-goes-here-123 password=********',
        'input("Password: ").strip("x")',
        "let token: Base64UrlToken",
        "ALL_TESTS_PASS=yes",
        '{"index_key": "3f786850e387550fdab836ed7e6dc881"}',
        '["mysql", "-p", "shop"]',
        '"confirmPassword": "Confirm password"',
        '{"confirmPassword": "Confirm password", "password": "must be at least 8 characters"}',
        "auth := &transporthttp.BasicAuth{Username: user, Password: e.Token}",
        "password: string;\npassword: z.string().min(8),\n--- PASS: TestLogin2 (0.01s)",
        "PWD=/tmp/tmp8f3kz9q1 SSH_KEY=~/.ssh/id_ed25519 api_key: ${{ secrets.API_KEY }}",
        "mysql -u root -p db; docker run --name mysql -p 3306:3306 mysql; git push -u origin a:main",
        '{"@octokit/auth-token": "^4.0.0-beta.12", "eos_token": "<|endoftext|>"}',
        "the `Username:`/`Password:` prompt, and `reject`. Weekly pass: £20.50",
        '{"max_tokens": 128000, "next_page_token": "a1B2c3D4e5F6g7H8", "password": {"type": "string"}}',
        '{"password": "", "token": null, "key": "a1B2c3D4e5F6g7H8"}',
        "http://localhost:8080/a@b git@github.com:a/b.git docker run -u 1000:1000000",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, the password is incorrect",
        f'line.startswith("-----BEGIN {PEM}") or line.startswith("-----END {PEM}")',
    ],
)
def test_what_only_looks_like_a_secret_is_kept(text):
    assert redactor().text(text) == text


@pytest.mark.parametrize("syntaxes", [SYNTAXES, OTHER_SYNTAXES])
def test_made_up_secrets_go_whole_in_every_syntax_and_a_second_pass_changes_nothing(syntaxes):
    rules, leaked, made = redactor(), Counter(), [*cases(syntaxes, 22)]
    for syntax, _, secret in made:
        once = rules.text(syntax.replace("§", secret))
        leaked[syntax] += has_leaked(syntax, once)
        assert rules.text(once) == once
    assert leaked.total() < len(made) / 100
    assert max(leaked.values()) <= 2


@pytest.mark.parametrize("left", ["a=xy9;", f"a=x{MARK};", f"a={MARK}9;", f"a={MARK}y{MARK};"])
def test_one_character_that_is_left_counts_as_a_leak(left):
    assert has_leaked("a=§;", left)
    assert not has_leaked("a=§;", f"a={MARK};")


@pytest.mark.parametrize("syntax", SYNTAXES["shell"] + SYNTAXES["url"] + SYNTAXES["token"])
def test_a_command_in_a_calls_arguments_loses_its_secret(syntax):
    arguments = json.dumps({"command": syntax.replace("§", "Zq7" + "x9Kp2Lm4Vw8Rt")})
    assert json.loads(redactor().text(arguments)) == {"command": syntax.replace("§", MARK)}


def test_an_escaped_slash_hides_nothing():
    assert redactor().text(r'["mysql:\/\/u:pw@db"]') == f'["mysql://u:{MARK}@db"]'


def test_a_users_pattern_takes_its_first_group_or_else_its_match():
    own = redactor(OWN_PATTERN, r"pin (\d+)", r'"card": "(\d+)"', "x*")
    assert own.text(f"é\ud83d {OWN} 🙂 pin 1234") == f"é\ud83d {MARK} 🙂 pin {MARK}"
    assert own.text('{"card": 4111, "n": 4111}') == f'{{"card": "{MARK}", "n": 4111}}'


def test_no_pattern_breaks_json_or_a_records_ids():
    assert json.loads(redactor('[a",:]+').text('{"k": ["a\\"", 1]}')) == {"k": [MARK, 1]}
    record = redactor(r"\d+").record('{"call_id": "c1", "text": "c1"}')
    assert json.loads(record) == {"call_id": "c1", "text": f"c{MARK}"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"secret_patterns": ["a"]}, "Settings: secret_patterns do nothing"),
        ({"redact": True, "secret_patterns": ["(?<=a)b"]}, "RE2"),
        ({"redact": True, "secret_patterns": ["[[:alpha:]]"]}, "hooks"),
    ],
)
def test_a_pattern_that_would_not_be_applied_everywhere_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**settings)


WORDS = [f" {KEY} ", f" password={PASSWORD} ", OWN, MARK, "token", "password", "://u:", "@h", RANDOM]
TEXT = st.lists(st.sampled_from([*WORDS, *"\"'\\\n:= é\ud83d{[]}"])).map("".join)


@given(
    st.recursive(
        TEXT | st.integers(), lambda each: st.lists(each) | st.dictionaries(TEXT, each), max_leaves=6
    )
)
def test_redacted_json_is_json_without_secrets_and_a_second_pass_changes_nothing(data):
    own = redactor(OWN_PATTERN)
    once = own.text(json.dumps(data, ensure_ascii=False))
    assert not leaks(json.loads(once))
    assert own.text(once) == once
