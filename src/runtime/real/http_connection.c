/* http_connection.c: the requests of one connection, and the time and memory that they may take. */
#include <poll.h>

#include "runtime/budget.h"
#include "runtime/real/http_shard.h"

/* A body or an answer up to this size is part of what its connection is taken to cost. */
#define SMALL_BYTES (16 * KIB)
#define BODY_ROOM_WAIT_MAX (10 * SECOND)
#define MODEST_ANSWER_BYTES (512 * KIB)

enum {
	/* While others need its memory, a client has only this part of the timeout. */
	HURRY_DIVISOR = 12
};

enum stage {
	STAGE_RECEIVING,
	STAGE_WORKING,
	STAGE_SUSPENDED, /* Working, and the library has been told to leave it alone. */
	STAGE_ANSWERED,
};

struct connection {
	struct http_exchange exchange;
	struct http_shard *shard;
	struct MHD_Connection *library;
	struct address peer;
	struct arena arena;
	struct list link; /* In the shard's awaited. */
	uint64_t awaited_since;

	enum stage stage;
	struct buffer body;
	size_t body_bytes_max;
	size_t reserved_bytes; /* Of the shard's body_bytes. */
	size_t unsent_bytes;
};

const char *
http_header(const struct http_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(
		container_of(exchange, struct connection, exchange)->library, MHD_HEADER_KIND,
		name);
}

const char *
http_query_parameter(const struct http_exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(
		container_of(exchange, struct connection, exchange)->library, MHD_GET_ARGUMENT_KIND,
		name);
}

struct name_search {
	size_t to_pass;
	const char *found;
};

static enum MHD_Result
visit_name(void *context, __attribute__((unused)) enum MHD_ValueKind kind, const char *name,
	   __attribute__((unused)) const char *value)
{
	struct name_search *search = context;
	if (search->to_pass-- > 0)
		return MHD_YES;
	search->found = name;
	return MHD_NO;
}

const char *
http_query_name(const struct http_exchange *exchange, size_t index)
{
	struct name_search search = {index};
	MHD_get_connection_values(container_of(exchange, struct connection, exchange)->library,
				  MHD_GET_ARGUMENT_KIND, visit_name, &search);
	return search.found;
}

static int
descriptor_of(const struct connection *connection)
{
	return MHD_get_connection_info(connection->library, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

bool
http_client_has_left(const struct http_exchange *exchange)
{
	struct pollfd end = {descriptor_of(container_of(exchange, struct connection, exchange)),
			     POLLRDHUP};
	return poll(&end, 1, 0) > 0;
}

static void
await_client(struct connection *connection)
{
	list_remove(&connection->link);
	list_push_back(&connection->shard->awaited, &connection->link);
	connection->awaited_since = clock_monotonic_ns();
}

/* The library then finds the connection ended, and closes it. */
static void
drop(struct connection *connection)
{
	list_remove(&connection->link);
	shutdown(descriptor_of(connection), SHUT_RDWR);
}

bool
http_drop_slowest_client(struct http_shard *shard)
{
	struct connection *slowest = list_first(&shard->awaited, struct connection, link);
	if (slowest != NULL)
		drop(slowest);
	return slowest != NULL;
}

uint64_t
http_drop_slow_clients(struct http_shard *shard)
{
	bool lacks_bodies = !wait_queue_is_empty(&shard->body_bytes.waiters);
	bool lacks_answers = shard->unsent_bytes > shard->share;
	uint64_t timeout = shard->options->timeout, now = clock_monotonic_ns();
	uint64_t least = lacks_bodies || lacks_answers ? timeout / HURRY_DIVISOR : timeout;
	list_for_each_safe(link, &shard->awaited) {
		struct connection *connection = container_of(link, struct connection, link);
		if (now < connection->awaited_since + least)
			return MIN(connection->awaited_since + least,
				   now + timeout / HURRY_DIVISOR);
		if (now >= connection->awaited_since + timeout ||
		    (lacks_bodies && connection->reserved_bytes > 0) ||
		    (lacks_answers && connection->unsent_bytes > 0))
			drop(connection);
	}
	return list_is_empty(&shard->awaited) ? NO_DEADLINE : now + timeout / HURRY_DIVISOR;
}

static void
refuse(struct connection *connection, unsigned status, const char *reason)
{
	struct http_exchange *exchange = &connection->exchange;
	arena_reset(&connection->arena);
	exchange->status = status;
	exchange->content_type = "application/json";
	exchange->response = buffer_in(&connection->arena);
	buffer_printf(&exchange->response, "{\"error\":\"%s\"}\n", reason);
}

static void
release_body(struct connection *connection)
{
	buffer_free(&connection->body);
	if (connection->reserved_bytes == 0)
		return;
	budget_add(MEMORY_REQUESTS, -(ptrdiff_t)connection->reserved_bytes);
	semaphore_release(&connection->shard->body_bytes, connection->reserved_bytes);
	connection->reserved_bytes = 0;
}

static void
refuse_long_body(struct connection *connection)
{
	char reason[80];
	snprintf(reason, sizeof(reason), "the body is longer than the limit of %zu bytes",
		 connection->body_bytes_max);
	refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, reason);
	release_body(connection);
	connection->stage = STAGE_ANSWERED;
}

static void
end_work(struct connection *connection, enum stage stage)
{
	struct http_shard *shard = connection->shard;
	if (connection->stage == STAGE_SUSPENDED) {
		MHD_resume_connection(connection->library);
		watch_wake(&shard->watch);
	}
	connection->stage = stage;
	await_client(connection);
	wait_group_done(&shard->handlers);
}

/* Suspending costs four system calls, so it is only for work that has to wait. */
static void
start_work(struct connection *connection, fiber_fn *work)
{
	if (connection->shard->refusing) {
		refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the node is stopping");
		connection->stage = STAGE_ANSWERED;
		return;
	}
	list_remove(&connection->link);
	connection->stage = STAGE_WORKING;
	wait_group_add(&connection->shard->handlers);
	fiber_start(work, connection);
	if (connection->stage == STAGE_WORKING) {
		connection->stage = STAGE_SUSPENDED;
		MHD_suspend_connection(connection->library);
	}
}

/* All at once, since bodies that each held a part could wait for one another. */
static void
reserve_body(void *arg)
{
	struct connection *connection = arg;
	struct http_shard *shard = connection->shard;
	if (!shard->options->admits(shard->options->context, &connection->exchange)) {
		end_work(connection, STAGE_ANSWERED);
		return;
	}
	const char *length = http_header(&connection->exchange, "Content-Length");
	bool is_known = length != NULL && !http_header(&connection->exchange, "Transfer-Encoding");
	size_t whole = is_known ? strtoull(length, NULL, 10) : connection->body_bytes_max;
	size_t bytes = MIN(whole, shard->share);
	if (!semaphore_acquire_until(&shard->body_bytes, bytes,
				     deadline_after(BODY_ROOM_WAIT_MAX))) {
		refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		       "the node is overloaded, and has not run the request");
		end_work(connection, STAGE_ANSWERED);
		return;
	}
	connection->reserved_bytes = bytes;
	budget_add(MEMORY_REQUESTS, (ptrdiff_t)bytes);
	if (is_known)
		buffer_reserve(&connection->body, whole - connection->body.len);
	end_work(connection, STAGE_RECEIVING);
}

/* Only the answer's own bytes are kept while the client reads a large one. */
static void
hold_answer(struct connection *connection)
{
	struct http_shard *shard = connection->shard;
	struct buffer *response = &connection->exchange.response;
	if (connection->arena.bytes_held <= SMALL_BYTES)
		return;
	/* Room is left for such as the metrics, which are needed most at this very time. */
	size_t shares = response->len > MODEST_ANSWER_BYTES ? 2 : 3;
	if (response->len > SMALL_BYTES && shard->unsent_bytes > shares * shard->share) {
		refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		       "the node is overloaded: it ran the request, but has no room for the "
		       "answer");
		return;
	}
	struct arena work = connection->arena;
	struct slice answer = buffer_slice(response);
	connection->arena = (struct arena){0};
	*response = buffer_in(&connection->arena);
	buffer_put(response, answer);
	connection->exchange.content_type =
		arena_strdup(&connection->arena, connection->exchange.content_type);
	arena_free(&work);
	connection->unsent_bytes = answer.len > SMALL_BYTES ? answer.len : 0;
	shard->unsent_bytes += connection->unsent_bytes;
	budget_add(MEMORY_CONNECTIONS, (ptrdiff_t)connection->unsent_bytes);
}

static void
run_handler(void *arg)
{
	struct connection *connection = arg;
	const struct http_server_options *options = connection->shard->options;
	connection->exchange.body = buffer_slice(&connection->body);
	options->handler(options->context, &connection->exchange);
	hold_answer(connection);
	release_body(connection);
	end_work(connection, STAGE_ANSWERED);
}

static enum MHD_Result
send_response(struct connection *connection)
{
	struct slice body = buffer_slice(&connection->exchange.response);
	struct MHD_Response *response =
		MHD_create_response_from_buffer(body.len, (void *)body.ptr, MHD_RESPMEM_PERSISTENT);
	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, "Content-Type", connection->exchange.content_type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	if (connection->exchange.security_policy != NULL)
		MHD_add_response_header(response, "Content-Security-Policy",
					connection->exchange.security_policy);
	/* Asked for Basic, a browser would put its own dialog over the console's. */
	if (connection->exchange.status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, "WWW-Authenticate",
					http_header(&connection->exchange, "Token") != NULL
						? "Token realm=\"Manto\""
						: "Basic realm=\"Manto\", charset=\"UTF-8\"");
	enum MHD_Result result =
		MHD_queue_response(connection->library, connection->exchange.status, response);
	MHD_destroy_response(response);
	return result;
}

static void
begin_request(struct connection *connection, const char *method, const char *path)
{
	connection->exchange = (struct http_exchange){
		.arena = &connection->arena,
		.peer = connection->peer,
		.method = method,
		.path = path,
		.status = MHD_HTTP_OK,
		.content_type = "application/json",
		.response = buffer_in(&connection->arena),
	};
	connection->stage = STAGE_RECEIVING;
	connection->body_bytes_max = connection->shard->options->body_bytes_max(path);
	await_client(connection);
	const char *length = http_header(&connection->exchange, "Content-Length");
	if (length != NULL && strtoull(length, NULL, 10) > connection->body_bytes_max)
		refuse_long_body(connection);
}

/*
 * False if @part must be offered again later. The library takes no response in the middle of a
 * body, so the rest of one that is refused is thrown away.
 */
static bool
take_body(struct connection *connection, struct slice part)
{
	size_t length = connection->body.len + part.len;
	if (connection->stage == STAGE_RECEIVING && length > connection->body_bytes_max)
		refuse_long_body(connection);
	if (connection->stage == STAGE_RECEIVING && length > SMALL_BYTES &&
	    connection->reserved_bytes == 0)
		start_work(connection, reserve_body);
	if (connection->stage == STAGE_RECEIVING)
		buffer_put(&connection->body, part);
	return connection->stage != STAGE_SUSPENDED;
}

/* Called after the headers, for each part of the body, after the body, and once resumed. */
enum MHD_Result
http_on_progress(__attribute__((unused)) void *context, struct MHD_Connection *library,
		 const char *path, const char *method, __attribute__((unused)) const char *version,
		 const char *part, size_t *part_length, void **state)
{
	struct connection *connection = *state;
	if (connection == NULL) {
		*state = connection =
			MHD_get_connection_info(library, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
				->socket_context;
		begin_request(connection, method, path);
	} else if (*part_length > 0) {
		if (take_body(connection, slice_of(part, *part_length)))
			*part_length = 0;
		return MHD_YES;
	} else if (connection->stage == STAGE_RECEIVING) {
		start_work(connection, run_handler);
	}
	return connection->stage == STAGE_ANSWERED ? send_response(connection) : MHD_YES;
}

void
http_on_completed(void *context, __attribute__((unused)) struct MHD_Connection *library,
		  void **state, __attribute__((unused)) enum MHD_RequestTerminationCode reason)
{
	struct http_shard *shard = context;
	struct connection *connection = *state;
	if (connection == NULL)
		return;
	*state = NULL;
	release_body(connection);
	shard->unsent_bytes -= connection->unsent_bytes;
	budget_add(MEMORY_CONNECTIONS, -(ptrdiff_t)connection->unsent_bytes);
	connection->unsent_bytes = 0;
	arena_reset(&connection->arena);
	await_client(connection);
}

void
http_on_connection(void *context, struct MHD_Connection *library, void **state,
		   enum MHD_ConnectionNotificationCode change)
{
	struct http_shard *shard = context;
	struct connection *connection = *state;
	if (change == MHD_CONNECTION_NOTIFY_STARTED) {
		*state = connection = xmalloc(sizeof(*connection));
		*connection = (struct connection){
			.shard = shard, .library = library, .peer = shard->newcomer};
		list_init(&connection->link);
		await_client(connection);
		shard->connection_count++;
		budget_add(MEMORY_CONNECTIONS, HTTP_CONNECTION_BYTES);
		return;
	}
	shard->connection_count--;
	budget_add(MEMORY_CONNECTIONS, -(ptrdiff_t)HTTP_CONNECTION_BYTES);
	list_remove(&connection->link);
	arena_free(&connection->arena);
	free(connection);
}
