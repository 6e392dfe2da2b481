"""How many made-up secrets leak, what redaction changes in real histories, and what it costs.

python -m benchmarks.redaction [DATA]
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.made_up_secrets import SYNTAXES, Syntaxes, cases, has_leaked
from benchmarks.other_syntaxes import OTHER_SYNTAXES
from graphmem import Memory
from graphmem.rules.redaction import Redactor

FOLDERS = ("tau-bench", "tau2-bench", "claude-code", "codex", "swe-agent", "mini-swe-agent", "atif")
WORST = (
    *("sk-", " sk-a", " eyJaaaaaaaa", "://a:", "password=", "password='", "token=a", "bearer a", " -u a:"),
    *("-----BEGIN PRIVATE KEY-----", "a" * 39 + " ", '"key", ', "token=a1b2c3d4e5f6 ", "mysql ", "\\"),
    *("\x1b[0mtoken=", "1meyJaaaaaaaa", "cookie:a="),
)
EACH = 154
"""Secrets for each syntax: as many of one alphabet as of another."""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def imported(memory: Memory, data: Path) -> None:
    for folder in FOLDERS:
        memory.import_file(data / folder)


def show_leaks(title: str, syntaxes: Syntaxes, seed: int) -> None:
    redactor, made = Redactor(), [*cases(syntaxes, EACH, seed)]
    leaked, first = Counter[str](), 0
    for syntax, _, secret in made:
        text = syntax.replace("§", secret)
        leaked[syntax] += has_leaked(syntax, redactor.text(text))
        first += has_leaked(syntax, str(redactor.first_payload(text)))
    share = leaked.total() / len(made)
    print(f"{title}: {leaked.total()} of {len(made):,} secrets in {len(leaked)} syntaxes leak, {share:.2%}")
    print(f"  by the first release's rules: {first / len(made):.1%}")
    for at, (syntax, count) in enumerate(leaked.most_common()):
        if at == 0 or count > EACH / 20:
            print(f"  {count / EACH:6.1%} {syntax!r}")


def show_real(data: Path) -> None:
    redactor = Redactor()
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
    now = size / seconds(lambda: [*map(redactor.payload, payloads)])
    first = size / seconds(lambda: [*map(redactor.first_payload, payloads)])
    print(f"a scan: {now:.0f} M characters a second, against {first:.0f} by the first release's rules")
    print(f"an import: {on:.1f} s against {off:.1f} s, {on / off:.2f} times")


def show_worst() -> None:
    for piece in WORST:
        texts = (f"\x1b[0m-----BEGIN PRIVATE KEY-----{piece * (n // len(piece))}" for n in (10_000, 100_000))
        short, long = (seconds(partial(Redactor().text, text)) for text in texts)
        print(f"{piece[:16]!r:20} {long * 10:5.2f} s a million; {long / short:4.1f}x at ten times the size")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    show_leaks("first set", SYNTAXES, options.seed)
    show_leaks("second set", OTHER_SYNTAXES, options.seed)
    if options.data:
        show_real(options.data)
    show_worst()


if __name__ == "__main__":
    main()
