"""The built-in tool rules, for the tools of the coding agents. docs/tool-rules.md lists them."""

from typing import Any

from graphmem.model.settings import Resource, ToolRule
from graphmem.rules.shell import PATCHED_FILE


def _each(tools: str, **rule: Any) -> list[ToolRule]:
    return [ToolRule(tool=tool, **rule) for tool in tools.split()]


def _file(argument: str) -> list[Resource]:
    return [Resource(kind="file", arguments=[argument])]


_NEVER_RAN = (
    r"^(<tool_use_error>|The user doesn't want to|\[Request interrupted|Permission (to use|for this)"
    r"|Command running in background|Command was manually backgrounded|aborted by user"
    r"|(exec )?command rejected|failed in sandbox|apply_patch verification failed|patch rejected)"
)
_SHELL: dict[str, Any] = {"scope": "folder", "errors_are_results": True, "no_answer": _NEVER_RAN}

_TASK = Resource(kind="task", arguments=["taskId"])
_TASKS = Resource(kind="task list")
_CLAUDE_CODE = [
    ToolRule(
        tool="Read",
        reads=_file("file_path"),
        scope="folder",
        no_answer="^(File unchanged since last read|Wasted call)",
    ),
    ToolRule(tool="NotebookRead", reads=_file("notebook_path"), scope="folder"),
    *_each("Grep Glob LS", reads=_file("path"), scope="folder"),
    *_each("Edit MultiEdit Write", changes=_file("file_path")),
    ToolRule(tool="NotebookEdit", changes=_file("notebook_path")),
    ToolRule(tool="Bash", shell="command", **_SHELL),
    ToolRule(tool="TaskGet", reads=[_TASK], scope="session"),
    *_each("TaskList TodoRead", reads=[_TASKS], scope="session"),
    ToolRule(tool="TaskUpdate", changes=[_TASK, _TASKS], scope="session"),
    *_each("TaskCreate TodoWrite", changes=[_TASKS], scope="session"),
    # TaskOutput gives all the output so far, but BashOutput only what is new.
    ToolRule(tool="TaskOutput", named_by=["task_id"], scope="session"),
    *_each("BashOutput KillShell KillBash TaskStop Monitor Sleep ScheduleWakeup", action=True),
    *_each("Agent Task Workflow SendMessage Skill SlashCommand ToolSearch AskUserQuestion", action=True),
    *_each("EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree", action=True),
]

_CODEX = [
    *_each("shell shell_command local_shell container.exec", shell="command", **_SHELL),
    ToolRule(tool="exec_command", shell="cmd", **_SHELL),
    ToolRule(
        tool="apply_patch",
        changes=[Resource(kind="file", arguments=["input"], pattern=PATCHED_FILE)],
        action=True,
        no_answer=_NEVER_RAN,
    ),
    ToolRule(tool="view_image", reads=_file("path"), scope="folder"),
    *_each("write_stdin update_plan request_user_input", action=True),
    *_each("spawn_agent send_input wait wait_agent resume_agent close_agent", action=True),
]

_EDITORS = "str_replace_editor str_replace_based_edit_tool"
# SWE-agent flags no errors, so a refusal shows only in the text.
_EDITOR: dict[str, Any] = {
    "scope": "folder",
    "no_answer": r"^(ERROR|Error|No replacement was performed|Invalid `|The path |File already exists"
    r"|Parameter `|No edit history|usage: )",
}
# Its old text actions work on the open file, which only their output names.
_OPEN_FILE = [Resource(kind="file", pattern=r"^\[File: (.+?) \(\d+ lines", in_output=True)]
_SWE_AGENT = [
    *_each(_EDITORS, when={"command": "view"}, reads=_file("path"), **_EDITOR),
    *_each(_EDITORS, changes=_file("path"), **_EDITOR),
    ToolRule(tool="bash", when={"command": "open *"}, reads=_OPEN_FILE, scope="folder"),
    *(
        ToolRule(tool="bash", when={"command": command}, reads=_OPEN_FILE, action=True)
        for command in ("goto *", "scroll_up*", "scroll_down*")
    ),
    *(
        ToolRule(tool="bash", when={"command": command}, changes=_OPEN_FILE)
        for command in ("edit *", "insert *", "create *")
    ),
    ToolRule(tool="bash", when={"command": "submit"}, action=True),
    *_each("bash execute_bash", shell="command", **_SHELL),
    *_each("submit finish mark_task_complete", action=True),
]

# Keystrokes for a terminal, which answers with whatever is new on its screen.
_TERMINUS = [ToolRule(tool="bash_command", shell="keystrokes", action=True)]

_GAMES = _each("ACTION[0-9] RESET", action=True)

CODING_RULES = (*_CLAUDE_CODE, *_CODEX, *_SWE_AGENT, *_TERMINUS, *_GAMES)
