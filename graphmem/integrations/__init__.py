"""graphmem inside other programs: MCP hosts, coding agents and agent frameworks."""
