// The evidence under the state $id: every span that it cites, or that a state it derives from cites.
CALL {
  // With RETURN DISTINCT right after the pattern, both engines visit each state once, not once for each path.
  MATCH (:State {namespace: $namespace, id: $id})-[:DERIVED_FROM*0..]->(state:State) RETURN DISTINCT state
}
MATCH (state)-[cites:CITES]->(event:Event)
RETURN DISTINCT state.id AS state, state.status AS status, state.summary AS summary, event.id AS event,
  event.seq AS seq, event.tool AS tool, cites.start AS start, cites.end AS `end`, event.preview AS preview
ORDER BY seq, state, start, `end`
