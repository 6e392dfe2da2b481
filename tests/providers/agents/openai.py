import json

from tests.providers.agents.base import PDF, PNG, Agent, encoded
from tests.providers.rules.openai import check_chat, check_responses

IMAGE = f"data:image/png;base64,{encoded(PNG)}"
FILE = {"filename": "bays.pdf", "file_data": f"data:application/pdf;base64,{encoded(PDF)}"}


class Chat(Agent):
    moves = ("call", "call", "call", "call", "talk", "talk", "instruct")
    check = staticmethod(check_chat)

    def opening(self):
        return [
            self.keep({"role": "system", "content": self.words()}),
            {"role": "user", "content": self.words()},
        ]

    def call(self, sent):
        ids = self.several("call")
        results = [{"role": "tool", "tool_call_id": id, "content": self._content()} for id in ids]
        self.random.shuffle(results)
        return [{"role": "assistant", "content": None, "tool_calls": list(map(self._call, ids))}, *results]

    def _call(self, id):
        if self.chance(0.2):
            return {"id": id, "type": "custom", "custom": {"name": "patch", "input": self.output()}}
        arguments = json.dumps({"bay": self.output(self.random.choice([1, 1, 1, 200]))})
        return {"id": id, "type": "function", "function": {"name": "stock", "arguments": arguments}}

    def _content(self):
        return self.output() if self.chance(0.7) else [{"type": "text", "text": self.output()}]

    def talk(self, sent):
        media = [{"type": "image_url", "image_url": {"url": IMAGE}}, {"type": "file", "file": FILE}]
        asked = [
            {"type": "text", "text": self.output()},
            *self.random.sample(media, self.random.randrange(3)),
        ]
        return [{"role": "assistant", "content": self.output(3)}, {"role": "user", "content": asked}]

    def instruct(self, sent):
        role = self.random.choice(["system", "developer"])
        return [*self.call(sent), self.keep({"role": role, "content": self.words()})]


class Responses(Agent):
    moves = (
        *["call"] * 4,
        *(
            "talk",
            "talk",
            "act",
            "act",
            "approve",
            "program",
            "configure",
            "load_tools",
            "run_on",
            "summarize",
        ),
    )

    def opening(self):
        self._followers = {}
        return [self.keep({"role": "developer", "content": self.words()}), self._ask()]

    def check(self, sent):
        check_responses(sent, self._followers)

    def standing(self, sent):
        return [each for item in sent for each in (item, item.get("tools"))]

    def _reasoned(self, *items):
        if self.chance(0.3):
            return list(items)
        reasoning = {
            "type": "reasoning",
            "id": self.id("rs"),
            "summary": [],
            "encrypted_content": self.opaque(200),
        }
        self._followers[reasoning["id"]] = items[0]["id"]
        return [reasoning, *items]

    def _item(self, type, **fields):
        return {"type": type, "id": self.id("item"), **fields}

    def _ask(self):
        media = [
            {"type": "input_image", "image_url": IMAGE, "detail": "auto"},
            {"type": "input_file", **FILE},
        ]
        parts = [{"type": "input_text", "text": self.words()}, self.random.choice(media)]
        return {"role": "user", "content": parts if self.chance(0.3) else self.words()}

    def _said(self):
        content = [{"type": "output_text", "text": self.output(3), "annotations": []}]
        return self._item("message", role="assistant", status="completed", content=content)

    def _call(self, id, **more):
        return self._item("function_call", call_id=id, name="stock", arguments='{"bay": 1}', **more)

    def _output(self, id, **more):
        parts = [{"type": "input_text", "text": self.output()}, {"type": "input_image", "image_url": IMAGE}]
        output = parts if self.chance(0.2) else self.output()
        return {"type": "function_call_output", "call_id": id, "output": output, **more}

    def _tools(self):
        return [{"type": "function", "name": self.id("tool"), "parameters": {}, "strict": False}]

    def call(self, sent):
        ids = self.several("call")
        return [
            *self._reasoned(*[self._said()] * self.chance(0.3), *map(self._call, ids)),
            *map(self._output, ids),
        ]

    def talk(self, sent):
        search = self._item("web_search_call", status="completed", action={"type": "search", "query": "bays"})
        return [*self._reasoned(*[search] * self.chance(0.4), self._said()), self._ask()]

    def act(self, sent):
        """A call of one of the other kinds, each with an output of its own shape."""
        id, output, done = self.id("call"), self.output(), {"status": "completed"}
        ran = [{"stdout": output, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
        screen = {"type": "computer_screenshot", "image_url": IMAGE}
        patch = {"type": "create_file", "path": "bays.txt", "diff": self.output()}
        kind, call, result = self.random.choice(
            [
                ("custom_tool", {"name": "patch", "input": self.output()}, {"output": output}),
                ("shell", {"action": {"commands": ["ls"]}}, {"output": ran}),
                (
                    "local_shell",
                    {"action": {"type": "exec", "command": ["ls"], "env": {}}, **done},
                    {"output": output},
                ),
                ("apply_patch", {"operation": patch, **done}, {"output": output, **done}),
                (
                    "computer",
                    {"action": {"type": "wait"}, "pending_safety_checks": [], **done},
                    {"output": screen},
                ),
            ]
        )
        link = {"id" if kind == "local_shell" else "call_id": id}
        answer = self._reasoned(self._item(f"{kind}_call", call_id=id, **call))
        return [*answer, {"type": f"{kind}_call_output", **link, **result}]

    def approve(self, sent):
        tool = {"name": "stock", "arguments": "{}", "server_label": "port"}
        request = self._item("mcp_approval_request", **tool)
        link = {"approval_request_id": request["id"]}
        self.then(
            lambda _: [
                self._item("mcp_call", output=self.output(), **tool, **link),
                self._said(),
                self._ask(),
            ]
        )
        return [*self._reasoned(request), {"type": "mcp_approval_response", "approve": True, **link}]

    def program(self, sent):
        code = self._item("program", call_id=self.id("call"), code=self.words(), fingerprint=self.opaque(30))
        caller = {"type": "program", "caller_id": code["call_id"]}

        def go_on(sent, *first):
            if first or self.chance(0.7):
                self.then(go_on)
                id = self.id("call")
                return [*first, self._call(id, caller=caller), self._output(id, caller=caller)]
            result = self._item(
                "program_output", call_id=code["call_id"], result=self.output(), status="completed"
            )
            return [result, self._said(), self._ask()]

        return go_on(sent, *self._reasoned(code))

    def configure(self, sent):
        settings = [
            {"type": "additional_tools", "role": "developer", "tools": self._tools()},
            self._item(
                "configuration_update", tools={"remove": [{"type": "function", "name": self.id("tool")}]}
            ),
            {"role": "developer", "content": self.words()},
        ]
        return [*self.call(sent), self.keep(self.random.choice(settings))]

    def load_tools(self, sent):
        link = {"call_id": self.id("call"), "execution": "client"}
        call = self._item("tool_search_call", arguments={"query": "stock"}, **link)
        found = {"type": "tool_search_output", "tools": self.keep(self._tools()), **link}
        return [*self._reasoned(call), found]

    def run_on(self, sent):
        id = self.id("call")
        self.then(lambda sent: [*self.call(sent), self._output(id)])
        return [*self._reasoned(self._call(id, **{"async": True}), self._said()), self._ask()]

    def summarize(self, sent):
        self.in_force = [each for each in self.in_force if "encrypted_content" not in each]
        return [self.keep(self._item("compaction", encrypted_content=self.opaque(200))), *self.talk(sent)]
