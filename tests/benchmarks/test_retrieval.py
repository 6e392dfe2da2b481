import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.retrieval.corpus import Question
from benchmarks.retrieval.models import CachedEmbedder

LOCOMO = {
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "A", "dia_id": "D1:1", "text": "Which instrument do you play?"},
            {"speaker": "B", "dia_id": "D1:2", "text": "The cello."},
        ],
    },
    "qa": [
        {"question": "Which instrument is played?", "evidence": ["D1:2"], "category": 4},
        {"question": "This has no answer", "evidence": ["D1:1"], "category": 5},
        {"question": "This names no turn", "evidence": ["D9:9"], "category": 4},
    ],
}
LONGMEMEVAL = {
    "question_id": "1",
    "question_type": "single-session-user",
    "question": "What did I bake?",
    "haystack_dates": ["2023/05/20 (Sat) 07:47"],
    "haystack_sessions": [[{"role": "user", "content": "I baked bread", "has_answer": True}]],
}
RUN = [
    {"role": "user", "content": "Where is it?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": '{"order_id": "#W12345", "status": "sent"}'},
]


def benchmark(folder):
    command = [sys.executable, "-m", "benchmarks.retrieval", folder, "--no-embeddings", "--no-reranker"]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)


def test_the_benchmark_scores_each_data_set(tmp_path):
    for name, content in {"locomo": [LOCOMO], "longmemeval": LONGMEMEVAL, "tau-bench": RUN}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "data.json").write_text(json.dumps(content))
    done = benchmark(tmp_path)
    assert done.returncode == 0, done.stderr
    _, locomo, longmemeval, tools = done.stdout.split("## ")
    assert "| BM25 with stemming | 1 | 0.000 |" in locomo
    assert "| without `reply` | 1 |" in locomo
    for table, questions in ((locomo, 1), (longmemeval, 1), (tools, 2)):
        assert f"| graphmem, no embeddings, embedded | {questions} | 1.000 |" in table


def test_a_folder_with_no_data_is_named(tmp_path):
    assert f"{tmp_path} holds none of" in benchmark(tmp_path).stderr


def test_any_copy_of_a_piece_of_evidence_counts_within_the_first_ten():
    question = Question("?", "kind", [{"a", "copy"}, {"b"}])
    ids = ["other", "copy", "a", *["other"] * 7, "b"]
    assert (question.recall(ids), question.reciprocal_rank(ids)) == (0.5, 0.5)


def test_a_text_is_embedded_once_across_runs(tmp_path):
    seen = []

    def encode(texts):
        seen.extend(texts)
        return np.array([[len(text)] for text in texts], np.float32)

    for texts in (["a", "bb", "a"], ["ccc", "bb"]):
        with closing(sqlite3.connect(tmp_path / "cache")) as cache:
            embedder = CachedEmbedder(cache)
            embedder._model = SimpleNamespace(of_texts=encode)
            assert embedder.embed(texts).tolist() == [[len(text)] for text in texts]
    assert seen == ["a", "bb", "ccc"]
