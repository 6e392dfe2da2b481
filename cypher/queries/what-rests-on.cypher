// The states that rest on the state or event $id, at any depth.
CALL {
  MATCH (ground:State {namespace: $namespace, id: $id}) RETURN ground
  UNION
  MATCH (ground:Event {namespace: $namespace, id: $id}) RETURN ground
}
MATCH (ground)<-[:DERIVED_FROM|CITES*1..]-(state:State)
RETURN DISTINCT state.id AS id, state.type AS type, state.status AS status, state.summary AS summary,
  state.seq AS seq
ORDER BY seq, id
