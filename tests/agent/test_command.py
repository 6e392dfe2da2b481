import os
import select
import signal
import subprocess
import sys

import pytest

from graphmem import InputError, ModelError
from graphmem.agent import CommandModel


def ask(*argv, prompt="héllo; $HOME", **more):
    return CommandModel(argv, **more).respond([{"role": "user", "content": prompt}], []).text


def test_it_gets_the_prompt_on_stdin_and_its_arguments_with_no_shell():
    assert ask("sh", "-c", 'cat; printf " $0"', "$HOME") == "héllo; $HOME $HOME"


def test_the_hook_records_nothing_of_it(tmp_path):
    record = '{"hook_event_name": "SessionStart", "session_id": "s"}'
    assert ask(sys.executable, "-m", "graphmem", "--store", str(tmp_path / "m"), "hook", prompt=record) == ""
    assert not [*tmp_path.iterdir()]


def test_a_failure_names_its_cause():
    with pytest.raises(ModelError, match="exited with 3: no key"):
        ask("sh", "-c", "echo no key >&2; exit 3")
    with pytest.raises(ModelError, match="cannot run no-such-program"):
        ask("no-such-program")
    with pytest.raises(ModelError, match="no reply within"):
        ask("sleep", "60", timeout=0.1)
    with pytest.raises(InputError, match="list of its words"):
        CommandModel("claude -p")


@pytest.mark.parametrize("end", [None, signal.SIGINT, signal.SIGKILL])
def test_its_children_die_with_the_call(tmp_path, end):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = f"exec 3>{pipe}; sleep 60 & echo >&3; {'wait' if end else 'true'}"
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"from graphmem.agent import CommandModel; CommandModel(['sh', '-c', {script!r}]).respond([], [])"
    )
    with (
        subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as caller,
        pipe.open("rb", 0) as held,
    ):
        assert held.read(1) == b"\n"
        if end:
            caller.send_signal(end)
        assert select.select([held], [], [], 20)[0]
        assert held.read(1) == b""
