"""Bedrock's Converse API, in front of Claude."""

from functools import cache
from itertools import pairwise

import botocore.session
from botocore.validate import ParamValidator

from tests.providers.rules.common import check_marks, require
from tests.providers.rules.signing import Prefix


@cache
def _shape():
    return botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("Messages")


def check(messages, *, bound=True):
    report = ParamValidator().validate(messages, _shape())
    require(not report.has_errors(), f"not of the SDK's shape: {report.generate_report()[:600]}")
    roles = [message["role"] for message in messages]
    require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "the roles do not alternate")
    check_marks(marks_in(messages))
    waiting = set()
    for message in messages:
        blocks = message["content"]
        require(blocks, "an empty message")
        require(all(block.get("text", "none").strip() for block in blocks), "a blank text block")
        for before, block in pairwise([{"start": None}, *blocks]):
            barred = before.keys() & {"start", "cachePoint", "document", "video", "reasoningContent"}
            require("cachePoint" not in block or not barred, f"a cache point after {barred}")
        if any("document" in block for block in blocks):
            require(any("text" in block for block in blocks), "a document without a text")
        answered = {block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block}
        require(answered == waiting, f"calls and results do not match: {answered ^ waiting}")
        waiting = {block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block}
    prefix_of(messages, bound=bound)
    if not bound:
        asked = max(at for at in range(0, len(messages), 2) if "toolResult" not in messages[at]["content"][0])
        for answer in messages[asked + 1 :][:1]:
            require("reasoningContent" in answer["content"][0], "the open turn does not begin with thinking")


def marks_in(messages):
    return [block["cachePoint"] for each in messages for block in each["content"] if "cachePoint" in block]


def prefix_of(messages, *, bound):
    prefix = Prefix()
    for message in messages:
        for block in message["content"]:
            reasoning = block.get("reasoningContent", {})
            if signed := reasoning.get("reasoningText"):
                prefix.add_thinking(signed["text"], signed["signature"], bound=bound)
            elif redacted := reasoning.get("redactedContent"):
                prefix.add_thinking(*redacted.decode().split("|"), bound=bound)
            elif "cachePoint" not in block:
                prefix.add(message["role"], block)
    return prefix
