/* repair.h: keeping replicas alike, and letting them purge. docs/repair.md says how. */
#pragma once
#include "base/error.h"
#include "base/progress.h"
#include "base/uuid.h"
#include "base/vec.h"
#include "cluster/node_vec.h"
#include "row/partitioner.h"

struct coordinator;
struct event;

enum {
	NO_NODE = -1
};

/* For the coordinator's own life, in this order. */
struct repair *repair_new(struct coordinator *coordinator);
/** Yields. */
void repair_start(struct repair *repair);
/** Once the coordinator is stopping, whose replayers include repair's fibers. */
void repair_wake(struct repair *repair);
void repair_free(struct repair *repair);

struct repair_totals {
	uint64_t compared_bytes;
	uint64_t differing_rows; /* Once for each replica that lacked one. Tombstones count. */
	uint64_t sent_bytes;	 /* Digests, both ways, and rows. */
};

struct repair_request {
	bool is_full;	 /* Compare all, not only what has changed. */
	bool is_preview; /* Change nothing. */
	bool primary_only;
	bool pulls;		  /* Only this node is written to. */
	bool skips_dead_nodes;	  /* Otherwise one is an error. */
	const node_vec *nodes;	  /* The replicas that take part; NULL for all. */
	struct key_range keys[2]; /* Two if they wrap around the ring. */
	size_t key_range_count;	  /* 0 for all. */
	const struct event *cancelled;
	struct progress *progress;
};

/** Whether it covers all of every range with every replica, and so counts for purging. */
bool repair_request_is_whole(const struct repair_request *request);

/* These run on core 0, and yield. */

/** Bring the replicas of this node's ranges of a table into agreement. Adds to @totals. */
MUST_USE struct error *repair_table(struct coordinator *coordinator, struct arena *arena,
				    struct uuid table, const struct repair_request *request,
				    struct repair_totals *totals);
/** Have every live node find out now what it may purge, and settle old Paxos state. */
MUST_USE struct error *repair_confirm_now(struct coordinator *coordinator, struct arena *arena);

struct repair_status {
	const char *keyspace;
	const char *table;
	bool is_current;	/* Every replica has all that this node has. */
	int64_t repaired_at_us; /* They have all that had arrived by then. 0 if never. */
	int holder;		/* The member that holds back purging, or NO_NODE. */
	const char *reason;	/* Why it does. */
};

typedef VEC(struct repair_status) repair_status_vec;

/** For each table that users have made. */
repair_status_vec repair_status(struct coordinator *coordinator, struct arena *arena);
