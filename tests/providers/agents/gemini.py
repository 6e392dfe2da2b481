from tests.providers.agents.base import PDF, PNG, Agent, encoded
from tests.providers.rules import gemini as rules


class Gemini(Agent):
    moves = ("call", "call", "call", "call", "talk", "run_code")
    check = staticmethod(rules.check)

    def opening(self):
        self._snake_case = self.chance(0.5)
        return [self._ask()]

    def _key(self, first, second):
        """The REST API spells keys in camel case, and the Python SDK in snake case."""
        return f"{first}_{second}" if self._snake_case else first + second.title()

    def _signed(self, part):
        return part | {self._key("thought", "signature"): self.opaque(90)}

    def _ask(self):
        kind, data = self.random.choice([("image/png", PNG), ("application/pdf", PDF)])
        media = {self._key("inline", "data"): {self._key("mime", "type"): kind, "data": encoded(data)}}
        return {"role": "user", "parts": [{"text": self.words()}, *[media] * self.chance(0.3)]}

    def call(self, sent):
        names = [
            {"name": name} | ({"id": name} if self._snake_case else {}) for name in self.several("stock")
        ]
        first, *others = (
            {self._key("function", "call"): {**each, "args": {"bay": self.words(3)}}} for each in names
        )
        thought = [{"text": self.words(30), "thought": True}] * self.chance(0.4)
        results = [
            {self._key("function", "response"): {**each, "response": self._response()}} for each in names
        ]
        return [
            {"role": "model", "parts": [*thought, self._signed(first), *others]},
            {"role": "user", "parts": results},
        ]

    def _response(self):
        return (
            {"output": self.output()} if self.chance(0.6) else {"rows": self.output().split("\n"), "ok": True}
        )

    def talk(self, sent):
        return [{"role": "model", "parts": [self._signed({"text": self.output()})]}, self._ask()]

    def run_code(self, sent):
        code = {self._key("executable", "code"): {"language": "PYTHON", "code": self.words()}}
        ran = {"outcome": "OUTCOME_OK", "output": self.output()}
        result = {"code_execution_result" if self._snake_case else "codeExecutionResult": ran}
        return [{"role": "model", "parts": [code, result, {"text": self.words()}]}, self._ask()]
