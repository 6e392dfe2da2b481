"""The formats of histories, in the order in which they are tried."""

from graphmem.formats import openai_chat, tau2_bench, tau_bench
from graphmem.formats.shape import Format

FORMATS: tuple[Format, ...] = (
    tau_bench.FORMAT,
    tau2_bench.FORMAT,
    # Last, because many formats are a list of things that have a role.
    openai_chat.FORMAT,
)
