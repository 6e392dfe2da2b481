from types import SimpleNamespace

import pytest

from graphmem import InputError
from graphmem.rendering.usage import input_tokens

USAGES = {
    "OpenAI chat": {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 700}},
    "OpenAI Responses": {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 700}},
    "Anthropic": {"input_tokens": 0, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 200},
    "Anthropic, no cache": {"input_tokens": 900, "cache_read_input_tokens": None},
    "Gemini": {"prompt_token_count": 900, "cached_content_token_count": 700},
    "Gemini REST": {"promptTokenCount": 900, "cachedContentTokenCount": 700},
    "Bedrock": {"inputTokens": 50, "cacheReadInputTokens": 700, "cacheWriteInputTokens": 150},
    "a gateway": {"prompt_tokens": 900, "cache_read_input_tokens": 700},
}


@pytest.mark.parametrize("provider", USAGES)
def test_cached_tokens_are_counted_once(provider):
    assert input_tokens(USAGES[provider]) == input_tokens(SimpleNamespace(**USAGES[provider])) == 900


@pytest.mark.parametrize(
    "usage",
    [None, {}, 0, -5, float("nan"), float("inf"), 10**400, {"prompt_tokens": None}, {"inputTokens": "x"}],
)
def test_a_missing_or_impossible_count_is_ignored(usage):
    assert input_tokens(usage) is None


@pytest.mark.parametrize("usage", ["900", [900], {"usage": {"prompt_tokens": 900}}])
def test_what_is_no_usage_is_refused(usage):
    with pytest.raises(InputError, match="pass a number, or the reply's `usage`"):
        input_tokens(usage)
