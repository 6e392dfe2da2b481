"""The server store: Neo4j 5.26 or later. Its queries are the files under `cypher/`."""
