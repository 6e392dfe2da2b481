"""Whatever the history, the budget and the way of calling, the provider accepts what `compact` returns."""

import os
import random

import pytest

from tests.providers.agents.anthropic import Claude
from tests.providers.agents.bedrock import Bedrock
from tests.providers.agents.gemini import Gemini
from tests.providers.agents.openai import Chat, Responses
from tests.providers.loop import is_folded, run

SEEDS = int(os.environ.get("GRAPHMEM_TEST_SEEDS", "4"))
STEPS = 20
BUDGETS = (2500, 3000, 4000, 6000)
MARKS = ((), (), ("5m",), ("1h",), ("5m", "5m"), ("1h", "5m", "5m"), ("1h", "1h", "5m", "5m"))
PROVIDERS = {
    "anthropic": (Claude, "drop", 3),
    "anthropic-older": (Claude, "keep", 1),
    "openai-chat": (Chat, "drop", 1),
    "openai-responses": (Responses, "drop", 2),
    "gemini": (Gemini, "drop", 1),
    "bedrock": (Bedrock, "drop", 1),
    "bedrock-older": (Bedrock, "keep", 1),
}
"""The agent, the rule for its thinking, and its share of the seeds."""


@pytest.mark.parametrize(
    ("provider", "seed"),
    [(name, seed) for name, each in PROVIDERS.items() for seed in range(SEEDS * each[2])],
)
def test_the_provider_accepts_every_request(provider, seed, tmp_path):
    draw = random.Random(f"{provider} {seed}")
    kind, thinking, _ = PROVIDERS[provider]
    budgets = {draw.choice([0, 0, 0, 8]): draw.choice(BUDGETS)}
    if draw.random() < 0.4:
        budgets |= {draw.randrange(9, 14): draw.choice([*BUDGETS, 500_000]), 16: draw.choice(BUDGETS)}
    requests = run(
        kind(seed, bound=thinking == "drop", marks=draw.choice(MARKS)),
        tmp_path,
        steps=STEPS,
        budgets=budgets,
        hand_back=seed % 2,
        restarts=draw.sample(range(STEPS), draw.choice([0, 1, 3])),
        thinking=thinking,
        cache_marks=draw.random() < 0.8,
    )
    assert any(is_folded(each) or "memory_disclose" in str(each) for each in requests)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_histories_are_valid_without_compact(provider, tmp_path):
    kind, thinking, _ = PROVIDERS[provider]
    agent = kind(0, bound=thinking == "drop", marks=MARKS[-1])
    assert len(run(agent, tmp_path, steps=2 * STEPS, budgets={})[-1]) > 2 * STEPS
