"""What `compact` must do for each provider, one case at a time."""

from itertools import pairwise

import pytest

from tests.providers.agents.anthropic import Claude, text, user
from tests.providers.agents.bedrock import Bedrock
from tests.providers.agents.openai import Responses
from tests.providers.loop import is_folded, run
from tests.providers.rules import anthropic, bedrock
from tests.providers.rules.common import objects_in
from tests.providers.rules.openai import check_chat

either_way = pytest.mark.parametrize("hand_back", [False, True], ids=["whole history", "handed back"])


def folded(agent, folder, steps=10, **options):
    requests = run(agent, folder, steps=steps, budgets={0: 3000}, **options)
    assert is_folded(requests[-1])
    return requests


def of_type(kind, data):
    return [each for each in objects_in(data) if each.get("type") == kind]


@either_way
@pytest.mark.parametrize("kind", [Claude, Bedrock])
def test_thinking_signed_before_a_fold_goes_and_thinking_signed_after_it_stays(kind, hand_back, tmp_path):
    agent = kind(1, moves=["call", "talk"])
    requests = folded(agent, tmp_path, steps=16, hand_back=hand_back)
    assert any(agent.thinking_in(each) for each in requests if is_folded(each))


@either_way
def test_older_models_get_the_thinking_that_opens_the_turn(hand_back, tmp_path):
    agent = Claude(1, moves=["call"], bound=False)
    requests = folded(agent, tmp_path, hand_back=hand_back, thinking="keep")
    assert agent.thinking_in(requests[-1])


def test_the_preview_of_a_fetched_page_is_a_document(tmp_path):
    agent = Claude(1, moves=["fetch"])
    pages = of_type("web_fetch_result", run(agent, tmp_path, steps=5, budgets={0: 3000}))
    assert all(page["content"]["type"] == "document" for page in pages)
    assert any("memory_disclose" in page["content"]["source"]["data"] for page in pages)


@either_way
def test_ten_encrypted_search_results_fit_and_none_is_cut(hand_back, tmp_path):
    requests = run(Claude(1, moves=["search"]), tmp_path, steps=5, budgets={0: 2500}, hand_back=hand_back)
    assert all(len(each["encrypted_content"]) == 2000 for each in of_type("web_search_result", requests))


@either_way
def test_programmatic_calls_stay_with_the_code_that_made_them(hand_back, tmp_path):
    requests = folded(Claude(1, moves=["program"]), tmp_path, steps=20, hand_back=hand_back)
    assert any(of_type("code_execution_20260120", each) for each in requests if is_folded(each))


@either_way
@pytest.mark.parametrize("move", ["approve", "program", "configure", "load_tools", "summarize"])
def test_responses_items_keep_their_partners_and_settings_stay_in_force(move, hand_back, tmp_path):
    folded(Responses(1, moves=[move, "call"]), tmp_path, hand_back=hand_back)


def test_a_servers_summary_stays_and_is_logged_once_when_its_thinking_goes(tmp_path):
    folded(Claude(2, moves=["summarize"]), tmp_path, steps=14, hand_back=True)


@either_way
def test_later_system_messages_stay_in_force_where_claude_takes_them(hand_back, tmp_path):
    agent = Claude(1, moves=["instruct", "call"])
    folded(agent, tmp_path, hand_back=hand_back)
    assert agent.in_force


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_preview_keeps_the_cache_mark_of_its_block(is_nested, embedded):
    mark = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    output = text("The bay is full.\n" * 3000)
    content = {"content": [output | mark]} if is_nested else {"content": [output], **mark}
    messages = [
        user(text("Count the crates.")),
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "stock", "input": {}}]},
        user({"type": "tool_result", "tool_use_id": "a", **content}),
    ]
    sent = embedded.session("s").compact(messages, 2000)
    anthropic.check(sent)
    assert "memory_disclose" in str(sent[-1])
    assert anthropic.marks_in(sent[-1:]) == [mark["cache_control"]]


@either_way
@pytest.mark.parametrize(("kind", "rules"), [(Claude, anthropic), (Bedrock, bedrock)])
def test_a_folded_list_is_marked_for_the_cache_unless_asked_not_to(kind, rules, hand_back, tmp_path):
    for cache_marks in (True, False):
        agent = kind(1, moves=["call"], marks=["1h"])
        sent = folded(agent, tmp_path / str(cache_marks), hand_back=hand_back, cache_marks=cache_marks)[-1]
        assert len(rules.marks_in(sent)) == 1 + cache_marks


@either_way
def test_the_callers_last_mark_stays_beside_ours(hand_back, tmp_path):
    requests = folded(Claude(1, moves=["call"], marks=["1h"] * 4), tmp_path, hand_back=hand_back)
    assert all(anthropic.marks_in(each[-1:]) for each in requests[1:])


@either_way
def test_marks_that_move_do_not_cost_thinking_or_cause_folds(hand_back, tmp_path):
    def shape(marks):
        agent = Claude(1, moves=["call"], marks=marks)
        requests = folded(agent, tmp_path / str(len(marks)), hand_back=hand_back)
        return [(len(new) > len(old), len(agent.thinking_in(new))) for old, new in pairwise(requests)]

    assert shape(["5m"]) == shape([])


def test_an_output_is_no_orphan_if_its_call_is_a_reference(embedded):
    items = [{"role": "user", "content": "Count the crates."}]
    for number in range(10):
        output = {"type": "function_call_output", "call_id": f"c{number}", "output": f"bay {number}. " * 80}
        items += [{"type": "item_reference", "id": f"fc_{number}"}, output]
    sent = embedded.session("s").compact(items, budget=2500)
    assert is_folded(sent)
    assert sent[-2:] == items[-2:]


def test_a_result_whose_call_the_caller_trimmed_is_not_passed_on(embedded):
    messages = [{"role": "user", "content": "Count the crates."}]
    for number in range(10):
        call = {"id": f"c{number}", "type": "function", "function": {"name": "stock", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": f"c{number}", "content": f"bay {number} is full. " * 60}
        messages += [{"role": "assistant", "tool_calls": [call]}, result]
    messages.append({"role": "tool", "tool_call_id": "trimmed-earlier", "content": "empty"})
    sent = embedded.session("s").compact(messages, budget=2500)
    assert len(sent) < len(messages)
    check_chat(sent)
