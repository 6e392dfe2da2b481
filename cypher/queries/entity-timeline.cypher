// The events and states that mention the identifier $name, oldest first.
MATCH (:Entity {namespace: $namespace, id: 'entity:' + $name})<-[:MENTIONS]-(node)
RETURN DISTINCT node.id AS id, coalesce(node.kind, node.type) AS kind, node.session AS session,
  node.tool AS tool, coalesce(node.summary, node.preview) AS text, node.seq AS seq
ORDER BY seq, id
