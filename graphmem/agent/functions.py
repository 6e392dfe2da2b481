"""The user's tools: plain typed functions, or schemas of tools that the host runs."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from graphmem.agent.background import callers_loop, wait_for
from graphmem.model.errors import InputError
from graphmem.model.text import to_json


@dataclass(frozen=True, slots=True)
class Tool:
    """What a model may call. Without a `function`, the loop stops and hands each call to the host."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""
    function: Callable[..., Any] | None = None
    """Takes the model's arguments as keywords."""

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        """A function as a tool. Its type hints are the schema, and arguments are checked against them."""
        name = getattr(function, "__name__", "")
        if not name.isidentifier():
            raise InputError(f"{function!r} has no name that a model could call; use a def, or a Tool")
        try:
            parameters = inspect.signature(function, eval_str=True).parameters
            # Aliases, because a parameter may have the name of one of a pydantic model's own members.
            fields: dict[str, Any] = {f"p_{each}": _field(given) for each, given in parameters.items()}
            arguments = create_model(name, __config__=_STRICT_NAMES, **fields)
            schema = arguments.model_json_schema(schema_generator=_WithoutTitles)
        except (NameError, TypeError, ValueError, PydanticUserError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"the parameters of {name} cannot be given as JSON: {reason}") from None
        del schema["title"]

        def checked(**given: Any) -> Any:
            try:
                valid = arguments.model_validate(given)
            except ValidationError as error:
                raise InputError(_correction(name, given, error)) from None
            return function(**{each: value for each, (_, value) in zip(parameters, valid, strict=True)})

        return cls(name, inspect.getdoc(function) or "", schema, checked)


def invoke(function: Callable[..., Any], arguments: Mapping[str, Any]) -> tuple[Any, bool]:
    """The output, and whether it is an error. Whatever a tool raises is for the model to hear of."""
    try:
        output = function(**arguments)
        return (wait_for(output, callers_loop.get()) if inspect.iscoroutine(output) else output), False
    except InputError as error:
        return str(error), True
    except Exception as error:  # noqa: BLE001
        return f"{type(error).__name__}: {error}", True


_STRICT_NAMES = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def _correction(name: str, given: Mapping[str, Any], error: ValidationError) -> str:
    """An unknown argument may be a `dry_run`, so it is never dropped. The right call is spelt out."""
    errors = error.errors()
    unknown = [
        each["loc"][0] for each in errors if each["type"] == "extra_forbidden" and len(each["loc"]) == 1
    ]
    if len(unknown) == len(errors):
        rest = {key: value for key, value in given.items() if key not in unknown}
        listed = ", ".join(map(repr, unknown))
        return f"{name} has no argument {listed}. Call {name} again with {to_json(rest)}"
    wrong = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in errors)
    return f"{wrong}. Correct that, and call {name} again."


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"{parameter} is not a named parameter")
    return (
        Any if parameter.annotation is parameter.empty else parameter.annotation,
        Field(... if parameter.default is parameter.empty else parameter.default, alias=parameter.name),
    )


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False
