"""What reflection did, and what it cost."""

from dataclasses import dataclass, fields

from graphmem.model.errors import Refusal


@dataclass(frozen=True, slots=True)
class ReflectReport:
    """What `Memory.reflect`, or one reply to a reflection prompt, came to."""

    events: int = 0
    """How many were reflected on. One that both the rules and a model read counts twice."""
    added: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    """States that were said again, and gained evidence."""
    superseded: tuple[str, ...] = ()
    refused: tuple[Refusal, ...] = ()
    failures: tuple[str, ...] = ()
    """Why a batch got no usable reply. Its events are left for the next call."""
    prompts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    """As the provider counted them, or else by graphmem's estimate."""
    is_done: bool = True
    """False if a limit or a failure left events for the next call."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "ReflectReport") -> "ReflectReport":
        names = [each.name for each in fields(self) if each.name != "is_done"]
        sums = {name: getattr(self, name) + getattr(other, name) for name in names}
        return ReflectReport(**sums, is_done=self.is_done and other.is_done)
