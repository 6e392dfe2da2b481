"""The agent's reward and tokens in tau2's results, side by side. tau2 itself shows cost, but not tokens."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

HEAD = (
    "| Agent | Simulations | Not scored | Mean reward | Mean input tokens | Mean output tokens |\n"
    "|---|--:|--:|--:|--:|--:|"
)


def row(results: Mapping[str, Any]) -> str:
    """A simulation that was not scored counts as a reward of 0. Its tokens are unknown, and left out."""
    every = results["simulations"]
    scored = [each for each in every if each.get("reward_info")]
    reward = sum(each["reward_info"]["reward"] for each in scored) / max(len(every), 1)
    tokens = (
        f"{fmean(_tokens(each, kind) for each in scored):,.0f}" if scored else "-"
        for kind in ("prompt_tokens", "completion_tokens")
    )
    agent = results["info"]["agent_info"]["implementation"]
    return f"| {agent} | {len(every)} | {len(every) - len(scored)} | {reward:.3f} | {' | '.join(tokens)} |"


def _tokens(simulation: Mapping[str, Any], kind: str) -> int:
    said = (each for each in simulation["messages"] if each["role"] == "assistant" and each.get("usage"))
    return sum(each["usage"][kind] for each in said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="the results.json of each run")
    print(HEAD)
    for path in parser.parse_args().results:
        try:
            print(row(json.loads(path.read_bytes())))
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"cannot read {path} as the results of a tau2 run: {error!r}")


if __name__ == "__main__":
    main()
