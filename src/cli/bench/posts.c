/* posts.c: the workloads on a table with two indexes. */
#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "native/wire/notation.h"

#define POSTS                                                                                      \
	.table = "posts (postid uuid PRIMARY KEY, userid bigint, posttime timestamp, "             \
		 "postcontent blob)",                                                              \
	.indexes = {"posts (userid)", "posts (posttime)"}
#define INSERT "INSERT INTO posts (postid, userid, posttime, postcontent) VALUES (?, ?, ?, ?)"
#define SELECT "SELECT posttime, postcontent FROM posts "

/* Loaded post n is of this time plus n seconds. Later writes are older, and by other users. */
#define FIRST_POST_MS 1700000000000

enum {
	POSTS_PER_ANSWER = 10,
	NEWEST_POSTS = 5,
	POST_INTERVAL_MS = 1000,
};

static uint64_t
user_count(const struct workload_state *state)
{
	return MAX(state->options->rows / POSTS_PER_ANSWER, 1U);
}

static uint64_t
time_of(uint64_t post)
{
	return FIRST_POST_MS + post * POST_INTERVAL_MS;
}

static void
bind_post(struct workload_state *state, uint64_t post, uint64_t user, uint64_t time,
	  struct bound_values *values)
{
	struct prng prng = {post};
	uint64_t high = prng_next(&prng);
	values->id = uuid_from_random(high, prng_next(&prng));
	values->timestamp = (int64_t)workload_next_stamp(state);
	pattern_fill(state->value, state->options->value_bytes, post, (uint64_t)values->timestamp);
	bind_bytes(values, uuid_slice(&values->id));
	bind_bigint(values, user);
	bind_bigint(values, time);
	bind_bytes(values, slice_of(state->value, state->options->value_bytes));
}

static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	uint64_t post = operation->key = operation->number;
	bind_post(state, post, post % user_count(state), time_of(post), values);
}

static void
bind_write(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = workload_next_stamp(state);
	uint64_t user = user_count(state) + prng_below(&state->prng, user_count(state));
	bind_post(state, operation->key, user, prng_below(&state->prng, FIRST_POST_MS), values);
}

static void
bind_user(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = prng_below(&state->prng, user_count(state));
	bind_bigint(values, operation->key);
}

static void
bind_period(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	operation->key = prng_below(&state->prng, user_count(state)) * POSTS_PER_ANSWER;
	bind_bigint(values, time_of(operation->key));
	bind_bigint(values, time_of(operation->key + POSTS_PER_ANSWER));
}

/* The reply must have the loaded posts from @first on, @step apart: @most, or as many as exist. */
static const char *
check_posts(struct workload_state *state, const struct reply *reply, uint64_t first, uint64_t step,
	    uint64_t most, bool descends)
{
	uint64_t count = MIN(most, (state->options->rows - first + step - 1) / step), seen = 0;
	if (reply->row_count != count)
		return "the number of posts is wrong (has `load-posts` run with as many --rows?)";
	struct reader reader = reader_of(reply->rows);
	for (size_t row = 0; row < count; row++) {
		struct slice time = wire_read_bytes(&reader);
		uint64_t post = time.len == 8
					? (load_be64(time.ptr) - FIRST_POST_MS) / POST_INTERVAL_MS
					: 0;
		uint64_t at = (post - first) / step, stamp;
		if (!pattern_check(wire_read_bytes(&reader), post, &stamp))
			return "a post is not one that was written";
		if (at >= count || post != first + at * step || (seen >> at & 1))
			return "a post does not match the query, or came twice";
		if (descends && at != count - 1 - row)
			return "the posts are not newest first";
		seen |= (uint64_t)1 << at;
	}
	state->rows += count;
	return NULL;
}

static const char *
check_user(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	return check_posts(state, reply, operation->key, user_count(state), UINT64_MAX, false);
}

static const char *
check_period(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	return check_posts(state, reply, operation->key, 1, POSTS_PER_ANSWER, false);
}

static const char *
check_newest(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	(void)operation;
	uint64_t rows = state->options->rows;
	return check_posts(state, reply, rows - MIN(rows, NEWEST_POSTS), 1, NEWEST_POSTS, true);
}

const struct workload workload_load_posts = {
	.name = "load-posts",
	.help = "fill a table with two indexes, for the next four",
	POSTS,
	.statements = {INSERT},
	.begin = workload_begin_pass,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_write_posts = {
	.name = "write-posts",
	.help = "add posts to it (timed)",
	POSTS,
	.statements = {INSERT},
	.bind = bind_write,
	.check = workload_check_write,
};

const struct workload workload_by_user = {
	.name = "by-user",
	.help = "read a user's 10 posts through an index (timed)",
	POSTS,
	.statements = {SELECT "WHERE userid = ?"},
	.bind = bind_user,
	.check = check_user,
};

const struct workload workload_by_time = {
	.name = "by-time",
	.help = "read the 10 posts of a period through an index (timed)",
	POSTS,
	.statements = {SELECT "WHERE posttime >= ? AND posttime < ?"},
	.bind = bind_period,
	.check = check_period,
};

const struct workload workload_newest = {
	.name = "newest",
	.help = "read the 5 newest posts of all, which Cassandra cannot (timed)",
	POSTS,
	.statements = {SELECT "ORDER BY posttime DESC LIMIT 5"},
	.check = check_newest,
};
