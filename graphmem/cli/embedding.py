"""The command that brings embeddings up to date."""

import click

from graphmem.cli.options import json_option, open_memory
from graphmem.cli.output import counted, progress, show_json, show_text


@click.command()
@click.option("--rebuild", is_flag=True, help="Embed everything again, as a change of model needs.")
@json_option
def index(rebuild: bool, as_json: bool) -> None:
    """Embed what is new, so that search finds it by meaning.

    Name the model before the command, or in GRAPHMEM_EMBEDDER. If it is stopped, it resumes where it was.

    \b
    graphmem --embedder Xenova/all-MiniLM-L6-v2 index
    """
    memory = open_memory()
    with progress("Embedding") as advance:
        report = memory.index(rebuild=rebuild, progress=advance)
    if as_json:
        show_json(report)
    elif report.events:
        done = f"{counted(report.texts, 'new text')} from {counted(report.events, 'event')}"
        show_text(f"Embedded {done} with {report.model}.")
    else:
        show_text("Nothing new to embed.")


COMMANDS: list[click.Command] = [index]
