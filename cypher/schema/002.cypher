// Format 2. A namespace records the version of the rules that derived its graph; one without is of version 1.
// A statement here must be safe to run twice: the format is marked only after the last, and by any process.

// An index holds only the nodes that have all of its properties: the dated messages, and the changes.
CREATE INDEX graphmem_event_time IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.kind, n.role, n.at, n.seq);
CREATE INDEX graphmem_event_change IF NOT EXISTS FOR (n:Event) ON (n.namespace, n.session, n.seq, n.changes);
