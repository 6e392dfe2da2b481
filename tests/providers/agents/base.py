"""What the agents share: seeded words, and the steps of a loop."""

import base64
import itertools
import random

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PDF = b"%PDF-1.4\n" + b"0 0 m 10 10 l S\n" * 200
_WORDS = ("crate", "bay", "dock", "ship", "late", "full", "count", "north", "label", "pallet", "the", "is")


def encoded(data):
    return base64.b64encode(data).decode()


class Agent:
    """A model and its caller. `moves` names the methods that a step is drawn from."""

    moves = ()

    def __init__(self, seed, *, moves=None, bound=True, marks=()):
        """`marks` has the lifetime of each cache mark that the caller keeps on its last messages."""
        self.random, self.bound, self.marks = random.Random(seed), bound, marks
        self.moves = moves or self.moves
        self.in_force = []
        """What every later request must still hold, in this order."""
        self._numbers = itertools.count(1)
        self._next = None

    def step(self, sent):
        """The model's answer to a request, and what the caller adds to it."""
        move, self._next = self._next or getattr(self, self.random.choice(self.moves)), None
        return move(sent)

    @property
    def is_busy(self):
        """Whether the next step is already settled, as when a program waits for a result."""
        return self._next is not None

    def then(self, move):
        self._next = move

    def marked(self, messages):
        return messages

    def standing(self, sent):
        """The parts of a request among which `in_force` is looked for."""
        return sent

    def thinking_in(self, messages):
        """The thinking that is bound to a prefix."""
        return []

    def keep(self, part):
        self.in_force.append(part)
        return part

    def id(self, prefix):
        return f"{prefix}_{next(self._numbers)}"

    def words(self, count=12):
        return " ".join([self.id("note"), *self.random.choices(_WORDS, k=count)])

    def output(self, lines=None):
        lines = lines or self.random.choice([1, 3, 10, 10, 25, 25, 300])
        return "\n".join(self.words(10) for _ in range(lines))

    def opaque(self, size):
        return encoded(self.random.randbytes(size))

    def chance(self, share):
        return self.random.random() < share

    def several(self, prefix):
        return [self.id(prefix) for _ in range(self.random.choice([1, 1, 1, 2, 4]))]


def is_ours(at, message):
    """Whether the caller leaves a message's cache marks alone: the opening, and digests."""
    return at == 0 or "[Folded into memory" in str(message)
