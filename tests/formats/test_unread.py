import io

import pytest

from graphmem import InputError
from tests.formats.histories import answer, call, payloads, save, say
from tests.formats.samples import samples

TEXT = "Bay 4 holds 17 crates."


@pytest.mark.parametrize(
    ("format", "key"),
    [
        *((format, "content") for format in ("openai-chat", "tau-bench", "tau2-bench", "swe-agent", "atif")),
        *((format, "content") for format in ("mini-swe-agent", "anthropic", "claude-code", "codex")),
        ("anthropic", "thinking"),
        ("codex", "output"),
        ("openai-responses", "output"),
    ],
)
def test_text_under_an_unknown_key_is_refused_in_every_format(embedded, format, key):
    old = f'"{key}": ' + ('"Exit' if key == "output" else "")
    content = samples(TEXT)[format].replace(old, old.replace(key, "said"))
    with pytest.raises(InputError, match="text under `said`"):
        embedded.import_file(io.BytesIO(content.encode()))


def test_a_result_that_is_really_empty_may_have_a_note_beside_it(embedded, tmp_path):
    chat = [say("user", "Go"), call("c", "grep"), answer("c", "") | {"note": "No matches found"}]
    embedded.import_file(save(tmp_path / "f", chat))
    assert payloads(embedded)[-1] == ""
