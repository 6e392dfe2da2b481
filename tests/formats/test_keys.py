"""A history that an earlier release logged keeps its keys, so importing it again doubles nothing."""

import json
from pathlib import Path

import pytest

from tests.formats.keys import digest, keys_of, made_up, real

FROZEN = json.loads(Path(__file__).with_name("keys.json").read_text())
MADE_UP = made_up(Path(__file__).parents[1] / "inputs")

# The events that the first release lost: how many for a made-up history, and which for a real one.
RECOVERED = {
    "request-response-log.json": 2,
    "cc-queued-prompt.jsonl": 1,
    "codex-replacement-history.jsonl": 1,
}
RECOVERED_KEYS = {}


@pytest.mark.parametrize("name", FROZEN["made up"])
def test_a_made_up_history_keeps_its_keys(name, tmp_path):
    keys, frozen = keys_of(MADE_UP[name], tmp_path), FROZEN["made up"][name]
    assert [key for key in keys if key in frozen] == frozen
    assert len(keys) - len(frozen) == RECOVERED.get(name, 0)


@pytest.mark.parametrize("name", FROZEN["real"])
def test_a_real_history_keeps_its_keys(name, data, tmp_path):
    keys = keys_of(real(data)[name], tmp_path)
    kept = [key for key in keys if key.split()[-1] not in RECOVERED_KEYS.get(name, ())]
    assert digest(kept) == FROZEN["real"][name]
