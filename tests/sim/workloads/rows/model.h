/*
 * model.h: what a table may hold, given what its clients were told. It shares no code with the
 * server.
 *
 * A partition is a small grid of slots, one for each cell that could exist. A write, of whatever
 * kind, puts values or nulls in some slots, and a slot shows the one with the highest timestamp.
 * A read is right if some set of whole writes gives what it saw, and that set has all the writes
 * that the read was bound to see.
 */
#pragma once
#include "sim/session.h"

enum {
	PARTITIONS_MAX = 8,
	GROUPS = 4,	    /* Values of the first clustering column, */
	ROWS_PER_GROUP = 3, /* and of the second, which descends. */
	ROWS = GROUPS * ROWS_PER_GROUP,
	STATIC_ROW = ROWS,
	ELEMENTS = 3,
};

/** The static row uses SLOT_INT and SLOT_MAP. */
enum slot {
	SLOT_MARKER,
	SLOT_INT,
	SLOT_ALTERED, /* The column that is dropped and added again. */
	SLOT_TEXT,
	SLOT_LIST,
	SLOT_SET,
	SLOT_MAP = SLOT_SET + ELEMENTS,
	SLOTS = SLOT_MAP + ELEMENTS,
};

/** Apart from these, a slot shows the id of the write that filled it. */
enum {
	SHOWS_NULL = 0,
	SHOWS_PRESENT = -1, /* A marker or a set's element, which does not tell who wrote it. */
	SHOWS_ANYTHING = -2,
};

/** Proof, had at known_at, that a write was in force at some time after since. */
struct evidence {
	uint64_t since;
	uint64_t known_at;
	bool exists;
	enum consistency level; /* Of the replicas that had it then. */
};

/** A statement's or a batch's effect on one partition. */
struct model_write {
	int32_t id;
	int64_t timestamp;
	unsigned ttl;
	bool fills_altered; /* Then it touches no other column. */
	enum consistency consistency;
	enum outcome outcome;
	uint64_t sent_at;
	uint64_t done_at;
	struct evidence shown[ROWS + 1];
	bool was_shown;
	uint64_t left_out_of; /* The number of a search that does without it. */
};

struct effect {
	struct model_write *write;
	int64_t rank; /* The timestamp, and at a tie a null comes out on top. */
	int32_t shows;
};

/** A TRUNCATE, or a DROP of the altered column, with all its attempts. */
struct erasure {
	bool only_altered;
	uint64_t last_sent_at; /* Of the attempt that succeeded. */
	uint64_t done_at;
	uint64_t added_again_at;
};

struct model {
	struct run *run;
	bool repairs_on_read;
	VEC(struct effect) slots[PARTITIONS_MAX][ROWS + 1][SLOTS]; /* By rank. */
	VEC(struct erasure *) erasures;
	uint64_t searches;
};

/** What a read saw of a partition, or of some of its rows, in one instant. */
struct sighting {
	int partition;
	enum consistency consistency;
	uint64_t sent_at;
	uint64_t done_at;
	bool has_row[ROWS + 1];
	int32_t shows[ROWS + 1][SLOTS];
};

/** @timestamp_offset is -1 for the deletion that comes with a collection's new value. */
void model_put(struct model *model, struct model_write *write, int partition, int row,
	       enum slot slot, int32_t shows, int timestamp_offset);
void model_conclude(struct model *model, struct model_write *write, const struct answer *answer);
/** Whether the altered column was being dropped or added at some time from @since until now. */
bool model_altered_since(const struct model *model, uint64_t since);
/** Fails the run unless @sighting is right. Later reads are held to what it proves. */
void model_check(struct model *model, const struct sighting *sighting);
