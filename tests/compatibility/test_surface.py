"""Nothing public is removed or changed so that an earlier caller would break."""

import inspect
from importlib import import_module
from types import SimpleNamespace
from typing import get_args, get_origin, get_type_hints

import click
import pytest

from tests.compatibility import surface
from tests.compatibility.surface import breaches, command_facts, schema_surface, signature_facts

# Its graphs are generic only to a type checker.
STUBS = {"networkx": SimpleNamespace(MultiDiGraph=list)}


@pytest.mark.parametrize("part", surface.PARTS)
def test_what_was_promised_still_holds(part):
    if "integrations" in part:
        pytest.importorskip(part)
    assert breaches(surface.recorded()[part], surface.PARTS[part]()) == []


def classes_in(hint):
    if inspect.isclass(cls := get_origin(hint) or hint) and cls.__module__.startswith("graphmem"):
        yield cls
    for each in hint if isinstance(hint, list) else get_args(hint):
        yield from classes_in(each)


def hints_of(cls):
    members = [member for each in surface.own_classes(cls) for member in vars(each).items()]
    getters = [member.fget for name, member in members if isinstance(member, property) and name[0] != "_"]
    for each in (cls, *getters, *surface.methods(cls).values()):
        yield from get_type_hints(each, localns=STUBS).values()
    yield from (each for base in getattr(cls, "__orig_bases__", ()) for each in get_args(base))


def test_every_type_that_the_api_takes_or_gives_is_public():
    modules = map(import_module, ("graphmem", "graphmem.types", "graphmem.agent"))
    public = [*filter(inspect.isclass, (getattr(each, name) for each in modules for name in each.__all__))]
    used = {found for cls in public for hint in hints_of(cls) for found in classes_in(hint)}
    assert len(used) > 30
    assert used - set(public) == set()


@pytest.mark.parametrize(
    ("later", "breach"),
    [
        (lambda a, b=1, *, c=None, d=2: 0, None),
        (lambda a=0, b=1, c=None: 0, None),
        (lambda a, b=1: 0, "f lost `c=`"),
        (lambda x, b=1, *, c=None: 0, "f lost `a=`"),
        (lambda a, *, b=1, c=None: 0, "f lost `b at 2`"),
        (lambda a, d=0, b=1, *, c=None: 0, "f lost `b at 2`"),
        (lambda a, b=2, *, c=None: 0, "f lost `b is 1`"),
        (lambda a, b=1, *, c: 0, "f now needs c"),
    ],
)
def test_a_signature_may_only_grow(later, breach):
    found = breaches({"f": signature_facts(lambda a, b=1, *, c=None: 0)}, {"f": signature_facts(later)})
    assert breach in found if breach else found == []


def test_a_command_may_only_grow():
    def command(*options):
        return {"log": command_facts(click.Command("log", params=[*options]))}

    limit = click.Option(["-n", "--limit"])
    assert breaches(command(limit), command(click.Option(["--new"]), limit)) == []
    assert breaches(command(limit), command(click.Option(["--limit"]))) == ["log lost `-n=`"]
    assert breaches(command(limit), command(limit, click.Argument(["id"]))) == ["log now needs argument 1"]
    assert breaches(command(limit), {}) == ["log is gone"]


def test_a_tool_may_only_grow():
    def tool(*required, **types):
        properties = {name: {"type": each} for name, each in types.items()}
        return schema_surface("t", {"properties": properties, "required": required})

    assert breaches(tool("id", id="string"), tool(id="string", page="integer")) == []
    assert breaches(tool(id="string"), tool("id", id="integer")) == ["t lost `id: string`", "t now needs id"]
