/* messages.c: the workloads on one partition whose rows are deleted one by one. */
#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "native/wire/notation.h"

#define TABLE "messages (channel bigint, id bigint, v blob, PRIMARY KEY (channel, id))"
#define INSERT "INSERT INTO messages (channel, id, v) VALUES (0, ?, ?)"
#define DELETE "DELETE FROM messages WHERE channel = 0 AND id = ?"
#define FIRST "SELECT id, v FROM messages WHERE channel = 0 LIMIT 1"

enum {
	MESSAGE_BYTES = PATTERN_BYTES_MIN,
	QUEUE_LENGTH = 100,
};

enum queue_statement {
	QUEUE_INSERT,
	QUEUE_DELETE,
	QUEUE_READ,
	QUEUE_STATEMENTS,
};

struct queue {
	uint64_t first_stamp;
	bool *is_deleted;
	uint64_t head; /* The deletion of every message before it has been acknowledged. */
};

static void
bind_insert(struct workload_state *state, uint64_t id, uint64_t stamp, struct bound_values *values)
{
	pattern_fill(state->value, MESSAGE_BYTES, id, stamp);
	bind_bigint(values, id);
	bind_bytes(values, slice_of(state->value, MESSAGE_BYTES));
	values->timestamp = (int64_t)stamp;
}

static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	bind_insert(state, operation->number, workload_next_stamp(state), values);
}

/* From id -1, which no message has, so that a pass is never empty. */
static void
bind_delete(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	bind_bigint(values, operation->number - 1);
	values->timestamp = (int64_t)workload_next_stamp(state);
}

/* Any message that the reply holds must have an id from @least on. */
static const char *
check_message(struct workload_state *state, const struct reply *reply, uint64_t least)
{
	if (reply->row_count == 0)
		return NULL;
	struct reader reader = reader_of(reply->rows);
	struct slice id = wire_read_bytes(&reader);
	uint64_t stamp;
	if (reply->row_count > 1 || id.len != 8 ||
	    !pattern_check(wire_read_bytes(&reader), load_be64(id.ptr), &stamp))
		return "a message is not one that was written";
	state->rows++;
	return load_be64(id.ptr) < least ? "a deleted message is shown" : NULL;
}

static const char *
check_first(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	(void)operation;
	return reply->row_count == 0 ? "the last message is missing"
				     : check_message(state, reply, state->options->rows - 1);
}

static void
begin_queue(struct workload_state *state)
{
	struct queue *queue = arena_new(state->arena, struct queue);
	queue->first_stamp = workload_next_stamp(state);
	queue->is_deleted = arena_array(state->arena, bool, state->options->rows);
	state->own = queue;
	state->pass_length = (state->options->rows - 1 + QUEUE_LENGTH) * QUEUE_STATEMENTS;
}

/* A turn with nothing to insert or delete reads. A retry keeps its timestamp. */
static void
bind_queue(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	const struct queue *queue = state->own;
	uint64_t turn = operation->number / QUEUE_STATEMENTS;
	operation->statement = operation->number % QUEUE_STATEMENTS;
	if (operation->statement == QUEUE_INSERT && turn < state->options->rows) {
		bind_insert(state, turn, queue->first_stamp + turn, values);
	} else if (operation->statement == QUEUE_DELETE && turn >= QUEUE_LENGTH) {
		operation->key = turn - QUEUE_LENGTH;
		bind_bigint(values, operation->key);
		values->timestamp = (int64_t)(queue->first_stamp + turn);
	} else {
		operation->statement = QUEUE_READ;
		operation->key = queue->head;
	}
}

static const char *
check_queue(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	struct queue *queue = state->own;
	if (operation->statement == QUEUE_READ)
		return check_message(state, reply, operation->key);
	if (operation->statement == QUEUE_DELETE)
		queue->is_deleted[operation->key] = true;
	while (queue->is_deleted[queue->head])
		queue->head++;
	return workload_check_write(state, operation, reply);
}

const struct workload workload_load_messages = {
	.name = "load-messages",
	.help = "fill one partition with messages",
	.table = TABLE,
	.statements = {INSERT},
	.begin = workload_begin_pass,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_delete_messages = {
	.name = "delete-messages",
	.help = "delete all but the last, one by one",
	.table = TABLE,
	.statements = {DELETE},
	.begin = workload_begin_pass,
	.bind = bind_delete,
	.check = workload_check_write,
};

const struct workload workload_queue = {
	.name = "queue",
	.help = "instead of those two: in turn insert at the tail, delete and read the head",
	.table = TABLE,
	.statements = {[QUEUE_INSERT] = INSERT, [QUEUE_DELETE] = DELETE, [QUEUE_READ] = FIRST},
	.begin = begin_queue,
	.bind = bind_queue,
	.check = check_queue,
};

const struct workload workload_first_message = {
	.name = "first-message",
	.help = "read the one message that is left (timed)",
	.table = TABLE,
	.statements = {FIRST},
	.check = check_first,
};
