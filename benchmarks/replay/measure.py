"""What a policy shows and costs, summed over the model calls of some runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from benchmarks.replay.cache import Cache, shared_prefix
from benchmarks.replay.runs import Message, calls_of, strings_of, text_of

Policy = Callable[[list[Message]], list[Message]]

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHED, UNCACHED = 0.1, 1.25
_PER_MESSAGE = 4
_WORD = re.compile(r"[\w./@#-]{5,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


@lru_cache(maxsize=1)
def _tokenizer():
    from tokenizers import Tokenizer

    return Tokenizer.from_pretrained(TOKENIZER)


@lru_cache(maxsize=2**17)
def count_tokens(text: str) -> int:
    return len(_tokenizer().encode(text, add_special_tokens=False))


def size_of(message: Message) -> int:
    return _PER_MESSAGE + count_tokens(text_of(message))


def wanted_by(message: Message) -> dict[str, set[str]]:
    """The identifiers and the lines in a message's calls."""
    text = "\n".join(strings_of(calls_of(message)))
    words = {word.strip(".-") for word in _WORD.findall(text)}
    return {
        "identifiers": {w for w in words if len(w) >= 5 and re.search(r"[\d_/]", w) and not _DATE.match(w)},
        "lines": {line for line in map(str.strip, text.splitlines()) if len(line) >= 30},
    }


def _price(tokens: int, read: list[Message], ahead: int) -> float:
    cached = ahead + sum(map(size_of, read))
    return CACHED * cached + UNCACHED * (tokens - cached)


@dataclass
class Totals:
    tokens: int = 0
    cost: float = 0
    prefix_cost: float = 0
    """The cost where any shared prefix is cached, without breakpoints."""
    largest: int = 0
    seen: dict[str, int] = field(default_factory=lambda: {"identifiers": 0, "lines": 0})

    def replay(self, run: list[Message], policy: Policy, fixed: int = 0) -> list[tuple[str, Message]]:
        """Add a run, with `fixed` tokens ahead of every call. Gives what calls wanted and could not see."""
        before: list[Message] = []
        cache, history, missed = Cache.for_run(run), "", []
        for at, message in enumerate(run):
            if message["role"] == "assistant" and at:
                shown = policy(run[:at])
                tokens = sum(map(size_of, shown)) + fixed
                self.tokens, self.largest = self.tokens + tokens, max(self.largest, tokens)
                # Tools come before the list, and have a breakpoint of their own.
                ahead = fixed if before else 0
                self.cost += _price(tokens, cache.send(shown), ahead)
                self.prefix_cost += _price(tokens, shared_prefix(shown, before), ahead)
                view = "\n".join(map(text_of, shown))
                for kind, wanted in wanted_by(message).items():
                    known = [each for each in sorted(wanted) if each in history]
                    self.seen[kind] += sum(each in view for each in known)
                    missed += ((each, message) for each in known if each not in view)
                before = shown
            history += text_of(message) + "\n"
        return missed
