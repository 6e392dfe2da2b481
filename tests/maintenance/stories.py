"""Seeded histories in which values flow between calls, results supersede, and states rest on both."""

import random

from graphmem import Quote, State

RULES = [{"tool": "read", "reads": ["path"]}, {"tool": "edit", "changes": ["path"]}]


def tell(memory, seed, steps=40, prefix="fact"):
    chance = random.Random(seed)
    sessions = [memory.session("a"), memory.session("b"), memory.session("alone", isolated=True)]
    results, states = [], []
    for step in range(steps):
        session, order = chance.choice(sessions), f"order_{chance.randrange(4)}x"
        action = chance.random()
        if action < 0.15:
            session.message("user", f"What about {order}?")
        elif action < 0.7 or not results:
            tool, found = chance.choice(["read", "read", "edit", "get"]), f"order_{chance.randrange(4)}x"
            at = "2020-01-01" if chance.random() < 0.2 else None
            results.append(session.tool(tool, {"path": order}, f"see {found}", at=at, error=action > 0.65))
        else:
            standing = [id for id in states if not memory.get(id).superseded_by]
            state = State(
                id=f"{prefix}-{step}",
                type="knowledge",
                summary=f"About {order}",
                cites=[Quote(event=chance.choice(results).id, text="see order")],
                derived_from=chance.sample(states, min(len(states), chance.randrange(2))),
                supersedes=chance.sample(standing, min(len(standing), chance.randrange(2))),
            )
            session.update(add=[state])
            states.append(state.id)
            if action > 0.93:
                session.update(update=[{"id": state.id, "summary": "On second thoughts"}])
    return chance
