/* key_value.c: the workloads on a table of keys from 0, each with one value. */
#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "native/wire/notation.h"

#define TABLE "kv (k bigint PRIMARY KEY, v blob)"
#define READ "SELECT v FROM kv WHERE k = ?"
#define WRITE "INSERT INTO kv (k, v) VALUES (?, ?)"

enum {
	SCAN_RANGE_BITS = 6
};

static uint64_t
random_key(struct workload_state *state)
{
	return prng_below(&state->prng, state->options->rows);
}

static void
bind_write_of(struct workload_state *state, struct operation *operation, uint64_t key,
	      struct bound_values *values)
{
	size_t size = state->options->value_bytes;
	operation->key = key;
	operation->stamp = workload_next_stamp(state);
	pattern_fill(state->value, size, key, operation->stamp);
	bind_bigint(values, key);
	bind_bytes(values, slice_of(state->value, size));
	values->timestamp = (int64_t)operation->stamp;
}

/* The value that is read must have @stamp or a later one. */
static void
bind_read_of(struct operation *operation, uint64_t key, uint64_t stamp, struct bound_values *values)
{
	operation->key = key;
	operation->stamp = stamp;
	bind_bigint(values, key);
}

static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	bind_write_of(state, operation, operation->number, values);
}

static void
bind_write(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	bind_write_of(state, operation, random_key(state), values);
}

static void
bind_read(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	bind_read_of(operation, random_key(state), 0, values);
}

static void
bind_verify(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	(void)state;
	bind_read_of(operation, operation->number, 0, values);
}

static const char *
check_read(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	if (reply->row_count == 0)
		return "the row is missing (has `load` run with as many --rows?)";
	state->rows++;
	struct reader reader = reader_of(reply->rows);
	uint64_t stamp;
	if (!pattern_check(wire_read_bytes(&reader), operation->key, &stamp) ||
	    !reader_finished(&reader))
		return "the value is not one that was written to this key";
	return stamp < operation->stamp ? "the value is older than an acknowledged write" : NULL;
}

static bool
reads_see_every_write(const struct bench_options *options)
{
	enum consistency level = options->consistency;
	return options->replication == 1 || level == CONSISTENCY_QUORUM ||
	       level == CONSISTENCY_LOCAL_QUORUM || level == CONSISTENCY_EACH_QUORUM ||
	       level == CONSISTENCY_ALL;
}

/* It keeps the latest acknowledged stamp of each key. */
static void
begin_mixed(struct workload_state *state)
{
	state->own = arena_array(state->arena, uint64_t, state->options->rows);
}

static void
bind_mixed(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	const uint64_t *acknowledged = state->own;
	uint64_t key = random_key(state);
	operation->statement = prng_one_in(&state->prng, 2);
	if (operation->statement == 0)
		bind_read_of(operation, key, acknowledged[key], values);
	else
		bind_write_of(state, operation, key, values);
}

static const char *
check_mixed(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	if (operation->statement == 0)
		return check_read(state, operation, reply);
	uint64_t *acknowledged = (uint64_t *)state->own + operation->key;
	if (reads_see_every_write(state->options))
		*acknowledged = MAX(*acknowledged, operation->stamp);
	return workload_check_write(state, operation, reply);
}

/* It keeps which keys it has seen. */
static void
begin_scan(struct workload_state *state)
{
	state->pass_length = 1 << SCAN_RANGE_BITS;
	state->own = arena_array(state->arena, bool, state->options->rows);
}

/* No key has Murmur3's lowest token, so the first range may leave it out. */
static void
bind_scan(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	uint64_t width = (uint64_t)1 << (64 - SCAN_RANGE_BITS);
	uint64_t start = (uint64_t)INT64_MIN + operation->number * width;
	bind_bigint(values, start);
	bind_bigint(values,
		    operation->number + 1 == state->pass_length ? INT64_MAX : start + width);
}

static const char *
check_scan(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	bool *seen = state->own;
	struct reader reader = reader_of(reply->rows);
	for (size_t row = 0; row < reply->row_count; row++) {
		struct slice key = wire_read_bytes(&reader);
		if (key.len != 8)
			return "a key is malformed";
		operation->key = load_be64(key.ptr);
		uint64_t stamp;
		if (!pattern_check(wire_read_bytes(&reader), operation->key, &stamp))
			return "the value is not one that was written to this key";
		state->rows++;
		if (operation->key >= state->options->rows)
			continue;
		if (seen[operation->key])
			return "the scan gave the row twice";
		seen[operation->key] = true;
	}
	return NULL;
}

static const char *
check_whole_scan(struct workload_state *state)
{
	const bool *seen = state->own;
	const bool *missing = memchr(seen, false, state->options->rows);
	return missing ? arena_printf(state->arena, "the scan missed key %td", missing - seen)
		       : NULL;
}

static void
begin_count(struct workload_state *state)
{
	state->pass_length = 1;
}

static const char *
check_count(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	(void)operation;
	struct reader reader = reader_of(reply->rows);
	struct slice count = wire_read_bytes(&reader);
	if (count.len != 8 || !reader_finished(&reader) || !slice_is_null(reply->paging_state))
		return "the answer is not one number";
	state->rows += load_be64(count.ptr);
	return state->rows == state->options->rows
		       ? NULL
		       : "the count is wrong (has `load` run with as many --rows?)";
}

const struct workload workload_load = {
	.name = "load",
	.help = "write every key once, for the next six",
	.table = TABLE,
	.statements = {WRITE},
	.begin = workload_begin_pass,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_write = {
	.name = "write",
	.help = "write keys chosen uniformly (timed)",
	.table = TABLE,
	.statements = {WRITE},
	.bind = bind_write,
	.check = workload_check_write,
};

const struct workload workload_read = {
	.name = "read",
	.help = "read keys chosen uniformly (timed)",
	.table = TABLE,
	.statements = {READ},
	.bind = bind_read,
	.check = check_read,
};

const struct workload workload_mixed = {
	.name = "mixed",
	.help = "half reads and half writes; also checks for stale reads (timed)",
	.table = TABLE,
	.statements = {READ, WRITE},
	.begin = begin_mixed,
	.bind = bind_mixed,
	.check = check_mixed,
};

const struct workload workload_verify = {
	.name = "verify",
	.help = "read every key once",
	.table = TABLE,
	.statements = {READ},
	.begin = workload_begin_pass,
	.bind = bind_verify,
	.check = check_read,
};

const struct workload workload_scan = {
	.name = "scan",
	.help = "read the whole table by Murmur3 token ranges, one on each connection",
	.table = TABLE,
	.statements = {"SELECT k, v FROM kv WHERE token(k) > ? AND token(k) <= ?"},
	.one_at_a_time = true,
	.begin = begin_scan,
	.bind = bind_scan,
	.check = check_scan,
	.check_pass = check_whole_scan,
};

const struct workload workload_count = {
	.name = "count",
	.help = "count its rows, in one request",
	.table = TABLE,
	.statements = {"SELECT count(*) FROM kv"},
	.begin = begin_count,
	.check = check_count,
};
