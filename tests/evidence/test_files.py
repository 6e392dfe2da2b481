import pytest

from graphmem.evidence.files import file_history
from graphmem.log.isolation import IsolationScope
from graphmem.model.errors import InputError, NotFoundError

PATH = "/app/src/a.py"
WRITE = "Write", {"file_path": PATH, "content": "one\ntwo\nthree\n"}, "File created successfully"


def bash(command, output=""):
    return "Bash", {"command": command}, output


def edit(old, new, **more):
    return "Edit", {"file_path": PATH, "old_string": old, "new_string": new, **more}, "Done"


def log(memory, *calls, session="work", cwd="/app", **options):
    work = memory.session(session, **options)
    return [work.tool(*call, fields={"cwd": cwd} if cwd else {}) for call in calls]


def test_a_file_is_one_however_its_path_was_spelled(memory):
    log(memory, WRITE, bash("cat ./src/a.py | wc"), bash("cd src && sed -i s/one/1/ a.py"))
    log(memory, ("Read", {"file_path": "src/a.py"}, "1\t1\n2\ttwo\n3\tthree\n4\t"), session="later", cwd=None)
    found = memory.file(PATH)
    assert [(each.session, each.action) for each in found.entries] == [
        ("work", "created"),
        ("work", "read"),
        ("work", "edited"),
        ("later", "read"),
    ]
    assert found.content == "1\ntwo\nthree\n"
    assert found == memory.file("a.py") == memory.file("./src/a.py") == memory.file("src\\a.py")
    assert memory.as_of(2).file("a.py").content == "one\ntwo\nthree\n"
    assert memory.file(PATH, limit=1).truncated


def test_windows_spellings_are_one_file(embedded):
    log(embedded, bash("cat /c/app/a.py"), ("Edit", {"file_path": "c:\\app\\a.py"}, "Done"), cwd="C:\\app")
    assert [each.action for each in embedded.file("C:\\app\\a.py").entries] == ["read", "edited"]


def test_a_timeline_is_the_same_by_a_relative_path(memory):
    memory.session("work").message("user", "Mend src/a.py")
    log(memory, WRITE, edit("one", "1"), bash("cd src && sed -i s/two/2/ a.py"))
    found = memory.timeline("src/a.py")
    assert found == memory.timeline(PATH)
    assert [each.relation for each in found] == ["said", "changed", "changed", "changed"]


def test_an_ambiguous_path_names_the_candidates(embedded):
    log(embedded, bash("cat src/a.py lib/a.py"))
    with pytest.raises(InputError, match=r"'/app/lib/a\.py' or '/app/src/a\.py'"):
        embedded.file("a.py")
    with pytest.raises(NotFoundError, match="no call read or changed"):
        embedded.file("rc/a.py")
    with pytest.raises(InputError, match="give a file's path"):
        embedded.file(" ")


def test_an_isolated_session_has_its_own_files(memory):
    log(memory, WRITE, session="shared")
    log(memory, bash("cat src/a.py", "mine\n"), bash("cat b.py", "b\n"), session="alone", isolated=True)
    assert memory.file("a.py").content == "one\ntwo\nthree\n"
    assert memory.file("a.py", session="alone").content == "mine\n"
    assert memory.file("b.py").content == "b\n"
    own = IsolationScope.of(memory._view, "alone", isolated=True).view
    assert file_history(own, PATH).content == "mine\n"
    with pytest.raises(NotFoundError):
        file_history(own, PATH, session="shared")


@pytest.mark.parametrize(
    ("call", "content"),
    [
        (edit("two", "2\n2"), "one\n2\n2\nthree\n"),
        (edit("o", "0", replace_all=True), "0ne\ntw0\nthree\n"),
        (
            (
                "MultiEdit",
                {"file_path": PATH, "edits": [edit("one", "1")[1], edit("1\ntwo", "2")[1]]},
                "Done",
            ),
            "2\nthree\n",
        ),
        (
            (
                "apply_patch",
                "*** Begin Patch\n*** Update File: src/a.py\n@@ one\n-two\n+2\n*** End Patch",
                "",
            ),
            "one\n2\nthree\n",
        ),
        (
            ("str_replace_editor", {"command": "insert", "path": PATH, "insert_line": 1, "new_str": "x"}, ""),
            "one\nx\ntwo\nthree\n",
        ),
        (bash("cat >> src/a.py <<'EOF'\n$four\nEOF"), "one\ntwo\nthree\n$four\n"),
        (bash("cd src\ncat <<EOF > a.py\nnew\nEOF\npython a.py", "Exit code 1"), "new\n"),
        (bash("cat src/a.py", "<returncode>0</returncode>\n<output>\nnew\n</output>"), "new\n"),
        (bash("cat src/a.py", "Command: cat\nChunk ID: 1\nWall time: 0 seconds\nOutput:\nnew\n"), "new\n"),
        ((*edit("one", "1")[:2], "Error: read it first"), "one\ntwo\nthree\n"),
        (bash("sed -i s/a/b/ lib/a.py; git checkout -b new; pytest"), "one\ntwo\nthree\n"),
    ],
)
def test_content_is_replayed(embedded, call, content):
    log(embedded, WRITE, call)
    assert embedded.file(PATH).content == content


@pytest.mark.parametrize(
    "call",
    [
        bash("sed -i s/a/b/ src/a.py"),
        bash("sed -i s/a/b/ src/*.py"),
        bash("for each in src/*; do sed -i s/a/b/ $each; done"),
        bash("cat > src/a.py <<EOF\n$HOME\nEOF"),
        bash("test -f src/a.py || cat > src/a.py <<EOF\nnew\nEOF"),
        bash("git stash"),
        bash("git checkout main"),
        bash("ruff format"),
        bash("python - <<EOF\np = 'src/a.py'\nopen(p, 'w').write('')\nEOF"),
        bash("patch src/a.py < x.diff", "Exit code 1\nHunk #2 FAILED at 3."),
        edit("four", "4"),
        ("Agent", {"prompt": "Tidy up src/a.py"}, "Done"),
    ],
)
def test_an_opaque_change_makes_content_unknown(embedded, call):
    _, opaque = log(embedded, WRITE, call)
    found = embedded.file(PATH)
    assert (found.content, found.unknown_since) == (None, opaque.id)
    assert [part.text for part in found.parts] == [None]


def test_a_forgotten_edit_makes_content_unknown(embedded):
    _, forgotten = log(embedded, WRITE, edit("one", "secret"))
    embedded.forget(forgotten.call)
    assert embedded.file(PATH).content is None


def test_partial_reads_say_which_lines_are_unknown(embedded):
    read = "Read", {"file_path": PATH, "offset": 3, "limit": 2}, "     3→three\n     4→four"
    log(embedded, read, bash("sed -n 7,8p src/a.py", "seven\neight\n"), edit("four", "4\n4"))
    assert [(part.start, part.end, part.text) for part in embedded.file(PATH).parts] == [
        (1, 2, None),
        (3, 5, "three\n4\n4\n"),
        (6, 7, None),
        (8, 9, "seven\neight\n"),
        (10, None, None),
    ]


def test_a_read_that_contradicts_the_content_replaces_it(embedded):
    log(embedded, WRITE, bash("head -1 src/a.py", "other\n"))
    assert [part.text for part in embedded.file(PATH).parts] == ["other\n", None]


def test_output_that_was_cut_is_not_content(embedded):
    log(embedded, bash("cat src/a.py", "one\n... [90 lines truncated] ...\nlast\n"))
    assert embedded.file(PATH).known_at is None


@pytest.mark.parametrize("command", ["rm src/a.py", "rm -r src", "mv src/a.py b.py"])
def test_a_file_that_is_gone_has_no_content(embedded, command):
    log(embedded, WRITE, bash(command))
    found = embedded.file(PATH)
    assert (found.deleted, found.content, found.parts) == (True, None, ())
