"""Commands that print what a model would be given."""

import click

from graphmem.cli.options import POSITIVE, json_option, open_memory
from graphmem.cli.output import note, show_json, show_text
from graphmem.model.errors import NotFoundError
from graphmem.model.events import HISTORY_KINDS
from graphmem.session import Session

_session_option = click.option(
    "--session", metavar="ID", help="Whose view it is. By default, the session that wrote last."
)


def _session(id: str | None) -> Session:
    """A name that is not in the log is a session about to begin, which is worth asking about too."""
    memory = open_memory()
    if id is not None:
        session = memory.session(id)
        if not any(memory.events(session=id, limit=1)):
            note(f"There is no session {id!r}, so this is what a new one would see.")
        return session
    for event in memory.events(kind=[*HISTORY_KINDS, "state_delta"], newest_first=True, limit=1):
        return memory.session(event.session)
    raise NotFoundError(f"namespace {memory.name!r} has no sessions; import some, or name another")


@click.command()
@_session_option
@click.option("--budget", type=POSITIVE, metavar="TOKENS", default=4_000, help="The most it may take.")
@click.option("--query", metavar="WORDS", help="Put what a search for this finds first in the index.")
@json_option
def context(session: str | None, budget: int, query: str | None, as_json: bool) -> None:
    """Print a session's active state, warnings and index."""
    rendered = _session(session).context(budget, query=query)
    if as_json:
        show_json(rendered)
    else:
        show_text(rendered.text)


@click.command()
@click.argument("id")
@_session_option
@click.option("--level", type=POSITIVE, metavar="N", help="How far to go, towards the raw output.")
@click.option("--page", type=POSITIVE, metavar="N", help="Which page of a long answer.")
@click.option("--budget", type=POSITIVE, metavar="TOKENS", default=2_000, help="The most it may take.")
@json_option
def disclose(
    id: str, session: str | None, level: int | None, page: int | None, budget: int, as_json: bool
) -> None:
    """Print more of a node, a level at a time.

    ID may also be a range of steps (e100-e120), a file (file:PATH), or summary:SESSION.

    Nothing is remembered between runs, so ask for the next step with --level or --page.
    """
    disclosure = _session(session).disclose(id, level=level, page=page, budget=budget)
    if as_json:
        show_json(disclosure)
    else:
        show_text(disclosure.text)


COMMANDS: list[click.Command] = [context, disclose]
