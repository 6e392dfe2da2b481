"""Checking a model's arguments against their schema, and repairing mistakes whose meaning is plain."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from graphmem.model.errors import InputError
from graphmem.model.text import one_line, to_json
from graphmem.tools.specs import Schema, ToolSpec

Repair = Callable[[dict[str, Any]], dict[str, Any]]

_FENCE = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"\s*(\d{1,9})(\.0*)?\s*")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WRAPPERS = ("arguments", "parameters", "properties", "input")
_LITERAL_CHARS = 100_000


def arguments_for(spec: ToolSpec, given: Any, repair: Repair | None = None) -> dict[str, Any]:
    """The arguments with the types that the schema asks for, or an error that says how to call the tool."""
    properties, required = spec.parameters["properties"], spec.parameters.get("required", [])
    try:
        arguments = _as_object(given, required)
        arguments = repair(arguments) if repair else arguments
        unknown = [name for name in arguments if name not in properties]
        missing = [name for name in required if name not in arguments]
        if len(unknown) == len(missing) == 1 and isinstance(arguments[unknown[0]], str):
            arguments[missing.pop()] = arguments.pop(unknown.pop())
        if unknown:
            raise InputError(f"there is no argument {one_line(unknown[0], 40)!r}")
        if missing:
            raise InputError(f"{missing[0]} is missing")
        return {name: _typed(name, value, properties[name]) for name, value in arguments.items()}
    except InputError as error:
        takes = (
            f"{name} ({schema['type']}{', required' * (name in required)})"
            for name, schema in properties.items()
        )
        raise InputError(f"{error}. {spec.name} takes a JSON object with {', '.join(takes)}") from None


def unpacked(value: Any) -> Any:
    """The object or list that a string spells in JSON or Python, or else the value as it is."""
    if not isinstance(value, str) or not (text := unfenced(value).strip()).startswith(("{", "[", '"{')):
        return value
    with suppress(ValueError, RecursionError):
        return unpacked(json.loads(text, strict=False))
    if len(text) <= _LITERAL_CHARS:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(text)))
    return value


def unfenced(text: str) -> str:
    return fenced[1] if (fenced := _FENCE.fullmatch(text)) else text


def listed(value: Any) -> list[Any]:
    """A list without its blanks. A lone value is a list of one."""
    data = unpacked(value)
    return [each for each in (data if isinstance(data, list | tuple) else [data]) if not is_blank(each)]


def is_blank(value: Any) -> bool:
    """Models that fill in every field write these for one that they do not mean."""
    return value is None or value in ("", [], {})


def _as_object(given: Any, required: list[str]) -> dict[str, Any]:
    data = unpacked(given)
    if isinstance(data, dict) and len(data) == 1 and next(iter(data)) in _WRAPPERS:
        inner = unpacked(*data.values())
        data = inner if isinstance(inner, dict) else data
    if is_blank(data):
        return {}
    if isinstance(data, dict):
        return {str(name): value for name, value in data.items() if not is_blank(value)}
    if isinstance(data, str) and required and not data.lstrip().startswith("{"):
        return {required[0]: data}
    raise InputError("the arguments are not a whole JSON object")


def _choice(name: str, text: str, choices: list[str]) -> str:
    for choice in choices:
        if choice.lower() == text.strip().lower():
            return choice
    raise InputError(f"{name} must be one of {', '.join(choices)}, not {one_line(text, 40)!r}")


def _typed(name: str, value: Any, schema: Schema) -> Any:
    kind = schema["type"]
    if kind == "array":
        return [_typed(f"each of {name}", each, schema["items"]) for each in listed(value)]
    if kind == "object":
        # The tool checks these itself, so that it can refuse one and keep the others.
        return unpacked(value)
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, str | int | float):
        text = value if isinstance(value, str) else to_json(value)
        if kind == "string":
            return _choice(name, text, schema["enum"]) if "enum" in schema else text
        if kind == "integer" and (number := _WHOLE_NUMBER.fullmatch(text)):
            return int(number[1])
        if kind == "boolean" and text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
    wanted = {"string": "one string", "integer": "a whole number, 0 or more", "boolean": "true or false"}
    raise InputError(f"{name} must be {wanted[kind]}, not {one_line(to_json(value), 40)}")
