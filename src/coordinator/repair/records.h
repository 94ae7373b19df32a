/*
 * records.h: how far each table of this shard is repaired, in arrival sequences. The file
 * "repaired" in the shard's directory spares a restarted node most of the work; without it, all is
 * compared.
 */
#pragma once
#include "coordinator/repair/state.h"

/** A pass over what had arrived when it began. */
struct round {
	bool is_open;
	bool has_skipped; /* A peer that was up failed, so it counts for nothing. */
	uint64_t sequence;
	int64_t began_at_us;
	struct buffer cursor;
	uint64_t compared_bytes;
	unsigned failures; /* Of its current step. */
};

struct record {
	const struct table *table;
	struct uuid id;
	/* What some replica may lack, and of that what some live replica may. */
	struct since unrepaired;
	struct since pending;
	int64_t repaired_at_us;
	struct saved_repair {
		uint64_t sequence;
		int64_t at_us;
	} saved;

	int down;	     /* The two differ because of this node; otherwise NO_NODE. */
	uint64_t down_among; /* Tells which members were up then. */
	int failed;	     /* The peer that the last step failed at, or NO_NODE. */
	struct round round;
	uint64_t next_step_at;

	uint64_t candidate;	/* What was repaired when the confirmation under way began. */
	uint64_t confirmed;	/* The purge horizon. */
	struct hold_up hold_up; /* Of this table alone. */
};

/** Before anything else. Yields. */
void records_load(struct repair *repair);
/** Give each table of the schema a record, and no other. The caller holds the stepping lock. */
void records_follow_schema(struct repair *repair);
/** NULL if there is none yet. Valid until the caller yields, unless it holds that lock. */
struct record *record_find(const struct repair *repair, const struct table *table);
/** Write the file if it is out of date. Yields. */
MUST_USE struct error *records_save(struct repair *repair, struct arena *arena);
void records_free(struct repair *repair);

/** Whether every replica has all that this shard has. */
bool record_is_current(const struct repair *repair, const struct record *record);
/** The table's tombstones that arrived up to @sequence may be purged. */
void record_confirm(struct repair *repair, struct record *record, uint64_t sequence);
