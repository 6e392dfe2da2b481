import json

from tests.formats.histories import payloads, save

RULE = "=" * 80
LOG = (
    f"{RULE}\nAction 0 | Level 1 | Attempt 1 | INITIAL STATE | Score: 0\n\n"
    "[INITIAL BOARD STATE]\nab\n==\n\n\n"
    f"{RULE}\nAction 1 | Level 1 | Attempt 2 | Plan Step 1/1 | Score: 3\n\n\n[PLAN]\nGo left.\n\n"
    'Tool Call: ACTION6({"x": 1})\n[POST-ACTION BOARD STATE]\n[frame 1/1]\nba\n==\n[settled]\nbb\n==\n\n'
)
PAYLOADS = ["ab\n==", "Go left.", '{"x": 1}', "[frame 1/1]\nba\n==\n[settled]\nbb\n=="]


def test_an_action_is_a_plan_a_call_and_its_boards(embedded, tmp_path):
    embedded.import_file(save(tmp_path / "f", "\ufeff" + LOG.rstrip().replace("\n", "\r\n")))
    assert payloads(embedded) == PAYLOADS
    assert embedded.get("e4").fields == {
        "action": 1,
        "level": 1,
        "attempt": 2,
        "score": 3,
        "note": "Plan Step 1/1",
    }


def test_a_log_cut_anywhere_never_logs_half_an_action(embedded, tmp_path):
    for end in range(LOG.index("[INITIAL"), len(LOG) + 1):
        embedded.import_file(save(tmp_path / "f", LOG[:end]))
    assert (payloads(embedded), len(embedded.sessions())) == (PAYLOADS, 1)


def test_real_logs_have_as_many_calls_as_their_scorecards(embedded, data):
    for game in ("ar25", "ft09", "lp85"):
        card = json.loads((data / "prolong-arc" / game / "scorecard.json").read_bytes())
        report = embedded.import_file(data / "prolong-arc" / game / "logs.txt")
        assert (report.calls, report.results) == (card["total_actions"], card["total_actions"])
        assert list(embedded.events(kind="tool_result"))[-1].fields["score"] == card["total_levels_completed"]


def test_a_last_line_of_spaces_holds_no_action_back(embedded, data, tmp_path):
    path = data / "prolong-arc/ft09/logs.txt"
    embedded.import_file(path)
    report = embedded.import_file(save(tmp_path / "f", path.read_bytes() + b"\n  \n"))
    assert (report.added, report.already_there, report.notices) == (0, embedded.seq, [])
