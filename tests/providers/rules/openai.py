"""OpenAI's Chat Completions and Responses APIs."""

from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam

from tests.providers.rules.common import check_shapes, require

_CALLS = ("function", "custom_tool", "computer", "shell", "local_shell", "apply_patch", "clock")
_CALL_OF = {f"{name}_call_output": f"{name}_call" for name in _CALLS} | {
    "tool_search_output": "tool_search_call",
    "program_output": "program",
}


def check_chat(messages):
    check_shapes(messages, ChatCompletionMessageParam)
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, f"a result without a call: {message['tool_call_id']}")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"calls without results: {waiting}")
        require(message.get("tool_calls") != [], "an empty list of calls")
        require(message.get("content") is not None or message.get("tool_calls"), "an empty message")
        waiting = {call["id"] for call in message.get("tool_calls", ())}
    require(not waiting, f"calls without results: {waiting}")


def check_responses(items, followers=None):
    """`followers` is what the server remembers: by each reasoning item's id, that of the item after it."""
    check_shapes(items, ResponseInputItemParam)
    _check_pairs(items)
    _check_approvals(items)
    require(all(item.get("type") != "compaction_trigger" for item in items[:-1]), "a trigger is not last")
    ids = [item.get("id") for item in items]
    for reasoning, follower in (followers or {}).items():
        if reasoning in ids:
            after = ids[ids.index(reasoning) + 1 :][:1]
            require(after == [follower], f"{reasoning} lacks its following item")
        else:
            require(follower not in ids, f"{follower} lacks its reasoning item")


def _check_pairs(items):
    waiting = {}
    for item in items:
        kind = item.get("type")
        if owner := (item.get("caller") or {}).get("caller_id"):
            require(("program", owner) in waiting, f"the program {owner} is gone")
        if kind in _CALL_OF.values():
            waiting[kind, item.get("call_id")] = item
        elif kind in _CALL_OF:
            call = _CALL_OF[kind], item.get("id" if kind == "local_shell_call_output" else "call_id")
            require(waiting.pop(call, None), f"an output without a call: {call}")
    due = [call for call, item in waiting.items() if call[0] != "program" and not item.get("async")]
    require(not due, f"calls without outputs: {due}")


def _check_approvals(items):
    asked, answered = set(), set()
    for item in items:
        if item.get("type") == "mcp_approval_request":
            asked.add(item["id"])
        elif request := item.get("approval_request_id"):
            require(request in asked, f"the approval request {request} is gone")
            if item["type"] == "mcp_approval_response":
                answered.add(request)
    require(asked == answered, f"approval requests without responses: {asked - answered}")
