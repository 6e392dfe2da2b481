"""The built-in tool rules, for the tools of the coding agents."""

from graphmem.model.settings import Thing, ToolRule

_FILE = [Thing(kind="file", arguments=["file_path"])]

CODING_RULES = (
    ToolRule(tool="Read", reads=_FILE),
    ToolRule(tool="Edit", changes=_FILE),
    ToolRule(tool="MultiEdit", changes=_FILE),
    ToolRule(tool="Write", changes=_FILE),
    ToolRule(tool="Bash", named_by=["command"], errors_are_results=True),
)
