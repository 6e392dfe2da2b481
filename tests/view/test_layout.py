"""The layered layout, run in the browser on seeded graphs."""

import random
from itertools import combinations, pairwise
from pathlib import Path

import pytest

import graphmem.view

SOURCE = (
    (Path(graphmem.view.__file__).parent / "static" / "layout.js").read_text("utf-8").replace("export ", "")
)
RUN = f"""([count, pairs]) => {{
    {SOURCE}
    const nodes = Array.from({{ length: count }}, (_, n) => ({{ width: 180, height: 50 + 15 * (n % 3) }}));
    const label = () => ({{ width: 80, height: 30 }});
    const edges = pairs.map(([a, b]) => ({{ from: nodes[a], to: nodes[b], label: label() }}));
    layOut(nodes, edges);
    const box = (each) => [each.rank, each.y, each.height];
    return edges.map((edge) => [edge.from, ...edge.via, edge.to].map(box));
}}"""


def crossings(paths):
    segments = [segment for path in paths for segment in pairwise(path)]
    return sum(
        a[0] == c[0] and (a[1] - c[1]) * (b[1] - d[1]) < 0 for (a, b), (c, d) in combinations(segments, 2)
    )


def graph(seed, count, extra):
    chance = random.Random(seed)
    pairs = [(chance.randrange(node), node) for node in range(1, count)]
    pairs += [sorted(chance.sample(range(count), 2)) for _ in range(extra)]
    chance.shuffle(pairs)
    return [count, pairs]


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_has_no_crossing(tab, seed):
    assert crossings(tab.evaluate(RUN, graph(seed, 30, 0))) == 0


def test_shared_evidence_is_placed_between_what_cites_it(tab):
    pairs = [(0, 1), (0, 2), (0, 3), (1, 4), (2, 5), (3, 4), (1, 6)]
    assert crossings(tab.evaluate(RUN, [7, pairs])) == 0


@pytest.mark.parametrize("seed", range(3))
def test_edges_run_rightwards_and_no_box_covers_another(tab, seed):
    paths = tab.evaluate(RUN, graph(seed, 25, 15))
    assert all(b[0] == a[0] + 1 for path in paths for a, b in pairwise(path))
    boxes = sorted({tuple(box) for path in paths for box in path})
    assert all(a[1] + a[2] / 2 < b[1] - b[2] / 2 for a, b in pairwise(boxes) if a[0] == b[0])
