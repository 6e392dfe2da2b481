"""Tokens, cost and what stays in view, for `compact` and for the policies that agents use without it."""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.replay.baselines import full_history, mask_old_results, sliding_window
from benchmarks.replay.measure import Policy, Totals, count_tokens
from benchmarks.replay.runs import Message, blocks_of, coding_runs, tau_bench_runs
from graphmem import Memory, MemoryTools


def table(runs: dict[str, list[Message]], budget: int, memory: Memory) -> None:
    def compact(counter: Callable[[str], int] | None, room: int, name: str) -> Policy:
        session = memory.namespace(f"{budget} {room} {bool(counter)} {name}").session(name)
        return partial(session.compact, budget=room, count_tokens=counter)

    tools = MemoryTools(memory.session("tools"))
    extra = count_tokens(tools.instructions + json.dumps(tools.schemas("openai-chat")))
    policies: dict[str, tuple[Callable[[str], Policy], int]] = {
        "Full history": (lambda _: full_history, 0),
        "Mask all but the last 10 results (no budget)": (lambda _: mask_old_results, 0),
        "Sliding window": (lambda _: partial(sliding_window, budget=budget), 0),
        "graphmem": (partial(compact, count_tokens, budget), 0),
        f"graphmem, with its tools' {extra:,} tokens": (
            partial(compact, count_tokens, budget - extra),
            extra,
        ),
        "graphmem, counting by its own estimate": (partial(compact, None, budget), 0),
    }
    print("| Policy | Tokens | Cost | Identifiers in view | Lines in view | Largest context |")
    print("|---|--:|--:|--:|--:|--:|")
    full, out_of_view, found = None, 0, 0
    for title, (policy, fixed) in policies.items():
        totals = Totals()
        for name, run in runs.items():
            missed = totals.replay(run, policy(name), fixed)
            if title == "graphmem":
                log = memory.namespace(f"{budget} {budget} True {name}")
                out_of_view += len(missed)
                found += sum(is_found(log, text, before) for text, before in missed)
        full = full or totals
        seen = (f"{totals.seen[kind] / most:.3f}" if most else "none" for kind, most in full.seen.items())
        ratios = f"{totals.tokens / full.tokens:.3f} | {totals.cost / full.cost:.3f}"
        print(f"| {title} | {ratios} | {' | '.join(seen)} | {totals.largest:,} |", flush=True)
    print(f"\nOne grep finds {found:,} of the {out_of_view:,} identifiers and lines that were out of view.\n")


def is_found(memory: Memory, text: str, call: Message) -> bool:
    """Whether a grep finds the text in what was logged before the call that wanted it."""
    ids = {each.get("id") for each in (*call.get("tool_calls", ()), *blocks_of(call))} - {None}
    calls = memory.events(kind="tool_call")
    first = next((event.seq for event in calls if event.fields.get("call_id") in ids), memory.seq + 1)
    return bool(memory.as_of(first - 1).grep(text, literal=True, limit=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--budget", type=int, default=16_000)
    parser.add_argument(
        "--tau-budget", type=int, default=4_000, help="a second, tighter budget for tau-bench"
    )
    parser.add_argument("--only", choices=["coding", "tau-bench"])
    options = parser.parse_args()
    parts = [
        ("coding", coding_runs, options.budget),
        ("tau-bench", tau_bench_runs, options.budget),
        ("tau-bench", tau_bench_runs, options.tau_budget),
    ]
    for name, load, budget in parts:
        if options.only in (None, name):
            runs = load(options.data)
            print(f"## {name}: {len(runs)} runs, a budget of {budget:,}\n")
            with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
                table(runs, budget, memory)


if __name__ == "__main__":
    main()
