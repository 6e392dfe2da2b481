// Where each argument of the call $id came from. An echo is a value that only the agent had said.
MATCH (:Event {namespace: $namespace, id: $id})-[uses:USES]->(event:Event)
RETURN uses.argument AS argument, event.id AS source, event.kind AS kind, event.tool AS tool,
  uses.start AS start, uses.end AS `end`, uses.echo AS echo
ORDER BY argument, source, start, `end`, echo
