"""The walk through the demo's story. All that it shows is read back from the store."""

import shlex
import tempfile
from pathlib import Path

import click
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from graphmem.cli import nodes
from graphmem.cli.demo import story, transcript
from graphmem.cli.options import open_memory, target
from graphmem.cli.output import console, counted, text
from graphmem.cli.tree import trees
from graphmem.memory import Memory
from graphmem.model.errors import DeltaError, InputError
from graphmem.stores import DEFAULT_STORE

_WIDEST = 100


@click.command()
def demo() -> None:
    """Write a short story into the store, and walk through it.

    An agent books a hotel, a price moves, and the decision is made again. A second run adds nothing.
    Then, in a temporary folder, states are made from a coding agent's transcript, and a file changes.
    """
    memory = open_memory(create=True)
    before = memory.seq
    try:
        steps = story.write(memory)
    except DeltaError as error:
        raise InputError(
            f"this namespace has states of its own that the demo would clash with ({error}); "
            "run it in another, with --namespace demo"
        ) from None
    added = memory.seq - before
    booked, moved, decided = map(memory.as_of, (steps.booked, steps.price_moved, steps.decided))
    _scene(
        "1. An agent plans a trip",
        f"“{story.REQUEST}” Between trains and boat tours, the agent books A and notes why. Each reason "
        "points to the words that it came from.",
        'memory.trace("book-a", depth=2)',
        *trees(booked, booked.trace("book-a", depth=2), mark_cuts=False),
    )
    _scene(
        "2. A week later, the price moves",
        f"In a new session the agent checks again, and a tool says “{story.PRICE_AFTER}”. No model is asked, "
        "yet the memory knows which conclusions have lost their ground. The forecast changed too, but it "
        "still says dry, so the boat trip stands.",
        "memory.stale()",
        *nodes.stale_lines(moved.stale()),
    )
    _scene(
        "3. Is it worth switching?",
        "B now looks $40 cheaper. The small print left the context window long ago, but the log has every "
        "byte of it.",
        'memory.grep("Cancel.*", tool="get_terms", context=1)',
        *nodes.match_lines(moved.grep("Cancel.*", tool="get_terms", context=1)),
    )
    _scene(
        "4. A new decision supersedes the old",
        "$160 and the $80 fee come to more than A's $200, so the agent stays, now for a better reason. "
        "The old decision is kept as history.",
        'memory.history("book-a")',
        *map(nodes.headline, decided.history("book-a")),
    )
    with tempfile.TemporaryDirectory() as folder, Memory.open(Path(folder, ".graphmem")) as scratch:
        _reflect_and_refresh(scratch, Path(folder))
    _scene(
        "7. Try it yourself",
        f"The trip is in your store: wrote {counted(added, 'event')}."
        if added
        else "The trip was already in your store; nothing was added.",
        None,
    )
    for line in _suggestions(steps):
        console().print(Text("  ") + line, soft_wrap=True)


def _reflect_and_refresh(memory: Memory, folder: Path) -> None:
    transcript.write(memory, folder)
    memory.reflect()
    _scene(
        "5. A busy agent writes no states",
        f"“{transcript.REQUEST}” A coding agent edits a file, runs the tests and replies. The states are "
        "made from its transcript by rule, with no model.",
        "memory.reflect(); memory.states()",
        *map(nodes.headline, memory.states()),
    )
    _call("print(memory.profile().text)", text(memory.profile().text))
    for check in (state for state in memory.states() if state.type == "check"):
        _call(f'memory.trace("{check.id}")', *trees(memory, memory.trace(check.id), mark_cuts=False))
    (folder / transcript.FILE).write_text(transcript.PULLED, "utf-8")
    memory.refresh(folder)
    _scene(
        "6. The file changes on disk",
        f"Someone else moves {transcript.FILE} to port 8080. The edit and the reply no longer hold, and "
        "the tests have not seen this file. The rule about pushing stands.",
        "memory.refresh(folder); memory.stale()",
        *nodes.stale_lines(memory.stale()),
    )


def _scene(title: str, prose: str, call: str | None, *parts: RenderableType) -> None:
    _narrow_console().print(Text(title, "bold"), text(prose), "", sep="\n")
    if call:
        _call(call, *parts)


def _call(call: str, *parts: RenderableType) -> None:
    _narrow_console().print(*(Padding.indent(part, 2) for part in (Text(f">>> {call}", "blue"), *parts)), "")


def _narrow_console() -> Console:
    out = console()
    out.width = min(out.width, _WIDEST)
    return out


def _suggestions(steps: story.Story) -> list[Text]:
    store, namespace = target().store, target().namespace
    chosen = (("GRAPHMEM_STORE", store, DEFAULT_STORE), ("GRAPHMEM_NAMESPACE", namespace, "default"))
    exports = [text(f"export {name}={shlex.quote(value)}") for name, value, usual in chosen if value != usual]
    commands = {
        "trace keep-a": "what the new decision rests on",
        "impact fee-a": "what rests on the fee",
        f"stale --as-of {steps.price_moved}": "the moment the price moved",
        "search cancelling fee": "states and raw output, ranked",
        "context --budget 600": "what a model would be shown",
        "log": "every step",
    }
    return exports + [
        Text.assemble(f"graphmem {command:<24}", (f"# {gives}", "dim")) for command, gives in commands.items()
    ]
