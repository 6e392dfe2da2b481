from tests.providers.agents.base import PDF, PNG, Agent, is_ours
from tests.providers.rules import bedrock as rules

IMAGE = {"image": {"format": "png", "source": {"bytes": PNG}}}


class Bedrock(Agent):
    moves = ("call", "call", "call", "talk")

    def opening(self):
        return [self._ask()]

    def check(self, sent):
        rules.check(sent, bound=self.bound)

    def thinking_in(self, messages):
        return [block for each in messages for block in each["content"] if "reasoningContent" in block]

    def marked(self, messages):
        own = [at for at, each in enumerate(messages) if each["role"] == "user" and not is_ours(at, each)]
        lives = dict(zip(reversed(own), reversed(self.marks), strict=False))
        messages = list(messages)
        for at in own:
            blocks = [block for block in messages[at]["content"] if "cachePoint" not in block]
            if at in lives and "document" not in blocks[-1]:
                blocks.append({"cachePoint": {"type": "default", "ttl": lives[at]}})
            messages[at] = {"role": "user", "content": blocks}
        return messages

    def _document(self):
        return {
            "document": {"format": "pdf", "name": self.id("bays").replace("_", " "), "source": {"bytes": PDF}}
        }

    def _ask(self):
        media = self.random.choice([[], [], [IMAGE], [self._document()]])
        return {"role": "user", "content": [{"text": self.words()}, *media]}

    def _answer(self, sent, *blocks):
        if "toolResult" not in sent[-1]["content"][0] or self.chance(0.6):
            words = self.words(20)
            signature = rules.prefix_of(sent, bound=False).sign(words)
            signed = {"reasoningText": {"text": words, "signature": signature}}
            redacted = {"redactedContent": f"{words}|{signature}".encode()}
            blocks = ({"reasoningContent": redacted if self.chance(0.2) else signed}, *blocks)
        return {"role": "assistant", "content": list(blocks)}

    def _result(self, id):
        output = self.output()
        content = self.random.choice(
            [[{"text": output}], [{"json": {"rows": output.split("\n")}}], [{"text": output}, IMAGE]]
        )
        return {"toolResult": {"toolUseId": id, "content": content, "status": "success"}}

    def call(self, sent):
        ids = self.several("tooluse")
        calls = (
            {"toolUse": {"toolUseId": id, "name": "stock", "input": {"bay": self.words(3)}}} for id in ids
        )
        return [self._answer(sent, *calls), {"role": "user", "content": list(map(self._result, ids))}]

    def talk(self, sent):
        return [self._answer(sent, {"text": self.output()}), self._ask()]
