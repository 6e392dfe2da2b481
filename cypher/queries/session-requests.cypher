// The requests of the session $session: what was asked, and how it ended.
MATCH (:Session {namespace: $namespace, id: $session})<-[:PART_OF]-(request:Request)
RETURN request.id AS id, request.intent AS intent, request.outcome AS outcome, request.calls AS calls,
  request.seq AS seq
ORDER BY seq
