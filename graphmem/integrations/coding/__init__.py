"""Claude Code and Codex: the hook, and setting a project up."""
