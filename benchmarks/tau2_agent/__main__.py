"""tau2's command line, with graphmem's agents among the choices of --agent. Other arguments go to tau2."""

import argparse
import os
import sys
from importlib.util import find_spec

from graphmem import GraphmemError, Memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, add_help="run" not in sys.argv)
    parser.add_argument("--store", default="tau2.graphmem", help="where each simulation gets a namespace")
    parser.add_argument("--budget", type=int, default=16_000, help="the most tokens in one prompt")
    options, sys.argv[1:] = parser.parse_known_args()
    if any(each.startswith("--workers") for each in sys.argv):
        parser.error("tau2's worker processes would not know these agents; use --max-concurrency")
    if not find_spec("tau2"):
        parser.error("tau2-bench is not installed; see docs/paper-benchmarks.md")

    # litellm otherwise downloads each of these.
    for table in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES"):
        os.environ.setdefault(f"LITELLM_LOCAL_{table}", "True")
    import litellm
    from tau2 import cli

    from benchmarks.tau2_agent.harness import register

    litellm.telemetry = False
    try:
        with Memory.open(options.store) as memory:
            register(memory, options.budget)
            cli.main()
    except GraphmemError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
