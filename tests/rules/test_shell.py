import random

import pytest

from graphmem.rules.shell import effects, path_in, script_of


@pytest.mark.parametrize(
    ("script", "reads", "changes"),
    [
        ("cat a b", "a b", ""),
        ("nl -ba a | sed -n '1,20p'", "a", ""),
        ("head -n 5 a; tail -c 9 b 2>&1", "a b", ""),
        ("grep -n -A 3 'x > y' a 2>/dev/null", "a", ""),
        ("wc -l < a", "a", ""),
        ("cd lib && cat ../a b", "a lib/b", ""),
        ("(cd lib; cat a); cat b", "lib/a b", ""),
        ("cd $X; cat a /r/b", "b", ""),
        ("cat *.py $F `which x` $(ls a > b)", "", ""),
        ("sed -i '' -e s/x/y/ -e s/y/z/ a", "", "a"),
        ("perl -pi -e s/x/y/ a", "", "a"),
        ("X=1 sudo sed -Ei.bak 's/x/y/' a b", "", "a b"),
        ("cat a > b", "", "b"),
        ("echo x>>a && make | tee -a b", "", "a b"),
        ("cat > a <<'EOF'\nif x > y: rm('b')\nit's\nEOF\ncat c", "c", "a"),
        ('git commit -m "$(cat <<\'E\'\nsay "a > b"\nE\n)"', "", ""),
        ("python -c 'print(1 > 2)' # > a", "", ""),
        ("echo '>' a; [[ a > b ]]; (( a > b ))", "", ""),
        ("cat a && sed -i s/x/y/ a", "", "a"),
        ("sed -i s/x/y/ a && cat a", "a", "a"),
        ("mv a b", "", "b b/a a"),
        ("git checkout main; git checkout -- a; git restore --staged b", "", "a"),
        ("git apply <<E\n--- a/a\n+++ b/a\nE", "", "a"),
        ("git apply --check <<E\n--- a/a\n+++ b/a\nE", "", ""),
        ("rm a; echo 'open > b", "", "a"),
    ],
)
def test_a_command_names_the_files_that_it_plainly_reads_and_changes(script, reads, changes):
    found = effects(script, "/r")
    assert found.reads == [f"/r/{name}" for name in reads.split()]
    assert found.changes == [f"/r/{name}" for name in changes.split()]


@pytest.mark.parametrize(
    "script",
    [
        "sleep 5",
        "git add . && git commit -m x",
        "gh pr create",
        "cat a > b",
        "npm install 2>&1 | tail -3",
        "bot report --summary 'All is well'",
    ],
)
def test_a_command_that_only_acts_or_waits_asks_nothing(script):
    assert effects(script, "/r").question is None


@pytest.mark.parametrize(
    "script",
    [
        "sleep 5; ls",
        "pytest | tee log",
        "grep create a",
        "pytest -k update",
        "git diff --summary main",
        "rg x | head",
    ],
)
def test_a_command_with_any_part_that_looks_is_a_question(script):
    assert effects(script, "/r").question == ("/r", script)


def test_a_leading_cd_is_the_folder_of_the_question():
    assert effects("cd lib && make", "/r").question == effects("make", "/r/lib/").question


def test_a_command_may_come_as_a_list():
    assert script_of(["/bin/zsh", "-lc", "cat a"]) == script_of(["cat", "a"]) == "cat a"


def test_windows_paths_have_one_spelling():
    assert path_in("C:\\r", "lib\\a.py") == path_in("D:\\other", "C:\\r\\lib\\a.py") == "C:/r/lib/a.py"


def test_any_text_is_read_without_an_error_and_gives_whole_paths():
    rng = random.Random(0)
    parts = [*"'\"`\\()<>|&;$#\n ", " a ", "cd ", "mv ", "sed -i ", "cat ", "<<E", "git "]
    for _ in range(3_000):
        found = effects("".join(rng.choices(parts, k=12)), "/r")
        assert all(path.startswith("/") for path in found.reads + found.changes)
