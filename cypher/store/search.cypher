// Keyword search. The index streams matches best first, so the filter applies before the limit.

// name: match_events
CALL db.index.fulltext.queryNodes('graphmem_passage_terms', $terms) YIELD node, score
CALL (node) {
  MATCH (e:Event {namespace: $namespace, sha256: node.sha256}) USING INDEX e:Event(namespace, sha256, seq)
  WHERE NOT e.recalled AND ($seqs IS NULL OR e.seq IN $seqs) AND <<event_filter>>
  RETURN e ORDER BY e.namespace DESC, e.sha256 DESC, e.seq DESC LIMIT 1
}
RETURN e.id AS id, score, node.start AS start, node.end AS end LIMIT $limit

// name: match_states
CALL db.index.fulltext.queryNodes('graphmem_state_terms', $terms) YIELD node, score
MATCH (s:State {namespace: $namespace, id: node.state}) USING INDEX s:State(namespace, id)
WHERE <<state_filter>>
RETURN s.id AS id, score LIMIT $limit
