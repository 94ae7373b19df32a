"""Random CQL sent to Manto and to Apache Cassandra, whose answers must agree."""
