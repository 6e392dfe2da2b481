// The state $id, those that it replaced and those that replaced it, oldest first.
MATCH (:State {namespace: $namespace, id: $id})<-[:SUPERSEDES*0..]-(newer:State)
WITH DISTINCT newer
MATCH (newer)-[:SUPERSEDES*0..]->(state:State)
RETURN DISTINCT state.id AS id, state.status AS status, state.summary AS summary,
  state.superseded_by AS superseded_by, state.seq AS seq
ORDER BY seq, id
