// The states that rest on the state or event $id, at any depth.
CALL {
  MATCH (:State {namespace: $namespace, id: $id})<-[:DERIVED_FROM*1..]-(state:State) RETURN DISTINCT state
  UNION
  MATCH (:Event {namespace: $namespace, id: $id})<-[:DERIVED_FROM|CITES*1..]-(state:State) RETURN DISTINCT state
}
RETURN state.id AS id, state.type AS type, state.status AS status, state.summary AS summary, state.seq AS seq
ORDER BY seq, id
