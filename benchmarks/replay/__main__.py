"""Tokens, cost and what stays in view, for `compact` and for the policies that agents use without it."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.replay.baselines import full_history, mask_old_results, sliding_window
from benchmarks.replay.facts import Cut, cuts, in_view, share_of
from benchmarks.replay.measure import Policy, Totals, count_tokens
from benchmarks.replay.runs import Message, blocks_of, coding_runs, format_of, tau_bench_runs
from graphmem import Memory, MemoryTools

POLICIES = ("mask", "window", "graphmem", "tools", "tokenizer")


def table(
    runs: dict[str, list[Message]], labelled: list[Cut], budget: int, memory: Memory, chosen: list[str]
) -> None:
    """A row for the full history, which the others are ratios to, and one for each chosen policy."""

    def policy_of(key: str, name: str) -> Policy:
        if key in baselines:
            return baselines[key]
        session = memory.namespace(f"{key} {name}").session(name)
        return partial(session.compact, **{"budget": budget} | options[key])

    tools = MemoryTools(memory.session("tools"))
    extra = count_tokens(tools.instructions + json.dumps(tools.schemas("openai-chat")))
    baselines = {
        "full": full_history,
        "mask": mask_old_results,
        "window": partial(sliding_window, budget=budget),
    }
    options = {
        "graphmem": {},
        "tools": {"budget": budget - extra},
        "tokenizer": {"count_tokens": count_tokens},
    }
    titles = {
        "full": "Full history",
        "mask": "Mask all but the last 10 results (no budget)",
        "window": "Sliding window",
        "graphmem": "graphmem",
        "tools": f"graphmem, with its tools' {extra:,} tokens",
        "tokenizer": "graphmem, given the tokenizer",
    }
    columns = (
        "Facts in view",
        "Tokens",
        "Cost",
        "Cost, any prefix cached",
        "Identifiers in view",
        "Lines in view",
    )
    print(f"| Policy | {' | '.join(columns)} | Largest context |\n|---|{'--:|' * (len(columns) + 1)}")
    full, found, by_kind = None, [], {}
    for key in ("full", *chosen):
        totals = Totals()
        for name, run in runs.items():
            missed = totals.replay(run, policy_of(key, name), extra if key == "tools" else 0)
            if key == "graphmem":
                found += (is_found(memory.namespace(f"{key} {name}"), *each) for each in missed)
        full = full or totals
        paid = (totals.tokens / full.tokens, totals.cost / full.cost, totals.prefix_cost / full.prefix_cost)
        seen = (f"{totals.seen[kind] / most:.3f}" if most else "none" for kind, most in full.seen.items())
        by_kind[titles[key]] = facts = in_view(
            labelled, lambda run, key=key: policy_of(key, f"cuts of {run}")
        )
        cells = (
            titles[key],
            share_of(facts),
            *(f"{ratio:.3f}" for ratio in paid),
            *seen,
            f"{totals.largest:,}",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    if found:
        print(f"\nOne grep finds {sum(found):,} of the {len(found):,} identifiers and lines out of view.")
    if labelled:
        kinds = sorted(facts)
        print(f"\n| Facts in view | {' | '.join(kinds)} |\n|---|{'--:|' * len(kinds)}")
        for title, facts in by_kind.items():
            print(
                f"| {title} | {' | '.join(f'{sum(facts[kind])} of {len(facts[kind])}' for kind in kinds)} |"
            )
    print()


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
    parser.add_argument("--policy", choices=POLICIES, action="append", help="run only this one; may repeat")
    parser.add_argument("--format", choices=["anthropic", "openai-chat"], help="only the runs in this format")
    options = parser.parse_args()
    parts = [
        ("coding", coding_runs, options.budget),
        ("tau-bench", tau_bench_runs, options.budget),
        ("tau-bench", tau_bench_runs, options.tau_budget),
    ]
    for name, load, budget in parts:
        if options.only in (None, name):
            runs = {
                title: run
                for title, run in load(options.data).items()
                if options.format in (None, format_of(run))
            }
            if not runs:
                continue
            print(f"## {name}: {len(runs)} runs, a budget of {budget:,}\n")
            with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory:
                table(
                    runs,
                    [*cuts(options.data)] if name == "coding" else [],
                    budget,
                    memory,
                    options.policy or list(POLICIES),
                )


if __name__ == "__main__":
    main()
