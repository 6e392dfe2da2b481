"""An embedder whose vectors never change, since a committed store holds some of them."""

TOPICS = (("hotel", "lodging"), ("cancel", "refund"), ("ferry", "boat"))


class Topics:
    name = "topics"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return [[0.1, *(float(any(w in text.lower() for w in words)) for words in TOPICS)] for text in texts]
