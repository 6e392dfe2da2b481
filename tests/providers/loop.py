"""An agent's loop around `compact`, in which the provider checks every request."""

from collections import Counter
from copy import deepcopy

from graphmem import Memory


def run(agent, folder, *, steps, budgets, hand_back=False, restarts=(), **options):
    """Gives each request. `budgets` has the budget from each step on. Before the first, nothing compacts."""
    memory, budget = Memory.open(folder), None
    messages, requests = agent.opening(), []
    try:
        for step in range(steps):
            if step in restarts:
                memory.close()
                memory = Memory.open(folder)
            budget = budgets.get(step, budget)
            sent = given = agent.marked(messages)
            if budget:
                untouched = deepcopy(given)
                sent = memory.session("run").compact(given, budget, **options)
                assert given == untouched, "compact changed the caller's list"
            requests.append(sent)
            agent.check(sent)
            standing = iter(agent.standing(sent))
            lost = [part for part in agent.in_force if part not in standing]
            assert not lost, f"no longer in force at step {step}: {lost[0]}"
            messages = [*(sent if hand_back else messages), *agent.step(sent)]
        _check_log(memory)
    finally:
        memory.close()
    return requests


def _check_log(memory):
    """The agents number all that they write, so a text that is logged twice was doubled."""
    texts = [str(memory.read(event.id)) for event in memory.events()]
    assert not [text for text in texts if "memory_disclose" in text], "our own words were logged"
    doubled = [text for text, times in Counter(texts).items() if times > 1 and "note_" in text]
    assert not doubled, f"logged twice: {doubled[0][:200]}"


def is_folded(request):
    return "[Folded into memory" in str(request)
