import pytest

from graphmem.rules import outcomes, programs

TRACEBACK = "Traceback (most recent call last):\n"
CHAINED = f"{TRACEBACK}KeyError: 'a'\n\n{TRACEBACK}ValueError: no a"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (CHAINED, "ValueError: no a"),
        ("# pkg\na.go:6:2: undefined: x\na.go:9:2: undefined: y", "a.go:6:2: undefined: x"),
        (
            "patching file a.py\npatch: **** malformed patch at line 39\n",
            "patch: **** malformed patch at line 39",
        ),
        ("lade\nDatei fehlt", "Datei fehlt"),
    ],
)
def test_the_cause_of_a_failure_is_the_line_that_says_why(output, cause):
    assert outcomes.causes(output)[0] == cause


def test_what_a_harness_wraps_around_an_output_is_taken_off():
    assert outcomes.unwrapped("<returncode>2</returncode>\n<output>\n\x1b[31mno\x1b[0m\n</output>") == (
        "no",
        2,
    )
    assert outcomes.unwrapped("Exit code 1\nno") == ("no", 1)


@pytest.mark.parametrize(
    ("script", "purpose"),
    [
        ("cd api && uv run pytest -x 2>&1 | tail -5", "check"),
        ("CI=1 npm run test:unit", "check"),
        ("git add -A && git commit -m 'make test pass'", "action"),
        ("pip install numpy", "action"),
        ("python reproduce.py", "run"),
        ("cat > test.py <<'EOF'\npytest\nEOF", "edit"),
        ("grep -rn 'go test' . | head", "look"),
        ("gh pr view 12", "look"),
    ],
)
def test_a_command_has_the_purpose_of_its_weightiest_part(script, purpose):
    assert programs.purpose_of(script) == purpose


def test_runs_of_one_check_are_the_same_however_they_are_filtered():
    assert programs.check_in("cd /a && go test ./... 2>&1 | tail -3") == programs.check_in("go test ./...")
    assert programs.check_in("python <<EOF\n1\nEOF") != programs.check_in("python <<EOF\n2\nEOF")
