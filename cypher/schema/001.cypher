// Format 1. Each file in this folder is one migration, and each statement is safe to run twice.

// The graph that users see. Every node has a namespace and an id.
CREATE CONSTRAINT graphmem_event IF NOT EXISTS FOR (n:Event) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT graphmem_state IF NOT EXISTS FOR (n:State) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT graphmem_entity IF NOT EXISTS FOR (n:Entity) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT graphmem_request IF NOT EXISTS FOR (n:Request) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT graphmem_session IF NOT EXISTS FOR (n:Session) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT graphmem_event_key IF NOT EXISTS FOR (n:Event) REQUIRE (n.namespace, n.key) IS UNIQUE;
CREATE INDEX graphmem_event_seq IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.seq);
CREATE INDEX graphmem_event_session IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.session, n.seq);
CREATE INDEX graphmem_event_kind IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.kind, n.seq);
CREATE INDEX graphmem_event_payload IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.sha256, n.seq);
CREATE INDEX graphmem_state_seq IF NOT EXISTS FOR (n:State) ON (n.namespace, n.seq);
CREATE INDEX graphmem_state_status IF NOT EXISTS FOR (n:State) ON (n.namespace, n.status, n.seq);
CREATE INDEX graphmem_state_request IF NOT EXISTS FOR (n:State) ON (n.namespace, n.request, n.seq);
CREATE INDEX graphmem_state_session IF NOT EXISTS FOR (n:State) ON (n.namespace, n.session, n.seq);
CREATE INDEX graphmem_state_type IF NOT EXISTS FOR (n:State) ON (n.namespace, n.type, n.seq);
CREATE INDEX graphmem_request_seq IF NOT EXISTS FOR (n:Request) ON (n.namespace, n.seq);
CREATE INDEX graphmem_request_session IF NOT EXISTS FOR (n:Request) ON (n.namespace, n.session, n.seq);
CREATE INDEX graphmem_session_seq IF NOT EXISTS FOR (n:Session) ON (n.namespace, n.seq);

// The store's bookkeeping. These nodes have no edges, and name their namespace as `owner`,
// so a query that filters on `namespace` never meets them.
CREATE CONSTRAINT graphmem_format IF NOT EXISTS FOR (n:Format) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT graphmem_namespace IF NOT EXISTS FOR (n:Namespace) REQUIRE n.owner IS UNIQUE;
CREATE CONSTRAINT graphmem_blob IF NOT EXISTS FOR (n:Blob) REQUIRE (n.owner, n.sha256) IS UNIQUE;
CREATE CONSTRAINT graphmem_state_text IF NOT EXISTS FOR (n:StateText) REQUIRE (n.owner, n.state) IS UNIQUE;
CREATE INDEX graphmem_passage IF NOT EXISTS FOR (n:Passage) ON (n.owner, n.sha256);
CREATE INDEX graphmem_touch IF NOT EXISTS FOR (n:Touch) ON (n.owner, n.thing, n.seq);
CREATE INDEX graphmem_watch_thing IF NOT EXISTS FOR (n:Watch) ON (n.owner, n.thing);
CREATE INDEX graphmem_watch_state IF NOT EXISTS FOR (n:Watch) ON (n.owner, n.state);

// Terms arrive analysed, and `scope` is one more term that stands for the namespace. An eventually consistent
// index would make a commit cheaper, but a checkpoint does not wait for its queue, so a crash could lose terms.
CREATE FULLTEXT INDEX graphmem_passage_terms IF NOT EXISTS FOR (n:Passage) ON EACH [n.terms, n.scope]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}};
CREATE FULLTEXT INDEX graphmem_state_terms IF NOT EXISTS FOR (n:StateText) ON EACH [n.terms, n.scope]
OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}};

// Embeddings. Each number of dimensions gets a vector index when it is first used: see store/vectors.cypher.
CREATE CONSTRAINT graphmem_vector IF NOT EXISTS FOR (n:Vector) REQUIRE (n.owner, n.key) IS UNIQUE;
CREATE CONSTRAINT graphmem_state_vector IF NOT EXISTS FOR (n:StateVector) REQUIRE (n.owner, n.state) IS UNIQUE;
CREATE INDEX graphmem_passage_vector_seq IF NOT EXISTS FOR (n:PassageVector) ON (n.owner, n.seq);
CREATE INDEX graphmem_passage_vector_key IF NOT EXISTS FOR (n:PassageVector) ON (n.owner, n.key, n.seq);
