"""A refusal, the SDKs' types as validators, and the rules that several providers share."""

from functools import cache

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator, ValidationError

MOST_MARKS = 4


class Refused(AssertionError):
    """The provider would answer 400."""


def require(holds, reason):
    if not holds:
        raise Refused(reason)


def check_shapes(messages, sdk_type):
    for at, message in enumerate(messages):
        try:
            _validator(sdk_type).validate_python(message, strict=True)
        except ValidationError:
            raise Refused(f"message {at} is not of the SDK's shape: {str(message)[:600]}") from None


@cache
def _validator(sdk_type):
    return SchemaValidator(_tightened(TypeAdapter(sdk_type).core_schema))


def _tightened(schema):
    """The SDKs say `Iterable`, which pydantic would not look into, and the APIs refuse unknown keys."""
    if isinstance(schema, list | tuple):
        return type(schema)(map(_tightened, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {name: _tightened(value) for name, value in schema.items()}
    if schema.get("type") == "model":  # a response's class, which would take a dict with any keys
        return {"type": "is-instance", "cls": schema["cls"], "ref": schema["ref"]}
    if schema.get("type") == "generator":
        return schema | {"type": "list"}
    return schema | {"extra_behavior": "forbid"} if schema.get("type") == "typed-dict" else schema


def check_marks(marks):
    require(len(marks) <= MOST_MARKS, f"{len(marks)} cache marks")
    lives = [mark.get("ttl", "5m") for mark in marks]
    require(lives == sorted(lives), "a 1h cache mark after a 5m one")


def objects_in(data):
    """Every object, the inner ones first."""
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from objects_in(each)
    if isinstance(data, dict):
        yield data


def without(data, key):
    if isinstance(data, dict):
        return {name: without(value, key) for name, value in data.items() if name != key}
    return [without(each, key) for each in data] if isinstance(data, list) else data
