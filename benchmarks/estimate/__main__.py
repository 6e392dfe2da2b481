"""Fit the default estimate of tokens, or measure it. docs/tokens.md has the results."""

import argparse
import zlib
from pathlib import Path

from benchmarks.estimate import accuracy, learning
from benchmarks.estimate.fit import fit, sample
from benchmarks.replay.runs import run_in
from graphmem.rendering.estimate import WEIGHTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"), help="gettext catalogues")
    parser.add_argument("--budget", type=int, default=16_000)
    commands = parser.add_subparsers(dest="command", required=True)
    fitting = commands.add_parser("fit", help="rewrite the weights in the package")
    fitting.add_argument("data", type=Path, help="the folder of data sets")
    measuring = commands.add_parser("accuracy", help="compare the estimate with real tokenizers")
    measuring.add_argument("runs", type=Path, nargs="+", help="Claude Code transcripts")
    simulating = commands.add_parser("learning", help="replay runs to a simulated provider")
    simulating.add_argument("runs", type=Path, nargs="+", help="Claude Code transcripts")
    options = parser.parse_args()
    if options.command == "fit":
        WEIGHTS.write_bytes(zlib.compress(fit(sample(options.data, options.locales)), 9))
    elif options.command == "learning":
        learning.table([*map(run_in, options.runs)], options.budget)
    else:
        accuracy.table([*map(run_in, options.runs)], options.locales, options.budget)


if __name__ == "__main__":
    main()
