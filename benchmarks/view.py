"""How fast the explorer opens, in headless Chromium.

The first view is timed from opening the memory until the timeline and a node are drawn, for 1,000 and
100,000 events in turn. Then a span near the end of a 20 MB output is opened, while the browser reports
each task that holds the page for 50 ms or more.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.corpus import add_arguments, corpus
from graphmem import Memory, Quote, State
from tests.support.browser import chromium, serving

SIZES = (1_000, 100_000)
LINES = {"16 kB": 400, "20 MB": 500_000}
DRAWN = "document.querySelector('aside a.row') && document.querySelector('.subject h1') && "
DRAWN += "!document.querySelector('[aria-busy]')"
WATCH = """() => {
    window.longest = 0;
    const note = (all) => (longest = Math.max(longest, ...all.getEntries().map((task) => task.duration)));
    new PerformanceObserver(note).observe({ type: "longtask" });
}"""


def first_view(page: Page, folder: Path) -> float:
    page.goto("about:blank")
    began = time.perf_counter()
    with Memory.open(folder, create=False) as memory, serving(memory) as server:
        page.goto(server.url)
        page.wait_for_function(f"() => {DRAWN}")
        return time.perf_counter() - began


def open_output(page: Page, lines: int) -> tuple[float, float]:
    """Seconds from the click to the highlight, and the longest task in milliseconds."""
    output = "".join(f"line {n:07} of a long log, all is well\n" for n in range(lines)) + "the one failure\n"
    with tempfile.TemporaryDirectory() as folder, Memory.open(folder) as memory, serving(memory) as server:
        session = memory.session("build")
        quote = Quote(event=session.tool("read_log", {}, output).id, text="the one failure")
        session.update(add=[State(id="failure", type="knowledge", summary="One failure", cites=[quote])])
        page.goto(server.url)
        page.wait_for_function(f"() => {DRAWN}")
        page.evaluate(WATCH)
        began = time.perf_counter()
        page.locator("a.edge", has_text="cites").click()
        page.wait_for_function("() => document.querySelector('.lines mark')")
        seconds = time.perf_counter() - began
        page.wait_for_timeout(500)
        return seconds, page.evaluate("() => longest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    folders = [corpus(options.data, options.cache, size) for size in SIZES]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()
        first_view(page, folders[0])
        runs = [[first_view(page, folder) for folder in folders] for _ in range(options.runs)]
        small, large = map(statistics.median, zip(*runs, strict=True))
        print(f"first view: {small:.2f} s at {SIZES[0]:,} events, {large:.2f} s at {SIZES[1]:,}")
        print(f"ratio {large / small:.2f} (target: at most 2)")
        for size, lines in LINES.items():
            seconds, longest = open_output(page, lines)
            held = f"{longest:.0f} ms" if longest else "under 50 ms"
            print(f"{size} output: highlighted in {seconds:.2f} s, longest task {held}")


if __name__ == "__main__":
    main()
