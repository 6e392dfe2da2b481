import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import InputError, Memory, Quote, State
from graphmem.maintenance.disk import MOST_BYTES

CONF = "HOST = 'a'\nPORT = 80\nDEBUG = True\n"


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "project").mkdir()
    (made / "conf.py").write_text(CONF)
    return made


def read(session, path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return session.tool("Read", {"file_path": str(path)}, "".join(f"{n:>6}\t{line}\n" for n, line in lines))


def hold(session, id, event, text=None, **more):
    cites = [Quote(event=event, text=text)]
    session.update(add=[State(id=id, type="knowledge", summary=id, cites=cites, **more)])


def stale(memory):
    return {state.id for state in memory.stale()}


def git(folder, *words):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True)


def test_an_edit_a_pull_and_a_switch_make_the_right_states_stale(memory, folder, tmp_path):
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    git(tmp_path, "clone", str(folder), "clone")
    conf, session = (clone := tmp_path / "clone") / "conf.py", memory.session("work")
    seen = read(session, conf).id
    hold(session, "host", seen, "HOST = 'a'")
    hold(session, "port", seen, "PORT = 80")
    hold(session, "debug", seen, "     3\tDEBUG = True")
    session.update(add=[State(id="proxy", type="judgement", summary="No proxy", derived_from=["port"])])
    before = memory.seq
    assert (memory.refresh(clone).checked, memory.seq) == (1, before)

    conf.write_text("# moved down\n" + CONF.replace("'a'", "'b'"))
    assert memory.refresh(clone).stale == ["host"]
    git(clone, "checkout", "conf.py")
    assert memory.refresh(clone).current == ["host"]

    (folder / "conf.py").write_text(CONF.replace("80", "8080"))
    git(folder, "commit", "-am", "Move")
    git(clone, "pull")
    assert memory.refresh(clone).stale == ["port", "proxy"]
    pulled = memory.seq
    assert (memory.refresh(clone).logged, memory.seq) == ({}, pulled)
    assert "PORT = 8080" in memory.file("conf.py").content

    git(clone, "switch", "-c", "bare")
    git(clone, "rm", "conf.py")
    git(clone, "commit", "-m", "Remove")
    memory.refresh(clone)
    assert stale(memory) == {"host", "port", "debug", "proxy"}
    assert memory.file("conf.py").deleted
    git(clone, "switch", "main")
    assert set(memory.refresh(clone).current) == {"host", "debug"}
    git(clone, "switch", "--detach", "HEAD~")
    memory.refresh(clone)
    assert (stale(memory), stale(memory.as_of(pulled))) == (set(), {"port", "proxy"})
    assert memory.verify().ok


def test_reads_of_the_disk_are_not_listed_as_a_session(embedded, folder):
    hold(session := embedded.session("work"), "port", read(session, folder / "conf.py").id, "PORT = 80")
    (folder / "conf.py").write_text("PORT = 90")
    embedded.refresh(folder)
    assert stale(embedded) == {"port"}
    assert [each.id for each in embedded.sessions()] == ["work"]


def test_what_was_written_searched_or_cited_whole_follows_the_disk(memory, folder):
    conf, session = folder / "conf.py", memory.session("work")
    change = {"file_path": str(conf), "old_string": "DEBUG = 0", "new_string": "DEBUG = True"}
    edit = session.tool("Edit", change, "Done")
    hold(session, "edited", edit.id)
    hold(session, "asked", edit.call, "DEBUG = True")
    hold(
        session,
        "found",
        session.tool("Bash", {"command": f"grep -n PORT {conf}"}, "2:PORT = 80").id,
        "2:PORT = 80",
    )
    hold(session, "counted", session.tool("Bash", {"command": f"wc -l {conf}"}, "3 conf.py").id, "3 conf.py")
    hold(session, "whole", read(session, conf).id)
    for text, expected in [
        (CONF, set()),
        ("\ufeff" + CONF.replace("\n", "\r\n") + "MORE = 1\r\n", {"whole", "counted"}),
        ("HOST = 'a'\n", {"edited", "asked", "found", "counted", "whole"}),
        (CONF, set()),
    ]:
        conf.write_bytes(text.encode())
        os.utime(conf, (0, 0) if not expected else None)
        memory.refresh(folder)
        assert stale(memory) == expected
    assert memory.verify().ok


def test_the_agents_own_reads_and_edits_count_beside_the_disk(embedded, folder):
    conf, session = folder / "conf.py", embedded.session("work")
    hold(session, "port", read(session, conf).id, "PORT = 80")
    conf.write_text(CONF.replace("True", "False"))
    session.tool("Edit", {"file_path": str(conf), "old_string": "True", "new_string": "False"}, "Done")
    assert embedded.refresh(folder).current == ["port"]
    conf.write_text(CONF.replace("80", "8080"))
    embedded.refresh(folder)
    read(session, conf)
    assert stale(embedded) == {"port"}
    conf.write_text(CONF)
    read(session, conf)
    assert stale(embedded) == set()


@pytest.mark.parametrize("isolated", [False, True])
def test_what_it_logs_is_redacted_and_is_no_work_of_the_agents(memory, folder, isolated):
    memory.configure(redact=True)
    conf, session = folder / "conf.py", memory.session("work", isolated=isolated)
    session.message("user", "Which port?")
    hold(session, "port", read(session, conf).id, "PORT = 80")
    before = memory.requests(), memory.summary().text, memory.summary("work").text
    conf.write_text(f"PORT = 443  # zebra\nTOKEN = 'ghp_{'a1B2' * 9}'\n")
    [logged] = memory.refresh(folder).logged
    assert stale(memory) == {"port"}
    assert "zebra" in memory.read(logged)
    assert "ghp_" not in memory.read(logged)
    assert (memory.requests(), memory.summary().text, memory.summary("work").text) == before
    assert not memory.search("zebra")
    assert not memory.refresh(folder).logged


@pytest.mark.parametrize("isolated", [False, True])
def test_forgetting_a_read_forgets_the_copies_made_for_it(memory, folder, isolated):
    conf, session = folder / "conf.py", memory.session("work", isolated=isolated)
    hold(session, "port", seen := read(session, conf).id, "PORT = 80")
    conf.write_text(CONF.replace("80", "443"))
    [logged] = memory.refresh(folder).logged
    memory.forget(seen)
    assert memory.get(logged).forgotten
    assert memory.verify().ok


def test_forgetting_a_disk_read_takes_its_verdict_back(memory, folder):
    conf, session = folder / "conf.py", memory.session("work")
    change = {"file_path": str(conf), "old_string": "1", "new_string": "PORT = 443"}
    hold(session, "port", session.tool("Edit", change, "Done").id)
    memory.forget(*memory.refresh(folder).logged)
    assert (stale(memory), memory.verify().ok) == (set(), True)
    assert memory.refresh(folder).stale == ["port"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_it_reads_only_regular_files_of_the_folder(embedded, folder, tmp_path):
    session, outside = embedded.session("work"), tmp_path / "outside"
    paths = [outside, *(folder / name for name in ("link", "pipe", "large", "binary"))]
    for path in paths:
        path.write_text("old text\n")
        hold(session, path.name, read(session, path).id, "old text")
        path.unlink()
    outside.write_text("private\n")
    (folder / "link").symlink_to(outside)
    os.mkfifo(folder / "pipe")
    (folder / "large").write_bytes(b"x" * (MOST_BYTES + 1))
    (folder / "binary").write_bytes(b"\0\1")
    assert embedded.refresh(folder, timeout=0).skipped[str(folder / "binary")] == "time ran out"
    report = embedded.refresh(folder)
    assert {path.rpartition("/")[2] for path in report.skipped} == {"link", "pipe", "large"}
    assert (report.stale, [*report.logged.values()]) == (["binary"], [str(folder / "binary")])
    with pytest.raises(InputError, match="is not a folder"):
        embedded.refresh(outside)


def test_several_clients_at_once_log_a_change_once(memory, store, namespace, folder):
    session = memory.session("work")
    hold(session, "port", read(session, folder / "conf.py").id, "PORT = 80")
    (folder / "conf.py").write_text("PORT = 443\n")
    before = memory.seq

    def refresh(_):
        with Memory.open(store, namespace=namespace) as own:
            return len(own.refresh(folder).logged)

    with ThreadPoolExecutor(3) as pool:
        assert (sum(pool.map(refresh, range(3))), memory.seq) == (1, before + 2)


def test_a_rule_made_check_rests_on_the_whole_of_the_files_that_it_followed(memory, folder):
    session, here = memory.session("work"), {"cwd": str(folder)}
    for name in ("conf.py", "other.py"):
        (folder / name).write_text(CONF)
        session.message("user", f"Fix {name}")
        session.tool("Write", {"file_path": name, "content": CONF}, "The file was updated", fields=here)
        session.tool("Bash", {"command": "pytest"}, "3 passed in 0.1s", fields=here)
        memory.reflect()
    assert not memory.refresh(folder).logged
    (folder / "conf.py").write_text(CONF + "MORE = 1\n")
    assert [memory.get(id).type for id in memory.refresh(folder).stale] == ["check"]
    (folder / "conf.py").write_text(CONF)
    memory.refresh(folder)
    assert (stale(memory), memory.verify().ok) == (set(), True)
