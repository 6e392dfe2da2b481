import pytest

from graphmem.rendering.budget import TokenBudget
from graphmem.summary.steps import read_work
from graphmem.summary.writing import notes_on, summary_of


def edit(old="one = 1", new="two = 2", path="/app/src/a.py"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, "Done"


def bash(command, output=""):
    return "bash", {"command": command}, output


@pytest.fixture
def summary(embedded):
    def of(*calls):
        session = embedded.session("work")
        for call in calls:
            session.tool(*call, fields={"cwd": "/app"})
        work = read_work(embedded._view, embedded.events())
        return summary_of(notes_on(work), work.order, TokenBudget(4_000))

    return of


def statuses(summary):
    files = (line for line in summary.changes if line.status not in ("folder", "changed"))
    return {line.subject.removeprefix("/app/"): line.status for line in files}


def test_files_are_created_edited_deleted_and_moved(summary):
    found = summary(
        ("Write", {"file_path": "src/new.py", "content": "x = 1\n"}, "File created successfully"),
        edit(),
        bash("cd src && rm old.py && git mv b.py c.py"),
    )
    assert statuses(found) == {
        "src/new.py": "created",
        "src/a.py": "edited",
        "src/old.py": "deleted",
        "src/c.py": "moved",
    }
    assert "src/a.py edited: + two = 2" in found.text
    assert "src/c.py moved from src/b.py" in found.text


def test_the_working_folder_is_named_once(summary):
    found = summary(edit(), edit(path="/app/lib/b.py"))
    assert found.text.count("/app") == 1


@pytest.mark.parametrize(
    "call",
    [
        bash("patch a.py < fix.diff", "<returncode>2</returncode>\n<output>\npatching file a.py\n</output>"),
        bash("patch -p1 < fix.diff | tail", "patching file a.py\npatch: **** malformed patch at line 39"),
        bash("sed -i s/a/b a.py && rm b.py; ls", "sed: -e expression #1: unterminated `s' command"),
        bash("pytest && rm a.py", "Exit code 1\n1 failed"),
        (*edit()[:2], "Error: no such text"),
        ("apply_patch", "*** Begin Patch\n*** Delete File: a.py\n", "apply_patch verification failed"),
    ],
)
def test_what_failed_changed_nothing(summary, call):
    assert statuses(summary(call)) == {}


def test_an_edit_holds_although_the_tests_after_it_failed(summary):
    assert statuses(summary(bash("sed -i s/a/b/ a.py && pytest", "Exit code 1\n1 failed"))) == {
        "a.py": "edited"
    }


@pytest.mark.parametrize(
    "undo",
    [
        edit("two = 2", "one = 1"),
        bash("git checkout -- src/a.py"),
        bash("git checkout src/a.py"),
        bash("cd src && git restore ."),
        bash("git stash"),
        bash("git reset --hard"),
        bash("cp src/a.py.bak src/a.py"),
        bash("mv src/a.py.bak src/a.py"),
    ],
)
def test_a_reverted_change_reads_as_undone(summary, undo):
    found = summary(bash("cp src/a.py src/a.py.bak"), edit(), undo)
    assert statuses(found)["src/a.py"] == "undone"
    assert "two = 2" not in found.text.partition("UNDONE")[0]


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash", "git stash pop"],
        ["git commit -am done", "git reset --hard"],
        ["git checkout -b feature"],
        ["git restore --staged src/a.py"],
        ["git checkout -- src/b.py"],
        ["cp src/a.py /tmp/a.py", "sed -i s/a/b/ src/a.py", "cp /tmp/a.py src/a.py"],
    ],
)
def test_a_change_that_is_still_there_is_not_undone(summary, commands):
    assert statuses(summary(edit(), *map(bash, commands)))["src/a.py"] == "edited"


def test_a_new_file_outlives_a_reset_but_not_its_deletion(summary):
    made = bash("echo a > src/a.py; echo b > src/b.py")
    found = summary(made, bash("git reset --hard"), bash("rm src/b*"))
    assert statuses(found) == {"src/a.py": "written", "src/b.py": "undone"}


def test_scratch_files_share_a_line_and_leave_a_check_current(summary):
    scratch = bash("cat > repro.py <<EOF\nprint(1)\nEOF\nls > /tmp/out; ls > run.log")
    found = summary(edit(), bash("pytest", "3 passed"), scratch)
    assert statuses(found) == {"src/a.py": "edited", "scratch files": "scratch"}
    assert [line.status for line in found.checks] == ["passed"]


@pytest.mark.parametrize(("tested_first", "status"), [(True, "passed"), (False, "stale")])
def test_a_check_is_stale_only_if_an_undo_took_away_what_it_tested(summary, tested_first, status):
    steps = [bash("pytest", "3 passed"), edit()]
    found = summary(*(steps if tested_first else steps[::-1]), bash("git checkout ."))
    assert [line.status for line in found.checks] == [status]


def test_a_booking_has_its_id_and_a_cancellation_its_outcome(summary):
    found = summary(
        ("get_booking", {"booking_id": "BK1042"}, {"status": "confirmed"}),
        ("cancel_booking", {"booking_id": "BK1042"}, {"booking_id": "BK1042", "status": "cancelled"}),
        ("book_room", {"room": 7}, "Error: it is taken"),
        ("book_room", {"room": 8}, {"booking_id": "BK2077", "room": 8}),
    )
    assert [line.text for line in found.changes] == [
        "`cancel_booking booking_id=BK1042` → status=cancelled",
        "`book_room room=8` → booking_id=BK2077",
    ]
