// The store as a whole. In this folder, "name:" begins a query, and <<name>> includes another.

// name: format
MATCH (f:Format {name: 'graphmem'})
RETURN f.version AS version, f.id AS id, f.blobs AS blobs

// name: set_format
MERGE (f:Format {name: 'graphmem'})
ON CREATE SET f.id = $id, f.blobs = $blobs, f.version = 0
SET f.version = CASE WHEN f.version < $version THEN $version ELSE f.version END
RETURN f.version AS version, f.id AS id, f.blobs AS blobs

// name: await_indexes
CALL db.awaitIndexes(3600)

// name: namespaces
MATCH (n:Namespace) WHERE n.seq > 0
RETURN n.owner AS name ORDER BY name
