#include "cli/bench/session.h"

#include <inttypes.h>

#include "runtime/fiber.h"
#include "types/type_name.h"

#define SCHEMA_SPREAD_TIMEOUT (10 * SECOND)

static struct error *
execute(struct client *client, struct arena *arena, const char *text)
{
	struct client_statement statement = {.text = slice_of_string(text)};
	struct client_request request = {.statement = &statement, .consistency = CONSISTENCY_ONE};
	struct reply reply;
	return client_call(client, arena, &request, &reply);
}

struct error *
session_create_schema(struct arena *arena, const struct bench_options *options,
		      const struct workload *workload)
{
	SCOPED(client_close) struct client *client = NULL;
	TRY(client_connect(arena, options->hosts.items[0], &options->client, &client));
	const char *keyspace = identifier_quote(arena, options->keyspace);
	TRY(execute(client, arena,
		    arena_printf(arena,
				 "CREATE KEYSPACE IF NOT EXISTS %s WITH replication = "
				 "{'class': 'SimpleStrategy', 'replication_factor': %" PRIu64 "}",
				 keyspace, options->replication)));
	TRY(execute(client, arena,
		    arena_printf(arena, "CREATE TABLE IF NOT EXISTS %s.%s", keyspace,
				 workload->table)));
	for (size_t i = 0; i < WORKLOAD_INDEXES_MAX && workload->indexes[i] != NULL; i++) {
		const char *map = i == 0 ? options->index_options : "";
		TRY(execute(client, arena,
			    arena_printf(arena,
					 "CREATE INDEX IF NOT EXISTS ON %s.%s USING 'sai'%s%s",
					 keyspace, workload->indexes[i],
					 map[0] != '\0' ? " WITH OPTIONS = " : "", map)));
	}
	return NULL;
}

static struct error *
prepare(struct arena *arena, const char *keyspace, const struct workload *workload,
	struct session *session)
{
	TRY(execute(session->client, arena,
		    arena_printf(arena, "USE %s", identifier_quote(arena, keyspace))));
	for (size_t i = 0; i < WORKLOAD_STATEMENTS_MAX && workload->statements[i] != NULL; i++) {
		session->statements[i].text = slice_of_string(workload->statements[i]);
		TRY(client_prepare(session->client, arena, &session->statements[i]));
	}
	return NULL;
}

struct error *
session_open(struct arena *arena, const struct bench_options *options,
	     const struct workload *workload, struct address server, struct session *session)
{
	TRY(client_connect(arena, server, &options->client, &session->client));
	/* On Cassandra, a new table takes a moment to reach the other hosts. */
	bool made_here = address_equal(server, options->hosts.items[0]);
	uint64_t deadline = deadline_after(made_here ? 0 : SCHEMA_SPREAD_TIMEOUT);
	for (;;) {
		struct error *error = prepare(arena, options->keyspace, workload, session);
		if (error == NULL || error->code != ERROR_INVALID ||
		    clock_monotonic_ns() >= deadline)
			return error;
		fiber_sleep(100 * MILLISECOND);
	}
}
