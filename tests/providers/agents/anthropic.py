from tests.providers.agents.base import PDF, PNG, Agent, encoded, is_ours
from tests.providers.rules import anthropic as rules
from tests.providers.rules.common import without

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": encoded(PNG)}}
DOCUMENT = {
    "type": "document",
    "source": {"type": "base64", "media_type": "application/pdf", "data": encoded(PDF)},
}


def text(words):
    return {"type": "text", "text": words}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


class Claude(Agent):
    moves = (
        *["call"] * 5,
        *("talk", "talk", "only_think", "instruct", "fetch", "search", "program", "pause", "mcp", "run_on"),
        *("summarize", "cite"),
    )

    def opening(self):
        if self.bound and "summarize" in self.moves and self.chance(0.15):
            self.moves = [move for move in self.moves if move != "summarize"]
            block = {"type": "compaction", "content": self.words(40), "signature": self.opaque(30)}
            return [{"role": "assistant", "content": [self.keep(block)]}, user(text(self.words()))]
        return [{"role": "user", "content": self.random.choice([self.words(), [text(self.words()), IMAGE]])}]

    def check(self, sent):
        rules.check(sent, bound=self.bound)

    def standing(self, sent):
        return [block for _, block in rules.read_by_model(sent)]

    def thinking_in(self, messages):
        return [block for block in self.standing(messages) if block["type"] in rules.THINKING]

    def marked(self, messages):
        messages = [
            each if is_ours(at, each) else without(each, "cache_control") for at, each in enumerate(messages)
        ]
        own = [at for at, each in enumerate(messages) if each["role"] == "user" and not is_ours(at, each)]
        for at, life in zip(reversed(own), reversed(self.marks), strict=False):
            *blocks, last = rules.blocks_of(messages[at])
            messages[at] = user(*blocks, last | {"cache_control": {"type": "ephemeral", "ttl": life}})
        return messages

    def answer(self, sent, *blocks, think=None):
        """An assistant message. Each None among the blocks becomes thinking, signed over all before it."""
        opens = not any("tool_use_id" in block for block in rules.turns_of(sent)[-1][1])
        message = {"role": "assistant", "content": []}
        for block in (None, *blocks) if (opens or self.chance(0.6) if think is None else think) else blocks:
            message["content"].append(block or self._thinking([*sent, message]))
        return message

    def _thinking(self, before):
        words = self.words(20)
        signature = rules.prefix_of(before, bound=False).sign(words)
        if self.chance(0.2):
            return {"type": "redacted_thinking", "data": f"{words}|{signature}"}
        return {"type": "thinking", "thinking": words, "signature": signature}

    def _use(self, id, **more):
        return {"type": "tool_use", "id": id, "name": "stock", "input": {"bay": self.words(3)}, **more}

    def _server_use(self, name):
        return {
            "type": "server_tool_use",
            "id": self.id("srvtoolu"),
            "name": name,
            "input": {"q": self.words(3)},
        }

    def _result(self, id, **more):
        output = self.output()
        content = self.random.choice([output, output, [text(output)], [text(output), IMAGE], [DOCUMENT]])
        return {"type": "tool_result", "tool_use_id": id, "content": content, **more}

    def _ask(self):
        return user(*[DOCUMENT] * self.chance(0.1), text(self.output(self.random.choice([1, 1, 1, 200]))))

    def call(self, sent):
        ids = self.several("toolu")
        said = [text(self.words())] * self.chance(0.5)
        return [self.answer(sent, *said, *map(self._use, ids)), user(*map(self._result, ids))]

    def talk(self, sent):
        return [self.answer(sent, text(self.output(3))), self._ask()]

    def only_think(self, sent):
        """An answer that ran out of tokens."""
        return [self.answer(sent, think=True), self._ask()]

    def instruct(self, sent):
        if self.chance(0.3):
            return [
                *self.talk(sent),
                {"role": "system", "content": self.words(), "clear_at": "next_user_message"},
            ]
        removal = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": self.id("tool")}}
        block = self.keep(self.random.choice([text(self.words()), removal]))
        return [*self.talk(sent), {"role": "system", "content": [block]}]

    def _fetched(self, call):
        source = {"type": "text", "media_type": "text/plain", "data": self.output(400)}
        document = self.random.choice(
            [{"type": "document", "source": source, "title": self.id("page")}] * 3 + [DOCUMENT]
        )
        content = {"type": "web_fetch_result", "url": "https://example.com/bays", "content": document}
        return {"type": "web_fetch_tool_result", "tool_use_id": call["id"], "content": content}

    def fetch(self, sent):
        call = self._server_use("web_fetch")
        return [self.answer(sent, call, self._fetched(call), None, text(self.words())), self._ask()]

    def search(self, sent):
        call = self._server_use("web_search")
        pages = [{"url": f"https://example.com/{self.id('page')}", "title": self.words(4)} for _ in range(10)]
        found = [
            {"type": "web_search_result", "encrypted_content": self.opaque(1500), **each} for each in pages
        ]
        cited = {
            "type": "web_search_result_location",
            "cited_text": "full",
            "encrypted_index": "Eo8B",
            **pages[7],
        }
        result = {"type": "web_search_tool_result", "tool_use_id": call["id"], "content": found}
        return [self.answer(sent, call, result, text(self.words()) | {"citations": [cited]}), self._ask()]

    def cite(self, sent):
        """The user gives a document, and the next answer points to it by its number in the request."""
        source = {"type": "text", "media_type": "text/plain", "data": self.output(5)}
        given = {
            "type": "document",
            "source": source,
            "title": self.id("file"),
            "citations": {"enabled": True},
        }

        def quote(sent):
            titles = rules.titles_in(sent)
            span = {"type": "char_location", "cited_text": "note", "start_char_index": 0, "end_char_index": 4}
            cited = [
                span | {"document_index": at, "document_title": it} for at, it in enumerate(titles) if it
            ]
            return [self.answer(sent, text(self.words()) | {"citations": cited[-1:] or None}), self._ask()]

        self.then(quote)
        return [self.answer(sent, text(self.words())), user(given, text(self.words()))]

    def pause(self, sent):
        call = self._server_use("web_fetch")
        self.then(
            lambda s: [self.answer(s, self._fetched(call), text(self.words()), think=False), self._ask()]
        )
        return [self.answer(sent, call)]

    def mcp(self, sent):
        call = self._server_use("stock") | {"type": "mcp_tool_use", "server_name": "port"}
        result = {"type": "mcp_tool_result", "tool_use_id": call["id"], "content": [text(self.output())]}
        return [self.answer(sent, call, result, text(self.words())), self._ask()]

    def program(self, sent):
        """Code that runs on the server, and calls the caller's tools over several requests."""
        code = self._server_use("code_execution")
        caller = {"type": "code_execution_20260120", "tool_id": code["id"]}

        def go_on(sent, *first):
            if first or self.chance(0.7):
                self.then(go_on)
                id = self.id("toolu")
                call = self.answer(sent, *first, self._use(id, caller=caller), think=bool(first))
                return [call, user(self._result(id, content=self.output()))]
            ran = {"type": "code_execution_result", "stdout": self.output(), "stderr": "", "return_code": 0}
            result = {
                "type": "code_execution_tool_result",
                "tool_use_id": code["id"],
                "content": ran | {"content": []},
            }
            return [self.answer(sent, result, text(self.words()), think=False), self._ask()]

        return go_on(sent, code)

    def run_on(self, sent):
        """A call that stays open, and gets its last result a step later."""
        id = self.id("toolu")

        def finish(sent):
            answer, results = self.call(sent)
            return [answer, user(*results["content"], self._result(id, status="completed"))]

        self.then(finish)
        return [self.answer(sent, self._use(id)), user(self._result(id, status="running"))]

    def summarize(self, sent):
        """Server-side compaction at a threshold, which stands for all before it."""
        self.in_force.clear()
        block = self.keep(
            {"type": "compaction", "content": self.words(60), "encrypted_content": self.opaque(60)}
        )
        return [self.answer(sent, block, None, text(self.words()), think=False), self._ask()]
