import json

from click.testing import CliRunner

from graphmem import Memory
from graphmem.cli.app import app


def test_summary_prints_text_or_json_and_names_an_unknown_session(tmp_path):
    with Memory.open(tmp_path) as memory:
        memory.session("s").message("user", "Mend the parser")
        memory.session("s").message("assistant", "It is mended.")

    def run(*arguments):
        return CliRunner().invoke(app, ["--store", str(tmp_path), "summary", *arguments])

    assert "- e2 It is mended." in run().stdout
    then = json.loads(run("--session", "s", "--as-of", "e1", "--json").stdout)
    assert ([line["text"] for line in then["requests"]], then["findings"]) == (["Mend the parser"], [])
    unknown = run("--session", "t")
    assert (unknown.exit_code, "no session 't'" in unknown.stderr) == (2, True)
