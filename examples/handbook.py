"""The task that the framework examples share, and a script that stands in for a model.

The handbook is several times the budget, and the answer is on an early page, so it is folded away before
it is needed.
"""

import re

PAGES = 12
BUDGET = 3_000
TASK = f"Read pages 1 to {PAGES} of the handbook. Then tell me where the spare key is."
FACT = "The spare key is under the blue flowerpot."


def read_page(page: int) -> str:
    """Read one page of the handbook."""
    if not 1 <= page <= PAGES:
        raise ValueError(f"there is no page {page}")
    rules = [f"Rule {page}.{rule}: sweep the hall and water the ferns." for rule in range(1, 41)]
    return "\n".join([*rules[:20], *([FACT] if page == 2 else []), *rules[20:]])


def script(step: int, last_message: str) -> tuple[str, dict] | str:
    """A call, or the reply. It knows the answer only if its last message holds it."""
    if step < PAGES:
        return "read_page", {"page": step + 1}
    if step == PAGES:
        return "memory_grep", {"pattern": "spare key is \\w+"}
    found = re.search(r"The spare key is [\w ]+\.", last_message)
    return found[0] if found else "I could not find it."
