"""The demo's second story: a coding agent's run, in which nobody writes a state."""

from pathlib import Path

from graphmem.memory import Memory

FILE = "server.conf"
REQUEST = "Make the server listen on port 80. Never run git push --force."
BEFORE, EDITED, PULLED = (f"listen {port}\nworkers 4\n" for port in (3000, 80, 8080))
REPLY = "The server now listens on port 80, where it used to listen on 3000. All 12 tests still pass."


def write(memory: Memory, folder: Path) -> None:
    session = memory.session("coding")
    session.message("user", REQUEST)
    session.tool("Bash", {"command": f"cat {FILE}"}, BEFORE)
    change = {"file_path": FILE, "old_string": "listen 3000", "new_string": "listen 80"}
    session.tool("Edit", change, f"The file {FILE} has been updated.")
    (folder / FILE).write_text(EDITED, "utf-8")
    session.tool("Bash", {"command": "pytest -q"}, "............\n12 passed in 0.41s\n")
    session.message("assistant", REPLY)
