"""The terms of a query that tell sessions apart. A bug report has hundreds, and most say little."""

import math
from collections import Counter

from graphmem.log.view import View
from graphmem.rules.terms import rarity, terms
from graphmem.search.query import STOP_WORDS, Query

_MOST_COUNTED = 3_000
_MOST_TERMS = 64
COMMON = 4_000
"""A term that is in this many passages is not looked up."""
_MOST_POSTINGS = 12_000


def telling_terms(view: View, query: Query) -> tuple[dict[str, float], bool]:
    """Each term with its weight in the query, and whether any was left out for being common.

    The rare and the repeated come first, until the passages that have them would be too many to read.
    """
    said = Counter(terms(query.text).split())
    wanted = [term for term, _ in said.most_common() if term not in STOP_WORDS] or [*said]
    counts = view.count_passages(wanted[:_MOST_COUNTED], COMMON)
    weights = {term: 1 + math.log(said[term]) for term, count in counts.items() if 0 < count < COMMON}
    chosen, left = dict[str, float](), _MOST_POSTINGS
    for term in sorted(weights, key=lambda each: (-weights[each] * rarity(counts[each], 2 * COMMON), each)):
        if counts[term] <= left and len(chosen) < _MOST_TERMS:
            chosen[term] = weights[term]
            left -= counts[term]
    return chosen, COMMON in counts.values()
