from tests.formats.histories import payloads, save


def trajectory(id, *steps, **rest):
    return {"schema_version": "ATIF-v1.6", "session_id": id, "steps": steps, **rest}


def step(ids, *results):
    calls = [{"tool_call_id": id, "function_name": "run", "arguments": {"id": id}} for id in ids]
    return {"source": "agent", "tool_calls": calls, "observation": {"results": results}}


def test_a_result_without_an_id_answers_a_call_of_its_own_step(embedded, tmp_path):
    steps = [
        step("ab", {"content": "screen"}),
        step("c", {"content": "C"}),
        step("", {"content": "Bad JSON"}),
    ]
    embedded.import_file(save(tmp_path / "f", trajectory("s", *steps)))
    assert [embedded.read(e.call) for e in embedded.events(kind="tool_result")] == [
        '{"id": "b"}',
        '{"id": "c"}',
    ]
    assert list(embedded.events())[-1].injected
    assert [session.isolated for session in embedded.sessions()] == [True]


def test_a_result_starts_the_subagent_that_it_refers_to(embedded, tmp_path):
    child = trajectory("child", {"source": "user", "message": "Look"})
    result = {"content": "Found", "subagent_trajectory_ref": [{"session_id": "child"}]}
    embedded.import_file(
        save(tmp_path / "f", trajectory("s", step("a", result), subagent_trajectories=[child]))
    )
    assert (embedded.get("e2").starts, payloads(embedded, session="child")) == ("child", ["Look"])
    assert [session.isolated for session in embedded.sessions()] == [True, True]
