"""Questions about the tool outputs of agent runs, made by rule. Messages and calls are distractors."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.retrieval.corpus import Corpus, Document, Loader, Question
from graphmem import Event, Memory

_RUNS = ("tau-bench", "tau2-bench", "claude-code", "codex", "swe-agent", "mini-swe-agent", "atif")
_PER_KIND = 20
_CHUNK = 1_000
_IDENTIFIER = re.compile(r"(?<![\w/.-])(?:#?[A-Z]+\d[A-Z\d]{3,}|[a-z_]+_\d{4,}|[\w./-]+/\w+\.[a-z]{2,4})\b")
_DEFINITION = re.compile(r"\b(?:def|class|func|function) (\w{6,}) ?[(:]")
_FAILURE = re.compile(r"\b(?:\w*(?:Error|Exception)|error|fatal): [^\n\r\\]{15,100}")


def tool_outputs(data: Path) -> list[Loader]:
    return [partial(_runs, data / name) for name in _RUNS if (data / name).is_dir()]


def _identifier(result: Event, output: str) -> Iterator[str]:
    yield from _IDENTIFIER.findall(output)


def _error(result: Event, output: str) -> Iterator[str]:
    yield from _FAILURE.findall(output)


def _definition(result: Event, output: str) -> Iterator[str]:
    yield from (f"Where is {name} defined?" for name in _DEFINITION.findall(output))


def _field(result: Event, output: str) -> Iterator[str]:
    """A field of a JSON record that begins with its id."""
    try:
        (key, id), *fields = json.loads(output).items()
    except (ValueError, AttributeError):
        return
    if key.endswith("_id"):
        record = key.removesuffix("_id")
        yield from (f"What is the {name.replace('_', ' ')} of {record} {id}?" for name, _ in fields)


def _call(result: Event, output: str) -> Iterator[str]:
    values = result.arguments.values() if isinstance(result.arguments, dict) else ()
    given = " ".join(value for value in values if isinstance(value, str))
    if output and 5 <= len(given) <= 100:
        yield f"What did {result.tool} return for {given}?"


def _words(result: Event, output: str) -> Iterator[str]:
    """A line half remembered: its four longest words, out of order."""
    for line in output.splitlines():
        words = sorted(set(re.findall(r"\b[A-Za-z]{4,}\b", line)))
        if len(words) >= 6 and len(line) <= 200:
            yield " ".join(sorted(words, key=len)[-4:])


_RULES: dict[str, Callable[[Event, str], Iterator[str]]] = {
    "identifier": _identifier,
    "error": _error,
    "definition": _definition,
    "field": _field,
    "call": _call,
    "words": _words,
}


def _runs(folder: Path, memory: Memory) -> Corpus:
    """Any result from which a rule makes the same question is evidence for it."""
    memory.import_file(folder)
    events = [event for event in memory.events() if event.is_content and not event.binary]
    texts = {event.id: str(memory.read(event.id)) for event in events}
    copies = defaultdict(set)
    for id, text in texts.items():
        copies[text].add(id)
    questions = []
    for kind, rule in _RULES.items():
        answers: dict[str, set[str]] = defaultdict(set)
        for result in (event for event in events if event.kind == "tool_result"):
            for text in rule(result, texts[result.id]):
                answers[text] |= copies[texts[result.id]]
        asked = random.Random(0).sample(sorted(answers), min(_PER_KIND, len(answers)))
        questions += (Question(text, kind, [answers[text]]) for text in asked)
    # The baselines too get long outputs in chunks, and equal outputs once.
    documents = [
        Document(event.id, text[start : start + _CHUNK], event.session)
        for text, event in {texts[event.id]: event for event in events}.items()
        for start in range(0, len(text), _CHUNK)
    ]
    return Corpus(documents, questions)
