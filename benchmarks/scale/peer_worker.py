"""Write each call that arrives on standard input to Mem0 and to LangGraph, and answer with the times.

It runs under an interpreter that need not have graphmem.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any


def _milliseconds(write: Callable[..., object], *arguments: Any, **options: Any) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    write(*arguments, **options)
    return 1_000 * (time.perf_counter() - wall), 1_000 * (time.process_time() - processor)


def _mem0(folder: str, model: str) -> Any:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=f"{folder}/mem0")
    vectors = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
    return import_module("mem0").Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            # It wants a model's client, which `infer=False` never calls.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
        }
    )


def main(folder: str, model: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    mem0 = _mem0(folder, model)
    opening = import_module("langgraph.store.sqlite").SqliteStore.from_conn_string
    with opening(f"{folder}/langgraph.sqlite") as store:
        store.setup()
        for number, line in enumerate(sys.stdin):
            session, tool, arguments, output = json.loads(line)
            value = {"tool": tool, "arguments": arguments, "output": output}
            costs = (
                _milliseconds(mem0.add, f"{tool} {arguments}\n{output}", run_id=session, infer=False),
                _milliseconds(store.put, (session,), str(number), value),
            )
            print(json.dumps(costs), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
