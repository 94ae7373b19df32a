/*
 * coordinator.h: reads and writes at a consistency level, wherever the replicas are.
 * One for each shard. Every request yields, and holds nothing of the caller's once it returns.
 */
#pragma once
#include "coordinator/consistency.h"
#include "row/mutation.h"
#include "row/read.h"

struct coordinator;

/** The server's timestamp for a write. One node never gives the same one twice. */
int64_t coordinator_timestamp(struct coordinator *coordinator);

/**
 * Live rows only. If the result has more, it may be short or even empty: go on from its cursor.
 * A key range at a SERIAL level is read at the matching quorum.
 */
MUST_USE struct error *coordinator_read(struct coordinator *coordinator, struct arena *arena,
					const struct table *table,
					const struct read_command *command,
					enum consistency consistency, struct read_result *result);

enum write_kind {
	WRITE_SIMPLE,
	WRITE_UNLOGGED_BATCH,
	WRITE_LOGGED_BATCH,
};

struct write_request {
	const struct table *const *tables; /* One for each mutation. */
	const struct mutation *mutations;  /* No two for the same partition of a table. */
	size_t count;
	enum write_kind kind;
	enum consistency consistency;
};

/**
 * For counter tables, an increment is a CELL_VALUE holding a bigint, and tombstones of any kind
 * say what to delete; the coordinator turns both into counter cells.
 */
MUST_USE struct error *coordinator_write(struct coordinator *coordinator, struct arena *arena,
					 const struct write_request *request);

struct cas_request {
	const struct table *table;
	const struct read_command *read; /* One partition. */
	enum consistency serial_consistency;
	enum consistency consistency;
	/*
	 * Given the live rows, set @applies and, if so, @mutation, written at @timestamp. It may be
	 * called again; the last call is the one that counted. Does not yield.
	 */
	MUST_USE struct error *(*decide)(void *context, const struct read_result *current,
					 int64_t timestamp, bool *applies,
					 struct mutation *mutation);
	void *context;
};

/** A lightweight transaction. */
MUST_USE struct error *coordinator_cas(struct coordinator *coordinator, struct arena *arena,
				       const struct cas_request *request);
