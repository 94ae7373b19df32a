#include "cli/transfer/remote/session.h"

#include "base/hash_map.h"
#include "cli/transfer/job/meter.h"
#include "runtime/fiber.h"

#define AVOID_TIME (10 * SECOND)
#define FIRST_PAUSE (20 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)
#define SILENT_TIME (2 * SECOND)

enum {
	IN_FLIGHT_MAX = 1024,
	BATCH_CALLS_MAX = 128,
	BATCH_BYTES_MAX = 32 * KIB, /* Cassandra refuses 50 KiB. */
};

struct link {
	struct client *client;
	size_t awaited;
	/* The batch that is being gathered. */
	const struct client_request *batch[BATCH_CALLS_MAX];
	size_t batch_count;
	size_t batch_bytes;
};

void
session_close(struct session *session)
{
	for (size_t node = 0; session->links && node < session->remote->ring->member_count; node++)
		client_close(&session->links[node].client);
	free(session->links);
	session->links = NULL;
}

static bool
is_usable(const struct session *session, size_t node)
{
	return atomic_load_explicit(&session->remote->avoid_until[node], memory_order_relaxed) <=
	       clock_monotonic_ns();
}

static node_id
choose_node(const struct session *session, const struct replica_set *replicas)
{
	for (size_t i = 0; replicas != NULL && i < replicas->count; i++) {
		node_id node = replicas->nodes[(session->turn + i) % replicas->count];
		if (is_usable(session, node))
			return node;
	}
	for (size_t node = 0; node < session->remote->ring->member_count; node++)
		if (is_usable(session, node))
			return (node_id)node;
	return CONTACT_NODE;
}

static struct error *
drop_link(struct session *session, node_id node, struct error *why)
{
	client_close(&session->links[node].client);
	session->links[node].awaited = 0;
	session->remote->avoid_until[node] = deadline_after(AVOID_TIME);
	return why;
}

static struct error *
open_link(struct session *session, struct arena *arena, node_id node)
{
	if (session->links == NULL)
		session->links = xcalloc(session->remote->ring->member_count, sizeof(struct link));
	struct client **client = &session->links[node].client;
	struct error *error = *client ? NULL : remote_connect(session->remote, arena, node, client);
	return error != NULL ? drop_link(session, node, error) : NULL;
}

static bool
is_refusal(const struct error *error)
{
	return error->code >= ERROR_SYNTAX && error->code <= ERROR_ALREADY_EXISTS;
}

/* The first failure of a single call goes to *@failure; that of the connection is returned. */
static struct error *
receive_replies(struct session *session, struct arena *arena, node_id node, struct call *calls,
		size_t count, struct error **failure)
{
	struct link *link = &session->links[node];
	for (; link->awaited > 0; link->awaited--) {
		struct reply reply;
		TRY(client_receive(link->client, arena, &reply));
		if ((size_t)reply.stream >= count || calls[reply.stream].node != node)
			return reply.error
				       ?: error_new(arena, ERROR_PROTOCOL,
						    "an answer came that has no request");
		reply.rows = arena_copy(arena, reply.rows);
		reply.paging_state = arena_copy(arena, reply.paging_state);
		bool is_refused = reply.error != NULL && is_refusal(reply.error);
		/* None of a refused batch is written, so each call can ask again for itself. */
		bool falls_apart = is_refused && calls[reply.stream].next_in_batch != NULL;
		for (struct call *call = &calls[reply.stream]; call; call = call->next_in_batch) {
			call->reply = reply;
			call->is_answered = reply.error == NULL || (is_refused && !falls_apart);
			call->may_batch &= !falls_apart;
		}
		if (!is_refused)
			*failure = *failure ?: reply.error;
	}
	return NULL;
}

static struct error *
prepare_again(struct session *session, struct arena *arena, node_id node, struct call *calls,
	      size_t count)
{
	SCOPED(hash_map_free) struct hash_map prepared = {0};
	for (struct call *call = calls; call < calls + count; call++) {
		const struct client_statement *statement = call->request.statement;
		if (call->node == node && call->reply.error != NULL &&
		    call->reply.error->code == ERROR_UNPREPARED &&
		    hash_map_put(&prepared, statement->id, call) == NULL)
			TRY(client_prepare(session->links[node].client, arena,
					   &(struct client_statement){.text = statement->text}));
	}
	return NULL;
}

/* A batch goes on the stream of its first call. */
static void
put_batch(struct link *link, const struct call *calls)
{
	if (link->batch_count == 0)
		return;
	int16_t stream = (int16_t)(container_of(link->batch[0], struct call, request) - calls);
	if (link->batch_count == 1)
		client_put(link->client, stream, link->batch[0]);
	else
		client_put_batch(link->client, stream, link->batch, link->batch_count);
	link->awaited++;
	link->batch_count = link->batch_bytes = 0;
}

static void
put_call(struct link *link, struct call *calls, struct call *call)
{
	size_t bytes = call->may_batch ? 0 : BATCH_BYTES_MAX;
	for (size_t i = 0; i < call->request.value_count; i++)
		bytes += sizeof(uint32_t) + call->request.values[i].len;
	if (link->batch_count == BATCH_CALLS_MAX || link->batch_bytes + bytes >= BATCH_BYTES_MAX)
		put_batch(link, calls);
	if (link->batch_count > 0)
		container_of(link->batch[link->batch_count - 1], struct call, request)
			->next_in_batch = call;
	call->next_in_batch = NULL;
	link->batch[link->batch_count++] = &call->request;
	link->batch_bytes += bytes;
}

static struct error *
exchange(struct session *session, struct arena *arena, struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (calls[i].is_answered)
			continue;
		calls[i].node = choose_node(session, calls[i].replicas);
		TRY(open_link(session, arena, calls[i].node));
	}
	for (size_t i = 0; i < count; i++) {
		if (calls[i].is_answered)
			continue;
		calls[i].reply.error = NULL;
		calls[i].request.consistency = session->remote->endpoint.consistency;
		put_call(&session->links[calls[i].node], calls, &calls[i]);
	}
	size_t nodes = session->remote->ring->member_count;
	for (struct link *link = session->links; link < session->links + nodes; link++) {
		put_batch(link, calls);
		if (link->awaited > 0)
			client_flush(link->client);
	}

	struct error *failure = NULL;
	for (size_t index = 0; index < nodes; index++) {
		node_id node = (node_id)index;
		if (session->links[node].awaited == 0)
			continue;
		struct error *error = receive_replies(session, arena, node, calls, count, &failure);
		if (error == NULL && failure != NULL)
			error = prepare_again(session, arena, node, calls, count);
		if (error != NULL)
			failure = drop_link(session, node, error);
	}
	return failure;
}

/* More than one exchange only if a batch falls apart. */
static struct error *
try_window(struct session *session, struct arena *arena, struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		while (!calls[i].is_answered)
			TRY(exchange(session, arena, calls, count));
	return NULL;
}

struct error *
session_try(struct session *session, struct arena *arena, struct call *calls, size_t count)
{
	for (size_t first = 0; first < count; first += IN_FLIGHT_MAX)
		TRY(try_window(session, arena, calls + first, MIN(count - first, IN_FLIGHT_MAX)));
	return NULL;
}

struct error *
session_back_off(struct session *session, struct arena *arena, struct patience *patience,
		 struct error *failure)
{
	const struct endpoint *endpoint = &session->remote->endpoint;
	if (patience->failures == 0)
		patience->since = clock_refresh();
	uint64_t waited = clock_refresh() - patience->since;
	if (waited >= endpoint->patience_ns && patience->failures > 1)
		return error_prefix(arena, failure, "gave up on %s",
				    address_format(endpoint->address).text);
	if (waited >= SILENT_TIME && !patience->has_said) {
		patience->has_said = true;
		say("%s; trying again", failure->message);
	}
	session->turn += failure->code != ERROR_UNPREPARED;
	uint64_t pause = FIRST_PAUSE << MIN(patience->failures, 10U);
	patience->failures++;
	fiber_sleep(MIN(pause, LONGEST_PAUSE));
	return NULL;
}

struct error *
calls_refusal(const struct call *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (calls[i].is_answered && calls[i].reply.error != NULL)
			return calls[i].reply.error;
	return NULL;
}

struct error *
session_run(struct session *session, struct arena *arena, struct call *calls, size_t count)
{
	for (size_t first = 0; first < count; first += IN_FLIGHT_MAX) {
		size_t window = MIN(count - first, IN_FLIGHT_MAX);
		struct patience patience = {0};
		for (struct error *failure;
		     (failure = try_window(session, arena, calls + first, window)) != NULL;)
			TRY(session_back_off(session, arena, &patience, failure));
	}
	return calls_refusal(calls, count);
}

struct error *
session_prepare(struct session *session, struct arena *arena, const char *text,
		struct client_statement *statement)
{
	*statement = (struct client_statement){.text = slice_of_string(text)};
	for (struct patience patience = {0};;) {
		node_id node = choose_node(session, NULL);
		struct error *error =
			open_link(session, arena, node)
				?: client_prepare(session->links[node].client, arena, statement);
		if (error == NULL || is_refusal(error))
			return error;
		TRY(session_back_off(session, arena, &patience, drop_link(session, node, error)));
	}
}

struct error *
session_query(struct session *session, struct arena *arena, const char *text,
	      const char *const *texts, size_t width, struct rows *rows)
{
	VEC(struct slice) values = {0};
	for (; texts != NULL && *texts != NULL; texts++)
		vec_push(arena, &values, slice_of_string(*texts));
	struct call call = {{.statement = &(struct client_statement){.text = slice_of_string(text)},
			     .values = values.items,
			     .value_count = values.count}};
	TRY(session_run(session, arena, &call, 1));
	if (rows == NULL)
		return NULL;
	rows->count = call.reply.row_count;
	return reply_values(arena, &call.reply, width, &rows->values);
}
