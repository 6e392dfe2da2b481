"""The settings that shape a namespace's graph. They are plain data, and are logged."""

import json
import re
import warnings
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from graphmem.model.errors import InputError
from graphmem.model.patterns import compile_pattern
from graphmem.model.states import Checked


def _compiled(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _fit_for_hooks(pattern: str) -> str:
    """A hook has only Python's own engine, which must read the pattern as RE2 does."""
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern, re.ASCII)
    except (re.error, ValueError, OverflowError, Warning) as error:
        raise ValueError(f"hooks need a pattern that Python's `re` reads too, but: {error}") from None
    return pattern


_Pattern = Annotated[str, AfterValidator(_compiled)]


class Resource(Checked):
    """How a call's arguments name a resource, such as a file or a booking.

    The bare name of an argument is short for `Resource(kind=name, arguments=[name])`.
    """

    kind: str
    """Tools that speak of the same resource give it the same kind. A `file` is compared as a path."""
    arguments: list[str] = Field(default=[])
    """The arguments that together name it. None are needed if there is only one, such as a cart."""
    pattern: _Pattern | None = None
    """Finds the names inside the arguments, as its first group. Free-text arguments are searched whole."""
    in_output: bool = False
    """The name is in the result's preview, not in the arguments."""


Thing = Resource
"""The same class, under its first name."""


class ToolRule(Checked):
    """What a tool's results mean for earlier results. The first rule that fits a call applies."""

    tool: str
    """The tool's name, or a glob such as `ACTION*`."""
    when: dict[str, str] = Field(default={})
    """The rule fits only calls whose arguments have these values, which may be globs."""
    named_by: list[str] | None = None
    """Calls that agree in these arguments ask the same question. By default they must agree in all."""
    scope: Literal["world", "folder", "session"] = "world"
    """Where a question is the same one. With `session`, the resources are the session's own too."""
    shell: str | None = None
    """The argument that holds a shell command, which then names the question and the files."""
    reads: list[Resource] = Field(default=[])
    changes: list[Resource] = Field(default=[])
    action: bool = False
    """Its results supersede nothing, as with a move in a game."""
    errors_are_results: bool = False
    """A failure is an answer, as with a test run."""
    no_answer: _Pattern | None = None
    """A result whose preview has this pattern answers nothing, as when a call was refused."""

    @field_validator("reads", "changes", mode="before")
    @classmethod
    def _takes_argument_names(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        return [Resource(kind=each, arguments=[each]) if isinstance(each, str) else each for each in value]


class Settings(Checked):
    """All the settings of a namespace."""

    tool_rules: list[ToolRule] = Field(default=[])
    """Tried before the built-in rules for coding agents."""
    entity_patterns: list[_Pattern] = Field(default=[])
    """Regular expressions for identifiers that the built-in rule misses."""
    redact: bool = False
    """Whether secrets give way to `[redacted]` before anything is written."""
    secret_patterns: list[Annotated[_Pattern, AfterValidator(_fit_for_hooks)]] = Field(default=[])
    """Regular expressions for secrets that the built-in rules miss. The secret is the first group, if any."""

    @model_validator(mode="after")
    def _uses_its_patterns(self) -> Self:
        if self.secret_patterns and not self.redact:
            raise ValueError("secret_patterns do nothing without redact; turn it on, or leave them empty")
        return self


@lru_cache(maxsize=64)
def settings_from(text: str) -> Settings:
    try:
        return Settings(**json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"a logged setting is malformed: {error}") from None
