"""LoCoMo and LongMemEval, with their authors' questions and evidence labels."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from dateutil.parser import parse

from benchmarks.retrieval.corpus import Corpus, Document, Loader, Question
from graphmem import Memory

_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


def locomo(data: Path) -> list[Loader]:
    return [partial(_conversation, sample) for file in _read(data / "locomo") for sample in file]


def longmemeval(data: Path) -> list[Loader]:
    """Questions that have no answer are left out, as in the authors' own retrieval scores."""
    samples = _read(data / "longmemeval")
    return [partial(_haystack, sample) for sample in samples if not sample["question_id"].endswith("_abs")]


def _read(folder: Path) -> list[Any]:
    return [json.loads(file.read_bytes()) for file in sorted(folder.glob("*.json"))]


def _conversation(sample: dict[str, Any], memory: Memory) -> Corpus:
    conversation, documents, ids = sample["conversation"], [], {}
    for name in filter(re.compile(r"session_\d+").fullmatch, conversation):
        session, at = memory.session(name), parse(conversation[f"{name}_date_time"])
        for turn in conversation[name]:
            speaker = turn["speaker"]
            text = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
            ids[turn["dia_id"]] = id = session.message("user", text, name=speaker, at=at).id
            documents.append(Document(id, f"{speaker}: {text}", name, speaker))
    questions = []
    for each in sample["qa"]:
        turns = ids.keys() & re.findall(r"D\d+:\d+", " ".join(each["evidence"]))
        if turns and (kind := _CATEGORIES.get(each["category"])):
            questions.append(Question(each["question"], kind, [{ids[turn]} for turn in turns]))
    return Corpus(documents, questions)


def _haystack(sample: dict[str, Any], memory: Memory) -> Corpus:
    documents, evidence = [], []
    times = (parse(text, fuzzy=True) for text in sample["haystack_dates"])
    dated = zip(times, sample["haystack_sessions"], strict=True)
    # Sessions are numbered, because the data's own ids give the answer away.
    for number, (at, turns) in enumerate(sorted(dated, key=lambda each: each[0])):
        session = memory.session(f"session-{number}")
        for turn in turns:
            id = session.message(turn["role"], turn["content"], at=at).id
            documents.append(Document(id, turn["content"], session.id))
            if turn.get("has_answer"):
                evidence.append({id})
    return Corpus(documents, [Question(sample["question"], sample["question_type"], evidence)])
