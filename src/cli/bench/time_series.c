/* time_series.c: the workloads on series of points, newest first. */
#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "native/wire/notation.h"

#define TABLE                                                                                      \
	"series (id bigint, at bigint, v blob, PRIMARY KEY (id, at)) "                             \
	"WITH CLUSTERING ORDER BY (at DESC)"
#define APPEND "INSERT INTO series (id, at, v) VALUES (?, ?, ?)"

enum {
	POINT_BYTES = PATTERN_BYTES_MIN,
	LATEST_POINTS = 100,
};

static void
bind_point(struct workload_state *state, uint64_t series, uint64_t at, struct bound_values *values)
{
	pattern_fill(state->value, POINT_BYTES, series, at);
	bind_bigint(values, series);
	bind_bigint(values, at);
	bind_bytes(values, slice_of(state->value, POINT_BYTES));
	values->timestamp = (int64_t)workload_next_stamp(state);
}

/* Loaded points are numbered from 0, and appended ones by the clock, which is far above that. */
static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = operation->number % state->options->series;
	bind_point(state, operation->key, operation->number / state->options->series, values);
}

static void
bind_append(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = prng_below(&state->prng, state->options->series);
	bind_point(state, operation->key, workload_next_stamp(state), values);
}

static void
bind_latest(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = prng_below(&state->prng, state->options->series);
	bind_bigint(values, operation->key);
}

static const char *
check_latest(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	uint64_t loaded = state->options->rows / state->options->series;
	if (reply->row_count < MIN(loaded, LATEST_POINTS))
		return "points are missing (has `load-series` run with as many --rows?)";
	if (reply->row_count > LATEST_POINTS)
		return "there are more points than the limit";
	struct reader reader = reader_of(reply->rows);
	uint64_t previous = UINT64_MAX;
	for (size_t row = 0; row < reply->row_count; row++) {
		struct slice time = wire_read_bytes(&reader);
		uint64_t at;
		if (!pattern_check(wire_read_bytes(&reader), operation->key, &at) ||
		    time.len != 8 || load_be64(time.ptr) != at)
			return "a point is not one that was written to this series";
		if (at >= previous)
			return "the points are not newest first";
		if (at + 1 < MIN(previous, loaded))
			return "a newer point was passed over";
		previous = at;
	}
	state->rows += reply->row_count;
	return NULL;
}

const struct workload workload_load_series = {
	.name = "load-series",
	.help = "fill the time series, for the next two",
	.table = TABLE,
	.statements = {APPEND},
	.begin = workload_begin_pass,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_append = {
	.name = "append",
	.help = "add a newest point to a series (timed)",
	.table = TABLE,
	.statements = {APPEND},
	.bind = bind_append,
	.check = workload_check_write,
};

const struct workload workload_latest = {
	.name = "latest",
	.help = "read the newest 100 points of a series (timed)",
	.table = TABLE,
	.statements = {"SELECT at, v FROM series WHERE id = ? LIMIT 100"},
	.bind = bind_latest,
	.check = check_latest,
};
