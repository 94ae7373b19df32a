#include "sim/session.h"

#include "native/wire/notation.h"

/* Far beyond all of the server's own timeouts and the longest pause together. */
#define HANG_TIME (300 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

void
session_choose_machine(struct session *session)
{
	do
		session->machine =
			&session->run->machines[pick(session->run, session->run->machine_count)];
	while (!machine_is_in_use(session->machine));
}

void
session_close(struct session *session)
{
	for (size_t i = 0; i < MACHINES_MAX; i++)
		client_close(&session->connections[i].client);
	arena_free(&session->arena);
}

/* A connection may break only because its node is on its way down. */
static void
await_end(struct session *session, uint64_t life, const struct error *error)
{
	struct machine *machine = session->machine;
	uint64_t deadline = deadline_after(HANG_TIME);
	for (; machine->life == life; fiber_sleep(POLL_INTERVAL))
		if (clock_monotonic_ns() > deadline)
			fail(session->run, "node %u is not down, yet client %u got: %s",
			     machine->number, session->index, error->message);
}

static struct client *
try_to_connect(struct session *session)
{
	struct machine *machine = session->machine;
	__auto_type connection = &session->connections[machine->number - 1];
	if (connection->life != machine->life)
		client_close(&connection->client);
	if (machine->state != MACHINE_SERVING)
		return NULL;
	if (connection->client != NULL)
		return connection->client;
	struct client_options options = {.version = 5, .timeout_ns = HANG_TIME};
	connection->life = machine->life;
	struct error *error = client_connect(&session->arena, machine->config.native.address,
					     &options, &connection->client);
	if (error != NULL)
		await_end(session, connection->life, error);
	return connection->life == machine->life ? connection->client : NULL;
}

/* NULL if it is pinned to a machine that will not serve again. */
static struct client *
connect_somewhere(struct session *session, bool is_pinned)
{
	struct client *client;
	while ((client = try_to_connect(session)) == NULL) {
		fiber_sleep(POLL_INTERVAL);
		if (is_pinned && !machine_is_in_use(session->machine))
			return NULL;
		if (!is_pinned)
			session_choose_machine(session);
	}
	return client;
}

void
session_await_machine(struct session *session)
{
	connect_somewhere(session, false);
}

static void
keep_columns(struct run *run, struct prepared_read *prepared, const struct reply *reply)
{
	if (!slice_is_null(reply->result_id)) {
		sim_tally(run->sim, "checked: prepared read after ALTER");
		prepared->statement.result_id = arena_copy(&run->arena, reply->result_id);
	}
	struct reply_column *columns =
		arena_array(&run->arena, struct reply_column, reply->column_count);
	for (size_t i = 0; i < reply->column_count; i++)
		columns[i].name = arena_strdup(&run->arena, reply->columns[i].name);
	prepared->columns = columns;
	prepared->column_count = reply->column_count;
}

static struct error *
call_prepared(struct session *session, struct client *client, struct client_request request,
	      struct prepared_read *prepared, struct reply *reply)
{
	struct run *run = session->run;
	request.statement = &prepared->statement;
	request.skip_metadata = prepared->columns != NULL;
	struct error *error = NULL;
	if (!slice_is_null(prepared->statement.id))
		error = client_call(client, &session->arena, &request, reply);
	while (slice_is_null(prepared->statement.id) ||
	       (error != NULL && error->code == ERROR_UNPREPARED)) {
		*reply = (struct reply){0};
		TRY(client_prepare(client, &run->arena, &prepared->statement));
		prepared->columns = NULL;
		request.skip_metadata = false;
		error = client_call(client, &session->arena, &request, reply);
	}
	TRY(error);
	if (reply->columns != NULL)
		keep_columns(run, prepared, reply);
	if (reply->column_count != prepared->column_count)
		fail(run, "a prepared read has other columns now, and the node did not say which");
	reply->columns = prepared->columns;
	return NULL;
}

static struct error *
call(struct session *session, struct client *client, const struct statement *statement,
     struct reply *reply)
{
	struct client_statement text = {slice_of_string(statement->text)};
	struct client_request request = {&text, statement->consistency,
					 .page_size = statement->page_size,
					 .paging_state = statement->paging_state,
					 .is_local_serial = statement->is_local_serial};
	if (statement->prepared != NULL)
		return call_prepared(session, client, request, statement->prepared, reply);
	if (statement->extra_copies == 0)
		return client_call(client, &session->arena, &request, reply);
	for (unsigned i = 0; i <= statement->extra_copies; i++)
		client_put(client, (int16_t)i, &request);
	struct error *error = NULL;
	for (unsigned i = 0; i <= statement->extra_copies; i++) {
		TRY(client_receive(client, &session->arena, reply));
		error = error ?: reply->error;
	}
	return error;
}

static enum outcome
judge_error(struct session *session, const struct statement *statement, uint64_t life,
	    const struct error *error)
{
	struct run *run = session->run;
	bool is_invalid = error->code >= ERROR_SYNTAX || error->code == ERROR_PROTOCOL;
	bool is_excused = error->code == ERROR_INVALID && statement->may_be_invalid;
	if (((run->is_calm || is_invalid) && !is_excused) || error->os_error == ETIMEDOUT)
		fail(run, "node %u failed %.200s: %s", session->machine->number, statement->text,
		     error->message);
	sim_tally(run->sim, "statements that failed");
	/* Only an error of the client's own has an errno. */
	if (error->os_error != 0)
		await_end(session, life, error);
	bool had_no_effect = is_excused || error->code == ERROR_UNAVAILABLE;
	return had_no_effect && statement->extra_copies == 0 ? OUTCOME_REFUSED : OUTCOME_UNKNOWN;
}

static void
split_rows(struct session *session, struct answer *answer)
{
	size_t count = answer->reply.row_count * answer->reply.column_count;
	struct slice *values = arena_array(&session->arena, struct slice, count);
	struct reader reader = reader_of(answer->reply.rows);
	for (size_t i = 0; i < count; i++)
		values[i] = wire_read_bytes(&reader);
	if (!reader_finished(&reader))
		fail(session->run, "a result's rows do not fit its columns");
	answer->values = values;
}

struct answer
session_send(struct session *session, const struct statement *statement)
{
	struct run *run = session->run;
	struct client *client = connect_somewhere(session, statement->is_pinned);
	if (client == NULL)
		return (struct answer){OUTCOME_REFUSED, now(run), now(run)};
	uint64_t life = session->machine->life;
	trace(run, "client %u asks node %u at %s, page %d: %.400s", session->index,
	      session->machine->number, consistency_name(statement->consistency),
	      statement->page_size, statement->text);
	struct answer answer = {.sent_at = now(run)};
	struct error *error = call(session, client, statement, &answer.reply);
	if (error == NULL) {
		trace(run, "client %u gets %zu rows", session->index, answer.reply.row_count);
		run->operations++;
		split_rows(session, &answer);
	} else {
		trace(run, "client %u gets error %#x: %s", session->index, error->code,
		      error->message);
		answer.outcome = judge_error(session, statement, life, error);
		answer.reply = (struct reply){0};
	}
	answer.done_at = now(run);
	return answer;
}

struct answer
session_run(struct session *session, enum consistency consistency, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct statement statement = {arena_vprintf(&session->arena, format, args), consistency};
	va_end(args);
	return session_send(session, &statement);
}

struct answer
session_insist(struct session *session, enum consistency consistency, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct statement statement = {arena_vprintf(&session->arena, format, args), consistency};
	va_end(args);
	for (;;) {
		struct answer answer = session_send(session, &statement);
		if (answer.outcome == OUTCOME_DONE)
			return answer;
		fiber_sleep(pick(session->run, BEAT));
		session_choose_machine(session);
	}
}

bool
answer_has_column(const struct answer *answer, const char *column)
{
	for (size_t i = 0; i < answer->reply.column_count; i++)
		if (strcmp(answer->reply.columns[i].name, column) == 0)
			return true;
	return false;
}

struct slice
answer_value(const struct answer *answer, size_t row, const char *column)
{
	const struct reply *reply = &answer->reply;
	for (size_t i = 0; row < reply->row_count && i < reply->column_count; i++)
		if (strcmp(reply->columns[i].name, column) == 0)
			return answer->values[row * reply->column_count + i];
	return SLICE_NULL;
}

int64_t
answer_integer(const struct answer *answer, size_t row, const char *column)
{
	struct slice value = answer_value(answer, row, column);
	int64_t integer = value.len > 0 ? (int8_t)value.ptr[0] : 0;
	for (size_t i = 1; i < value.len; i++)
		integer = (int64_t)((uint64_t)integer << 8 | value.ptr[i]);
	return integer;
}
