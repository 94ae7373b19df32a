/*
 * The server's limits and timeouts, on simulated time. The query layer is replaced at link time by
 * one whose statements, "SECONDS BYTES", take that long and give a row of that size. A third number
 * is the memory that they hold meanwhile.
 */
#include "cli/client/client.h"
#include "cluster/cluster.h"
#include "native/server.h"
#include "query/access/login.h"
#include "query/query.h"
#include "query/service.h"
#include "runtime/budget.h"
#include "support/simulate.h"

#define BUDGET_BYTES (2 * MIB)

enum {
	FLOOD_CAPACITY = 20, /* A second. */
	FLOOD_REQUESTS = 4000,
};

struct scripted {
	struct prepared prepared;
	uint64_t seconds;
	size_t bytes;
};

struct error *
query_plan(struct query_service *service, struct request *request, struct slice text,
	   struct prepared **prepared)
{
	(void)service;
	struct scripted *scripted = arena_new(request->arena, struct scripted);
	char *rest = arena_string(request->arena, text);
	scripted->seconds = strtoul(rest, &rest, 10);
	scripted->bytes = strtoul(rest, &rest, 10);
	arena_alloc(request->arena, strtoul(rest, NULL, 10));
	*prepared = &scripted->prepared;
	return NULL;
}

struct error *
query_execute(struct query_service *service, struct request *request,
	      const struct prepared *prepared, struct result *result)
{
	(void)service;
	static const struct column_spec column = {"k", "t", "v", type_native(TYPE_BLOB)};
	const struct scripted *scripted = container_of(prepared, struct scripted, prepared);
	fiber_sleep(scripted->seconds * SECOND);
	uint8_t *row = arena_calloc(request->arena, 4 + scripted->bytes, 1);
	store_be32(row, (uint32_t)scripted->bytes);
	*result = (struct result){RESULT_ROWS, {&column, 1}, 1, slice_of(row, 4 + scripted->bytes)};
	return NULL;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *
query_prepare(struct query_service *service, struct request *request, struct slice text,
	      struct prepared **prepared)
{
	UNREACHABLE();
}

struct error *
query_find(struct query_service *service, struct request *request, struct slice id,
	   struct prepared **prepared)
{
	UNREACHABLE();
}

struct error *
query_execute_batch(struct query_service *service, struct request *request,
		    enum query_batch_kind kind, const struct batch_entry *entries, size_t count,
		    struct result *result)
{
	UNREACHABLE();
}

bool
access_requires_login(const struct access *access)
{
	return access != NULL;
}

struct error *
access_login(struct access *access, struct arena *arena, const struct credentials *credentials,
	     struct caller *caller)
{
	*caller = (struct caller){1, "ann"};
	return NULL;
}

size_t
prepared_bytes(const struct prepared *prepared)
{
	return 0;
}

void
prepared_release(struct prepared **prepared)
{
}

void
cluster_listen(struct cluster *cluster, struct cluster_listener *listener)
{
}

void
cluster_unlisten(struct cluster_listener *listener)
{
}

#pragma GCC diagnostic pop

struct rig {
	struct arena arena;
	struct query_service service;
	struct address address;
	struct native_server *server;
	VEC(struct client *) clients;
};

static void
rig_start(struct rig *rig)
{
	rig->address = address_with_port(sim_host_address(sim_running_host()), PROTOCOL_PORT);
	struct native_options options = {rig->address, 3 * BUDGET_BYTES, BUDGET_BYTES, 1000};
	assert_ok(native_server_start(&rig->arena, &options,
				      &(struct query_service *){&rig->service}, &rig->server));
}

static void
rig_stop(struct rig *rig)
{
	if (rig->server != NULL)
		native_server_stop(rig->server);
	vec_for_each(client, &rig->clients)
		client_close(client);
	arena_free(&rig->arena);
}

static struct client *
connect_client(struct rig *rig)
{
	struct client_options options = {
		.version = 4, .timeout_ns = 1000 * SECOND, .login = {"ann", "secret"}};
	struct client *client;
	assert_ok(client_connect(&rig->arena, rig->address, &options, &client));
	vec_push(&rig->arena, &rig->clients, client);
	return client;
}

static void
send_many(struct client *client, const char *text, int16_t count)
{
	struct client_statement statement = {.text = slice_of_string(text)};
	for (int16_t stream = 0; stream < count; stream++)
		client_put(client, stream, &(struct client_request){.statement = &statement});
	client_flush(client);
}

/* Read @count answers, and return how many were Overloaded. The rest must be rows. */
static size_t
count_overloaded(struct rig *rig, struct client *client, size_t count)
{
	size_t overloaded = 0;
	while (count-- > 0) {
		struct reply reply;
		assert_ok(client_receive(client, &rig->arena, &reply));
		assert_true(reply.error ? reply.error->code == ERROR_OVERLOADED
					: reply.row_count == 1);
		overloaded += reply.error != NULL;
	}
	return overloaded;
}

static uint64_t
counter(const char *name)
{
	return counters_get(core_counters(), name);
}

static const char *
padded(struct rig *rig, const char *text, size_t size)
{
	return arena_printf(&rig->arena, "%-*s", (int)size, text);
}

FIBER_TEST(one_connection_is_slowed_and_not_refused)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *client = connect_client(&rig);
	send_many(client, "10 0", 1100);
	fiber_sleep(5 * SECOND);
	assert_int_equal(counter("native_in_flight_requests"), 1024);
	assert_int_equal(count_overloaded(&rig, client, 1100), 0);
}

FIBER_TEST(a_full_shard_waits_then_sheds_then_recovers)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *late = connect_client(&rig);
	struct client *hog = connect_client(&rig);
	send_many(hog, padded(&rig, "10 0", MIB), 2);
	fiber_sleep(SECOND);

	uint64_t start = clock_monotonic_ns();
	send_many(late, "0 0", 100);
	assert_int_equal(count_overloaded(&rig, late, 100), 100);
	assert_in_range(clock_monotonic_ns() - start, 2 * SECOND, 5 * SECOND);

	fiber_sleep_until(start + 8 * SECOND);
	send_many(late, "0 0", 100);
	assert_int_equal(count_overloaded(&rig, late, 100), 0);
	assert_int_equal(count_overloaded(&rig, hog, 2), 0);
}

FIBER_TEST(each_refusal_has_its_own_stream_in_every_format)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	send_many(connect_client(&rig), padded(&rig, "100 0", MIB), 2);
	fiber_sleep(SECOND);
	for (uint8_t format = 0; format < 6; format++) {
		struct client_options options = {3 + format / 2, format % 2, 1000 * SECOND};
		SCOPED(client_close) struct client *client = NULL;
		assert_ok(client_connect(&rig.arena, rig.address, &options, &client));
		send_many(client, "0 0", 5000);
		for (int stream = 0; stream < 5000; stream++) {
			struct reply reply;
			assert_ok(client_receive(client, &rig.arena, &reply));
			assert_error(reply.error, ERROR_OVERLOADED, "not run");
			assert_int_equal(reply.stream, stream);
		}
	}
	assert_int_equal(counter("native_overloads"), 6 * 5000);
	assert_int_equal(counter("native_unsent_bytes"), 0);
}

FIBER_TEST(short_requests_that_take_much_memory_wait_their_turn)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *client = connect_client(&rig);
	send_many(client, "1 0 600000", 7);
	fiber_sleep(SECOND / 2);
	assert_int_equal(counter("native_in_flight_requests"), 4);
	assert_int_equal(count_overloaded(&rig, client, 7), 0);
	assert_int_equal(counter("native_in_flight_bytes"), 0);
}

FIBER_TEST(a_client_that_never_reads_is_capped_then_dropped)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *other = connect_client(&rig);
	send_many(connect_client(&rig), "1 100000", 200);
	fiber_sleep(10 * SECOND);
	assert_in_range(counter("native_unsent_bytes"), BUDGET_BYTES, BUDGET_BYTES + 200000);

	send_many(other, "0 100000", 1);
	assert_int_equal(count_overloaded(&rig, other, 1), 0);
	fiber_sleep(60 * SECOND);
	assert_int_equal(counter("native_unsent_bytes"), 0);
	assert_int_equal(counter("native_connections"), 1);
}

FIBER_TEST(a_stalled_large_request_gives_its_room_up)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	SCOPED(socket_release) struct socket *stalled = NULL;
	assert_ok(socket_connect(&rig.arena, NULL, rig.address, NO_DEADLINE, &stalled));
	struct slice announces_two_mib = SLICE_LITERAL("\4\0\0\0\5\0\x20\0\0");
	assert_ok(socket_write(stalled, &rig.arena, announces_two_mib, NO_DEADLINE));
	fiber_sleep(10 * SECOND);

	struct client *client = connect_client(&rig);
	uint64_t start = clock_monotonic_ns();
	send_many(client, "0 0", 1);
	assert_int_equal(count_overloaded(&rig, client, 1), 0);
	assert_true(clock_monotonic_ns() - start < SECOND);
	send_many(client, padded(&rig, "0 0", MIB), 1);
	assert_int_equal(count_overloaded(&rig, client, 1), 0);
	assert_in_range(clock_monotonic_ns() - start, 49 * SECOND, 55 * SECOND);
}

/* Each of its requests takes a second and a twentieth of the budget. */
struct flood {
	struct client *client;
	uint64_t sent_at[FLOOD_REQUESTS];
	size_t useful; /* Of the second half: answered within two seconds. */
};

static void
take_flood_answers(void *arg)
{
	struct flood *flood = arg;
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t i = 0; i < FLOOD_REQUESTS; i++) {
		struct reply reply;
		assert_ok(client_receive(flood->client, &arena, &reply));
		assert_true(reply.error == NULL || reply.error->code == ERROR_OVERLOADED);
		flood->useful += reply.error == NULL && reply.stream >= FLOOD_REQUESTS / 2 &&
				 clock_monotonic_ns() - flood->sent_at[reply.stream] <= 2 * SECOND;
	}
}

FIBER_TEST(ten_times_the_capacity_leaves_it_useful)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct flood *flood = arena_new(&rig.arena, struct flood);
	flood->client = connect_client(&rig);
	struct wait_group reader = {0};
	wait_group_spawn(&reader, FIBER_FOREGROUND, take_flood_answers, flood);

	struct client_statement statement = {.text = SLICE_LITERAL("1 0 100000")};
	uint64_t start = clock_monotonic_ns();
	for (int stream = 0; stream < FLOOD_REQUESTS; stream++) {
		fiber_sleep_until(start + stream * SECOND / (10 * FLOOD_CAPACITY));
		flood->sent_at[stream] = clock_monotonic_ns();
		client_put(flood->client, (int16_t)stream, &(struct client_request){&statement});
		client_flush(flood->client);
		assert_true(counter("native_in_flight_requests") <= FLOOD_CAPACITY + 1);
	}
	wait_group_wait(&reader);
	assert_true(flood->useful >= FLOOD_REQUESTS / 2 / 10 * 8 / 10);

	fiber_sleep(3 * SECOND);
	send_many(flood->client, "1 0 100000", 2 * FLOOD_CAPACITY);
	assert_int_equal(count_overloaded(&rig, flood->client, 2 * FLOOD_CAPACITY), 0);
}

FIBER_TEST(many_clients_that_never_read_make_way_for_one_that_does)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *other = connect_client(&rig);
	for (int i = 0; i < 40; i++)
		send_many(connect_client(&rig), "0 50000", 40);
	for (int i = 0; i < 200; i++) {
		fiber_sleep(100 * MILLISECOND);
		assert_true(counter("memory_connection_bytes") <= 5 * BUDGET_BYTES);
	}
	assert_true(counter("native_dropped_connections") > 0);
	for (int i = 0; i < 50; i++) {
		send_many(other, "0 100000", 2);
		assert_int_equal(count_overloaded(&rig, other, 2), 0);
	}
}

FIBER_TEST(many_unfinished_requests_are_capped)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *other = connect_client(&rig);
	struct slice announces_128_kib = SLICE_LITERAL("\4\0\0\0\5\0\2\0\0");
	struct slice most_of_it = slice_of_string(padded(&rig, "", 120 * KIB));
	struct socket *sockets[100];
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		assert_ok(socket_connect(&rig.arena, NULL, rig.address, NO_DEADLINE, &sockets[i]));
		assert_ok(socket_write(sockets[i], &rig.arena, announces_128_kib, NO_DEADLINE));
		assert_ok(socket_write(sockets[i], &rig.arena, most_of_it, NO_DEADLINE));
	}
	fiber_sleep(5 * SECOND);
	assert_true(counter("memory_connection_bytes") + counter("memory_request_bytes") <=
		    3 * BUDGET_BYTES);
	send_many(other, "0 0", 50);
	assert_int_equal(count_overloaded(&rig, other, 50), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		socket_close(sockets[i]);
}

FIBER_TEST(a_node_out_of_memory_still_serves_a_few_at_a_time)
{
	SCOPED(rig_stop) struct rig rig = {0};
	budget_set_limit(64 * MIB);
	rig_start(&rig);
	struct client *client = connect_client(&rig);
	budget_add(MEMORY_INDEXES, 65 * MIB);
	send_many(client, "1 0", 50);
	fiber_sleep(SECOND / 2);
	assert_int_equal(counter("native_in_flight_requests"), 32);
	assert_int_equal(count_overloaded(&rig, client, 50), 0);
}

FIBER_TEST(stopping_answers_what_is_under_way)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct client *client = connect_client(&rig);
	send_many(client, "5 10", 20);
	fiber_sleep(SECOND);
	native_server_stop(rig.server);
	rig.server = NULL;
	assert_int_equal(count_overloaded(&rig, client, 20), 0);
	assert_error(client_receive(client, &rig.arena, &(struct reply){0}), ERROR_SERVER,
		     "lost the connection");
}

FIBER_TEST(a_connection_that_never_logs_in_is_closed)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig.service.access = (struct access *)&rig;
	rig_start(&rig);
	struct client *member = connect_client(&rig);
	SCOPED(socket_release) struct socket *stranger = NULL;
	assert_ok(socket_connect(&rig.arena, NULL, rig.address, NO_DEADLINE, &stranger));
	uint64_t start = clock_monotonic_ns();
	uint8_t byte;
	size_t count;
	assert_ok(
		socket_read(stranger, &rig.arena, &byte, 1, deadline_after(100 * SECOND), &count));
	assert_int_equal(count, 0);
	assert_in_range(clock_monotonic_ns() - start, 59 * SECOND, 62 * SECOND);
	struct client_statement statement = {.text = SLICE_LITERAL("0 1")};
	assert_ok(client_call(member, &rig.arena, &(struct client_request){&statement},
			      &(struct reply){0}));
}

FIBER_TEST(a_large_request_that_never_gets_room_is_told_so)
{
	SCOPED(rig_stop) struct rig rig = {0};
	rig_start(&rig);
	struct socket *sockets[3];
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++) {
		uint8_t announces_two_mib[] = {4, 0, 0, (uint8_t)i, OPCODE_OPTIONS, 0, 0x20, 0, 0};
		assert_ok(socket_connect(&rig.arena, NULL, rig.address, NO_DEADLINE, &sockets[i]));
		assert_ok(socket_write(sockets[i], &rig.arena,
				       slice_of(announces_two_mib, ENVELOPE_HEADER_BYTES),
				       NO_DEADLINE));
		fiber_sleep(5 * SECOND);
	}
	/* The first two stall in turn, each for as long as the third may wait. */
	uint8_t answer[ENVELOPE_HEADER_BYTES + 4];
	assert_ok(socket_read_exactly(sockets[2], &rig.arena, answer, sizeof(answer),
				      deadline_after(70 * SECOND)));
	assert_slice_equal(slice_of(answer, 5), SLICE_LITERAL("\x84\0\0\2\0"));
	assert_int_equal(load_be32(answer + ENVELOPE_HEADER_BYTES), ERROR_OVERLOADED);
	for (size_t i = 0; i < ARRAY_SIZE(sockets); i++)
		socket_close(sockets[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_connection_is_slowed_and_not_refused),
		cmocka_unit_test(a_full_shard_waits_then_sheds_then_recovers),
		cmocka_unit_test(each_refusal_has_its_own_stream_in_every_format),
		cmocka_unit_test(short_requests_that_take_much_memory_wait_their_turn),
		cmocka_unit_test(a_client_that_never_reads_is_capped_then_dropped),
		cmocka_unit_test(a_stalled_large_request_gives_its_room_up),
		cmocka_unit_test(ten_times_the_capacity_leaves_it_useful),
		cmocka_unit_test(many_clients_that_never_read_make_way_for_one_that_does),
		cmocka_unit_test(many_unfinished_requests_are_capped),
		cmocka_unit_test(a_node_out_of_memory_still_serves_a_few_at_a_time),
		cmocka_unit_test(a_connection_that_never_logs_in_is_closed),
		cmocka_unit_test(stopping_answers_what_is_under_way),
		cmocka_unit_test(a_large_request_that_never_gets_room_is_told_so),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
