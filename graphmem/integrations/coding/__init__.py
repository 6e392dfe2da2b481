"""Claude Code and Codex: the hook, its brief, and setting a project up."""
