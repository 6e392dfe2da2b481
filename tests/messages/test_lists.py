"""Lists whose text is under keys that only their own dialect reads."""

import json

from tests.messages.conversations import said


def test_a_bedrock_list_has_its_calls_logged_and_keeps_its_shape(embedded):
    listed = [said("user", [{"text": "Count the crates."}])]
    for bay in range(20):
        use = {"toolUseId": f"t{bay}", "name": "stock", "input": {"bay": bay}}
        result = {"toolUseId": f"t{bay}", "content": [{"text": "is full. " * 100}]}
        listed += [said("assistant", [{"toolUse": use}]), said("user", [{"toolResult": result}])]
    sent = embedded.session("s").compact(listed, budget=2500)
    assert len([*embedded.events(kind="tool_call")]) == 20
    assert len(sent) < len(listed)
    assert all(isinstance(each["content"], list) for each in sent)


def test_a_gemini_list_is_logged_and_folded(embedded):
    listed = [{"role": "user", "parts": [{"text": "Count the crates."}]}]
    for bay in range(20):
        response = {"name": "stock", "response": {"out": f"BAY-{bay} " + "is full. " * 600}}
        listed += [
            {"role": "model", "parts": [{"functionCall": {"name": "stock", "args": {"bay": bay}}}]},
            {"role": "user", "parts": [{"functionResponse": response}]},
        ]
    sent = embedded.session("s").compact(listed, budget=2500)
    assert len(json.dumps(sent)) < 15_000
    assert embedded.grep("BAY-3 ")
    assert all(each.keys() == {"role", "parts"} for each in sent)
