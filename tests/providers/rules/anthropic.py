"""Anthropic's Messages API."""

from itertools import groupby

from anthropic.types.beta import BetaMessageParam

from tests.providers.rules.common import check_marks, check_shapes, objects_in, require, without
from tests.providers.rules.signing import Prefix

THINKING = ("thinking", "redacted_thinking")
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def check(messages, *, bound=True):
    """`bound` is the rule of current models. Older ones want the open turn to begin with its thinking."""
    check_shapes(messages, BetaMessageParam)
    for at, message in enumerate(messages):
        require(message.get("content") or message.get("output_config"), f"message {at} is empty")
    for each in objects_in(messages):
        require(each.get("type") != "text" or each.get("text", "data").strip(), "a blank text block")
    check_marks(marks_in(messages))
    turns = turns_of(messages)
    _check_roles(turns)
    _check_calls(turns)
    _check_server_calls(turns)
    _check_compaction([block for _, blocks in turns for block in blocks])
    _check_citations(messages)
    prefix_of(messages, bound=bound)
    if not bound:
        _check_open_turn(turns)


def blocks_of(message):
    content = message.get("content", [])
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def marks_in(messages):
    return [each["cache_control"] for each in objects_in(messages) if each.get("cache_control")]


def turns_of(messages):
    """The API joins neighbours of one role."""
    runs = groupby((each for each in messages if each.get("content")), key=lambda each: each["role"])
    return [(role, [block for each in run for block in blocks_of(each)]) for role, run in runs]


def read_by_model(messages):
    """Each block with its role, from the last compaction block on: the API drops what is before it."""
    blocks = [
        (each["role"], block) for each in without(messages, "cache_control") for block in blocks_of(each)
    ]
    return blocks[max((at for at, (_, b) in enumerate(blocks) if b["type"] == "compaction"), default=0) :]


def prefix_of(messages, *, bound):
    prefix = Prefix()
    for role, block in read_by_model(messages):
        if block["type"] == "thinking":
            prefix.add_thinking(block["thinking"], block["signature"], bound=bound)
        elif block["type"] == "redacted_thinking":
            prefix.add_thinking(*block["data"].split("|"), bound=bound)
        else:
            prefix.add(role, block)
    return prefix


def titles_in(messages):
    return [each.get("title") for each in objects_in(messages) if each.get("type") == "document"]


def _check_citations(messages):
    titles = dict(enumerate(titles_in(messages)))
    pages = {each["url"] for each in objects_in(messages) if each.get("type") == "web_search_result"}
    for each in objects_in(messages):
        if "document_index" in each:
            require(titles.get(each["document_index"]) == each["document_title"], "a cited document is gone")
        require("encrypted_index" not in each or each["url"] in pages, "a cited search result is gone")


def _is_server_result(block):
    return block["type"].endswith("_tool_result")


def _check_roles(turns):
    role, blocks = turns[0]
    require(role == "user" or blocks[0]["type"] == "compaction", f"the first message is the {role}'s")
    role, blocks = turns[-1]
    paused = blocks[-1]["type"] in _SERVER_CALLS or _is_server_result(blocks[-1])
    require(role != "assistant" or paused, "the list ends with a prefill")
    for at, (role, _) in enumerate(turns):
        if role == "system":
            before, blocks = turns[at - 1]
            require(
                before == "user" or _is_server_result(blocks[-1]), "a system message follows no user turn"
            )
            require(
                at + 1 == len(turns) or turns[at + 1][0] == "assistant", "a user turn follows a system one"
            )


def _check_calls(turns):
    waiting, running, used = [], set(), set()
    for role, blocks in turns:
        results = [block for block in blocks if block["type"] == "tool_result"]
        require(blocks[: len(results)] == results, "tool results must come first")
        answered = {result["tool_use_id"] for result in results}
        due = {call["id"] for call in waiting}
        require(due <= answered, f"calls without results: {due - answered}")
        require(answered <= due | running, f"results without calls: {answered - due - running}")
        if any(call.get("caller", {}).get("tool_id") for call in waiting):
            require(results == blocks, "only results may answer a programmatic call")
        running -= answered
        running |= {result["tool_use_id"] for result in results if result.get("status") == "running"}
        waiting = [block for block in blocks if block["type"] == "tool_use"]
        require(role == "assistant" or not waiting, "a call outside an assistant turn")
        require(used.isdisjoint(call["id"] for call in waiting), "a call's id is used twice")
        used.update(call["id"] for call in waiting)
    require(not waiting, "calls without results at the end")


def _check_server_calls(turns):
    waiting = set()
    for role, blocks in turns:
        if role == "user" and blocks[0]["type"] != "tool_result":
            require(not waiting, f"server calls without results: {waiting}")
        for block in blocks:
            owner = block.get("caller", {}).get("tool_id")
            require(owner is None or owner in waiting, f"the caller {owner} is gone")
            if block["type"] in _SERVER_CALLS:
                waiting.add(block["id"])
            elif _is_server_result(block):
                require(role == "assistant", "a server result outside an assistant turn")
                require(block["tool_use_id"] in waiting, f"no server call for {block['tool_use_id']}")
                waiting.remove(block["tool_use_id"])


def _check_compaction(blocks):
    signed = [
        at for at, block in enumerate(blocks) if block["type"] == "compaction" and block.get("signature")
    ]
    require(signed in ([], [0]), "a signed compaction block must come first")


def _check_open_turn(turns):
    asked = (
        at for at, (role, blocks) in enumerate(turns) if role == "user" and "tool_use_id" not in blocks[0]
    )
    answers = [blocks for role, blocks in turns[max(asked, default=0) :] if role == "assistant"]
    require(not answers or answers[0][0]["type"] in THINKING, "the open turn does not begin with thinking")
