"""What redaction changes in real histories, what it costs, and whether any text makes it slow.

python -m benchmarks.redaction DATA
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from graphmem import Memory
from graphmem.rules.redaction import Redactor

FOLDERS = ("tau-bench", "tau2-bench", "claude-code", "codex", "swe-agent", "mini-swe-agent", "atif")
WORST = (
    *("sk-", " sk-a", " eyJaaaaaaaa", "://a:", "password=", "password='", "token=a", "bearer a", " -u a:"),
    *("-----BEGIN PRIVATE KEY-----", "a" * 39 + " ", '"key", ', "token=a1b2c3d4e5f6 "),
)


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def imported(memory: Memory, data: Path) -> None:
    for folder in FOLDERS:
        memory.import_file(data / folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, redactor = parser.parse_args().data, Redactor()
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(Path(folder, "off")) as plain,
        Memory.open(Path(folder, "on")) as redacting,
    ):
        redacting.configure(redact=True)
        off, on = (seconds(partial(imported, memory, data)) for memory in (plain, redacting))
        payloads = [plain.read(event.id) for event in plain.events()]
        fields = zip(plain.events(), redacting.events(first=2), strict=True)
        changed = sum((a.sha256, a.fields) != (b.sha256, b.fields) for a, b in fields)
    size = sum(map(len, payloads)) / 1e6
    print(f"{changed} of {len(payloads):,} events ({size:.1f} million characters) are changed")
    print(f"a scan: {size / seconds(lambda: [*map(redactor.payload, payloads)]):.0f} M characters a second")
    print(f"an import: {on:.1f} s against {off:.1f} s, {on / off:.2f} times")
    for piece in WORST:
        texts = (f"-----BEGIN PRIVATE KEY-----{piece * (n // len(piece))}" for n in (50_000, 500_000))
        short, long = (seconds(partial(redactor.text, text)) for text in texts)
        print(f"{piece[:16]!r:20} {long * 2:5.2f} s a million; {long / short:4.1f}x at ten times the size")


if __name__ == "__main__":
    main()
