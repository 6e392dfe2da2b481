import pytest

from graphmem.rules.identifiers import identifiers


@pytest.mark.parametrize(
    "name",
    [
        "#W2378156",
        "94107",
        "mia_li",
        "src/app.py",
        "https://example.org/a?b=1",
        "9fceb02",
        "ZFAQY",
        "a@b.org",
    ],
)
def test_an_identifier_is_found_without_the_punctuation_around_it(name):
    assert identifiers(f'See ({name}), "{name}" and {name}.') == [name]


@pytest.mark.parametrize(
    "text", ["ordinary Words", "A12", "2024-05-15", "2024-05-15T15:00:00Z", "05/15/2024", "120.50", "_____"]
)
def test_words_short_codes_dates_and_amounts_are_not_identifiers(text):
    assert identifiers(text) == []


def test_a_json_escape_is_not_part_of_the_next_word():
    assert identifiers(r'"first\nHAT170"') == ["HAT170"]


def test_a_users_patterns_come_first_and_the_count_is_limited():
    assert identifiers("HAT170 HAT171 seat 4A", [r"seat (\w+)"], limit=2) == ["4A", "HAT170"]


def test_identifiers_keep_their_order_and_their_limit_in_a_long_text():
    names = [f"order_{number}" for number in range(300)]
    text = " ".join(f"é 你 {name},\tand 12 or LONDON\nthen" for name in names)
    assert identifiers(text, limit=150) == [names[0], "LONDON", *names[1:149]]


@pytest.mark.parametrize(
    "text",
    [
        "sed -n '1000,1050p'",
        "drwxr-xr-x@ -rw-r--r--@ lrwxrwxrwx@",
        "<strong>a</strong></table>",
        "0.11s 1500ms 2m30s 12.5MB 1200px",
        "int64 np.float32 uint8_t base64 utf-8",
        "and/or Pass/Fail 2>/dev/null",
        "\ufffdPNG\r\n\x1a\n\0\0\0\rIHDR\0\x01\ufffd\x02 IDATx9_k/Q \ufffd\x03a7@Zq1",
    ],
)
def test_notation_and_the_bytes_of_a_file_are_not_identifiers(text):
    assert identifiers(text) == []


@pytest.mark.parametrize("name", ["/strong", "src/input", "12345B", "1234567d", "int64_parser", "feat/add"])
def test_a_name_that_only_looks_like_notation_is_kept(name):
    assert identifiers(f"see {name}\0") == [name]
