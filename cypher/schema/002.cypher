// Format 2: embeddings. Like the rest of the bookkeeping, these nodes have no edges and no `namespace`.
// Each number of dimensions gets a vector index when it is first used: see store/vectors.cypher.
CREATE CONSTRAINT graphmem_vector IF NOT EXISTS FOR (n:Vector) REQUIRE (n.owner, n.key) IS UNIQUE;
CREATE CONSTRAINT graphmem_state_vector IF NOT EXISTS FOR (n:StateVector) REQUIRE (n.owner, n.state) IS UNIQUE;
CREATE INDEX graphmem_passage_vector_seq IF NOT EXISTS FOR (n:PassageVector) ON (n.owner, n.seq);
CREATE INDEX graphmem_passage_vector_key IF NOT EXISTS FOR (n:PassageVector) ON (n.owner, n.key, n.seq);
