/* workload.h: which requests to make, and what their answers must be. */
#pragma once
#include "base/buffer.h"
#include "base/prng.h"
#include "base/uuid.h"
#include "cli/bench/options.h"

enum {
	WORKLOAD_STATEMENTS_MAX = 3,
	WORKLOAD_VALUES_MAX = 4,
	WORKLOAD_INDEXES_MAX = 2,
};

/** What a run's requests share. */
struct workload_state {
	const struct bench_options *options;
	struct arena *arena;
	struct prng prng;
	uint64_t pass_length; /* In operations; 0 for a timed workload. */
	uint64_t last_stamp;  /* Microseconds; no two writes share one. */
	uint8_t *value;	      /* Room for a value. */
	void *own;	      /* The workload's. */
	uint64_t rows;	      /* Those that the reply being checked has read or written. */
	/* Of the true neighbours that queries were after. */
	uint64_t sought;
	uint64_t found;
};

/** One place for a request in flight. It keeps its contents from one operation to the next. */
struct operation {
	uint64_t number; /* Counts the run's operations from 0. */
	uint64_t key;
	uint64_t stamp;
	size_t statement;
	bool follows_error;	    /* The last request here failed, and may yet take effect. */
	struct buffer paging_state; /* If the server has more; the operation then goes on. */
};

/** A request in the making. */
struct bound_values {
	struct slice values[WORKLOAD_VALUES_MAX];
	uint8_t numbers[WORKLOAD_VALUES_MAX][8];
	struct uuid id;
	size_t count;
	int64_t timestamp;
};

struct workload {
	const char *name;
	const char *help;
	const char *table;			   /* What follows CREATE TABLE IF NOT EXISTS. */
	const char *indexes[WORKLOAD_INDEXES_MAX]; /* What follows ON, for each. */
	const char *statements[WORKLOAD_STATEMENTS_MAX];
	bool one_at_a_time; /* On each connection, whatever the depth. */

	/* Optional. These set pass_length and own. The first reads files, and yields. */
	MUST_USE struct error *(*read_input)(struct workload_state *state);
	void (*begin)(struct workload_state *state);
	/* Optional. Called again, with the same number, for a further page or a retry. */
	void (*bind)(struct workload_state *state, struct operation *operation,
		     struct bound_values *values);
	/* These give NULL, or what is wrong. The second is optional, and follows a whole pass. */
	const char *(*check)(struct workload_state *state, struct operation *operation,
			     const struct reply *reply);
	const char *(*check_pass)(struct workload_state *state);
};

extern const struct workload workload_load, workload_write, workload_read, workload_mixed,
	workload_verify, workload_scan, workload_count, workload_load_series, workload_append,
	workload_latest, workload_load_wide, workload_wide_up, workload_wide_down,
	workload_load_messages, workload_delete_messages, workload_queue, workload_first_message,
	workload_lwt, workload_lwt_contended;
extern const struct workload workload_load_posts, workload_write_posts, workload_by_user,
	workload_by_time, workload_newest;
extern const struct workload workload_load_vectors, workload_nearest, workload_nearest_tagged,
	workload_delete_vectors, workload_nearest_left;
/** Ends with NULL. */
extern const struct workload *const all_workloads[];

/** The beginning of a pass with one operation for each row. */
void workload_begin_pass(struct workload_state *state);
/** A write timestamp, as a driver would give, later than every one before. */
uint64_t workload_next_stamp(struct workload_state *state);
/** The check of a plain write. */
const char *workload_check_write(struct workload_state *state, struct operation *operation,
				 const struct reply *reply);

static inline void
bind_bytes(struct bound_values *values, struct slice bytes)
{
	values->values[values->count++] = bytes;
}

static inline void
bind_bigint(struct bound_values *values, uint64_t number)
{
	store_be64(values->numbers[values->count], number);
	bind_bytes(values, slice_of(values->numbers[values->count], 8));
}
