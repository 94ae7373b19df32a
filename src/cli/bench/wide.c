/* wide.c: the workloads on one partition that holds every row. */
#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "native/wire/notation.h"

#define TABLE "wide (k int, c bigint, v blob, PRIMARY KEY (k, c))"

static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	size_t size = state->options->value_bytes;
	operation->key = operation->number;
	values->timestamp = (int64_t)workload_next_stamp(state);
	pattern_fill(state->value, size, operation->key, (uint64_t)values->timestamp);
	bind_bigint(values, operation->key);
	bind_bytes(values, slice_of(state->value, size));
}

/* It keeps how many rows it has seen. */
static void
begin_read(struct workload_state *state)
{
	state->pass_length = 1;
	state->own = arena_new(state->arena, uint64_t);
}

static void
bind_read(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	(void)operation;
	bind_bigint(values, state->options->rows);
}

static const char *
check_page(struct workload_state *state, struct operation *operation, const struct reply *reply,
	   bool descends)
{
	uint64_t *seen = state->own, stamp;
	struct reader reader = reader_of(reply->rows);
	for (size_t row = 0; row < reply->row_count; row++, ++*seen, state->rows++) {
		operation->key = descends ? state->options->rows - 1 - *seen : *seen;
		struct slice key = wire_read_bytes(&reader);
		if (key.len != 8 || load_be64(key.ptr) != operation->key)
			return "the row is missing or out of order (has `load-wide` run?)";
		if (!pattern_check(wire_read_bytes(&reader), operation->key, &stamp))
			return "the value is not one that was written to this row";
	}
	return NULL;
}

static const char *
check_up(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	return check_page(state, operation, reply, false);
}

static const char *
check_down(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	return check_page(state, operation, reply, true);
}

static const char *
check_whole_partition(struct workload_state *state)
{
	return *(uint64_t *)state->own == state->options->rows ? NULL : "the partition ended early";
}

const struct workload workload_load_wide = {
	.name = "load-wide",
	.help = "write every row of one partition, for the next two",
	.table = TABLE,
	.statements = {"INSERT INTO wide (k, c, v) VALUES (0, ?, ?)"},
	.begin = workload_begin_pass,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_wide_up = {
	.name = "wide-up",
	.help = "page through the partition from its first row",
	.table = TABLE,
	.statements = {"SELECT c, v FROM wide WHERE k = 0 AND c < ?"},
	.begin = begin_read,
	.bind = bind_read,
	.check = check_up,
	.check_pass = check_whole_partition,
};

const struct workload workload_wide_down = {
	.name = "wide-down",
	.help = "page through the partition from its last row",
	.table = TABLE,
	.statements = {"SELECT c, v FROM wide WHERE k = 0 AND c < ? ORDER BY c DESC"},
	.begin = begin_read,
	.bind = bind_read,
	.check = check_down,
	.check_pass = check_whole_partition,
};
