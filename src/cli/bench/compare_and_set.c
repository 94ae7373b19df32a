/* compare_and_set.c: the workloads that count upwards with conditional updates. */
#include "cli/bench/workload.h"
#include "native/wire/notation.h"
#include "runtime/random.h"
#include "types/value.h"

#define TABLE "registers (k bigint PRIMARY KEY, n bigint)"
#define ADVANCE "UPDATE registers SET n = ? WHERE k = ? IF n = ?"

/* An operation's stamp is the count that it expects, and a missing row counts as 0. */
static void
bind_advance(const struct operation *operation, struct bound_values *values)
{
	bind_bigint(values, operation->stamp + 1);
	bind_bigint(values, operation->key);
	if (operation->stamp == 0)
		bind_bytes(values, SLICE_NULL);
	else
		bind_bigint(values, operation->stamp);
}

/* Whether the update applied; *@count is what the row holds after it. */
static bool
read_outcome(const struct operation *operation, const struct reply *reply, uint64_t *count)
{
	struct reader reader = reader_of(reply->rows);
	bool applied = value_as_boolean(wire_read_bytes(&reader));
	*count = applied ? operation->stamp + 1
			 : (uint64_t)value_as_integer(wire_read_bytes(&reader));
	return applied;
}

static void
bind_uncontended(struct workload_state *state, struct operation *operation,
		 struct bound_values *values)
{
	(void)state;
	if (operation->key == 0)
		operation->key = random_u64() | 1;
	bind_advance(operation, values);
}

static const char *
check_uncontended(struct workload_state *state, struct operation *operation,
		  const struct reply *reply)
{
	uint64_t expected = operation->stamp;
	bool applied = read_outcome(operation, reply, &operation->stamp);
	state->rows += applied;
	if (applied || (operation->follows_error && operation->stamp == expected + 1))
		return NULL;
	return "a condition failed on a row that nobody else writes";
}

struct contest {
	uint64_t key;
	uint64_t highest_seen;
	struct buffer won; /* A byte for each count: whether an update from it applied. */
};

static void
begin_contended(struct workload_state *state)
{
	struct contest *contest = arena_new(state->arena, struct contest);
	*contest = (struct contest){.key = random_u64(), .won = buffer_in(state->arena)};
	state->own = contest;
}

static void
bind_contended(struct workload_state *state, struct operation *operation,
	       struct bound_values *values)
{
	struct contest *contest = state->own;
	operation->key = contest->key;
	operation->stamp = contest->highest_seen;
	if (contest->won.len == operation->stamp)
		buffer_put_u8(&contest->won, false);
	bind_advance(operation, values);
}

static const char *
check_contended(struct workload_state *state, struct operation *operation,
		const struct reply *reply)
{
	struct contest *contest = state->own;
	uint64_t count;
	bool applied = read_outcome(operation, reply, &count);
	if (count <= operation->stamp || count > contest->won.len)
		return "a failed condition showed a count that is stale or was never written";
	contest->highest_seen = MAX(contest->highest_seen, count);
	if (!applied)
		return NULL;
	if (contest->won.data[operation->stamp])
		return "two updates applied from the same count";
	contest->won.data[operation->stamp] = true;
	state->rows++;
	return NULL;
}

const struct workload workload_lwt = {
	.name = "lwt",
	.help = "conditional updates, each request in flight on its own key (timed)",
	.table = TABLE,
	.statements = {ADVANCE},
	.bind = bind_uncontended,
	.check = check_uncontended,
};

const struct workload workload_lwt_contended = {
	.name = "lwt-contended",
	.help = "conditional updates of one key; rows counts those that apply (timed)",
	.table = TABLE,
	.statements = {ADVANCE},
	.begin = begin_contended,
	.bind = bind_contended,
	.check = check_contended,
};
