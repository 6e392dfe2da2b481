"""The command that serves a memory over MCP."""

import logging
import os
import signal
import sys
from typing import TextIO

import click
from click.core import ParameterSource

from graphmem.cli.options import target
from graphmem.cli.output import note


@click.command()
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--cypher", is_flag=True, help="Offer raw Cypher, which on Neo4j sees every namespace.")
@click.option("--session", metavar="ID", help="Act as this session, not as the one that wrote last.")
@click.option(
    "--budget", type=click.IntRange(min=200), default=2_000, metavar="TOKENS", help="The most in one reply."
)
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp, in place of stdio.")
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. Beyond loopback, set GRAPHMEM_MCP_TOKEN.",
)
@click.option("--port", type=click.IntRange(0, 65_535), default=8765, metavar="N", help="0 takes a free one.")
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="Another name by which clients reach the server. Repeatable.",
)
def mcp(
    read_only: bool,
    cypher: bool,
    session: str | None,
    budget: int,
    http: bool,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
) -> None:
    """Serve the memory tools to an MCP host.

    The host starts this command and talks to it over stdio, or with --http connects to it.
    """
    source = click.get_current_context().get_parameter_source
    if not http and any(source(name) != ParameterSource.DEFAULT for name in ("host", "port", "allow_host")):
        raise click.UsageError("--host, --port and --allow-host need --http")
    wire = None if http else _take_stdout()
    # The SDK is slow to import, and no other command needs it.
    from graphmem.integrations.mcp_http import TOKEN_VARIABLE, serve_http
    from graphmem.integrations.mcp_server import serve_stdio, server_of
    from graphmem.integrations.mcp_tools import ServedTools

    logging.basicConfig(format="graphmem: %(message)s")
    opener = target().open
    server = server_of(
        ServedTools(opener, session=session, read_only=read_only, cypher=cypher, budget=budget),
        target().variables() if target().embedder and not read_only else None,
    )
    if wire is None:
        serve_http(
            server,
            host=host,
            port=port,
            names=allow_host,
            token=os.environ.pop(TOKEN_VARIABLE, "").strip(),
            on_listening=lambda url: note(f"Serving namespace {target().namespace!r} at {url}"),
        )
        return
    if sys.stdin.isatty():
        note("Waiting for an MCP host on standard input. Ctrl-C stops; --http serves a URL.")
    # A KeyboardInterrupt would wait for the thread that is reading the next line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(server, wire)


def _take_stdout() -> TextIO:
    """A private copy of standard output. All else that is written there goes to standard error, for good.

    The SDK does this only while it serves, which lets out whatever a library flushes as the process ends.
    """
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    return wire


COMMANDS: list[click.Command] = [mcp]
