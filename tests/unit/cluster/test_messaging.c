#include "cluster/messaging.h"
#include "cluster/net/link.h"
#include "support/member_rig.h"

enum {
	VERB_ECHO = VERB_FIRST_FREE,
	VERB_FAIL,
	VERB_SLOW,
	VERB_UNKNOWN,
};

struct pair {
	struct sim *sim;
	struct rig_member near;
	struct rig_member far;
	unsigned echoes;
};

/* The shard that it ran on, then the payload. */
static struct error *
echo(void *context, __attribute__((unused)) struct arena *arena, const struct message *message,
     struct buffer *reply)
{
	((struct pair *)context)->echoes++;
	buffer_put_u8(reply, (uint8_t)core_index());
	buffer_put(reply, message->payload);
	return NULL;
}

static struct error *
refuse(__attribute__((unused)) void *context, struct arena *arena,
       __attribute__((unused)) const struct message *message,
       __attribute__((unused)) struct buffer *reply)
{
	struct error *error = error_new(arena, ERROR_WRITE_TIMEOUT, "too slow");
	error->write_type = "CAS";
	return error;
}

static struct error *
echo_slowly(void *context, struct arena *arena, const struct message *message, struct buffer *reply)
{
	fiber_sleep(SECOND);
	return echo(context, arena, message, reply);
}

static void
register_on_shard(void *arg)
{
	struct pair *pair = arg;
	struct rig_member *member =
		sim_running_host() == pair->near.host ? &pair->near : &pair->far;
	struct cluster *cluster = member->shards[core_index()];
	messaging_register(cluster, VERB_ECHO, HANDLER_NEEDS_PLACEMENT, echo, pair);
	messaging_register(cluster, VERB_FAIL, 0, refuse, pair);
	messaging_register(cluster, VERB_SLOW, 0, echo_slowly, pair);
}

static void
register_handlers(void *arg)
{
	core_call_all(register_on_shard, arg);
}

static void
run_on_pair(fiber_fn *scenario)
{
	struct pair pair = {simulation_begin(1)};
	rig_add(&pair.near, pair.sim, 2, NULL);
	rig_add(&pair.far, pair.sim, 4, &pair.near);
	assert_true(rig_start(&pair.near) && rig_start(&pair.far));
	assert_true(sim_call(pair.near.host, register_handlers, &pair));
	assert_true(sim_call(pair.far.host, register_handlers, &pair));
	assert_true(sim_call(pair.near.host, scenario, &pair));
	rig_stop(&pair.near);
	rig_stop(&pair.far);
	simulation_end(pair.sim);
}

/* Defines a test whose body runs on the near node, with its shard 0 as cluster. */
#define PAIR_TEST(name)                                                                            \
	static void name##_body(struct pair *pair, struct cluster *cluster, struct arena *arena);  \
	static void name##_in_fiber(void *arg)                                                     \
	{                                                                                          \
		SCOPED(arena_free) struct arena arena = {0};                                       \
		name##_body(arg, ((struct pair *)arg)->near.shards[0], &arena);                    \
	}                                                                                          \
	TEST(name)                                                                                 \
	{                                                                                          \
		run_on_pair(name##_in_fiber);                                                      \
	}                                                                                          \
	static void name##_body(struct pair *pair, struct cluster *cluster, struct arena *arena)

static int
outcome(struct cluster *cluster, struct destination to, unsigned verb, uint64_t timeout)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct slice reply;
	struct error *error = messaging_call(cluster, &arena, to, verb, SLICE_EMPTY,
					     deadline_after(timeout), &reply);
	return error ? error->os_error : 0;
}

PAIR_TEST(requests_reach_the_shard_that_owns_the_key)
{
	for (node_id node = 0; node < 2; node++) {
		for (size_t size = 8; size <= 2 * MIB; size *= 8) {
			uint8_t *key = arena_alloc(arena, size);
			for (size_t i = 0; i < size; i += 8)
				store_le64(key + i, random_u64());
			struct slice payload = slice_of(key, size), reply;
			assert_ok(messaging_call(cluster, arena,
						 destination_of(cluster, node, payload), VERB_ECHO,
						 payload, deadline_after(10 * SECOND), &reply));
			assert_int_equal(reply.ptr[0], partition_shard(PARTITIONER_MURMUR3, payload,
								       node ? 4 : 2));
			assert_slice_equal(slice_skip(reply, 1), payload);
		}
		unsigned before = pair->echoes;
		messaging_send(cluster, (struct destination){node}, VERB_ECHO, SLICE_EMPTY,
			       NO_DEADLINE);
		fiber_sleep(SECOND);
		assert_int_equal(pair->echoes, before + 1);
	}
}

static void
reset_soon(void *arg)
{
	struct pair *pair = arg;
	fiber_sleep(100 * MILLISECOND);
	sim_net_reset(pair->near.host, pair->far.host);
}

PAIR_TEST(each_failure_has_its_error)
{
	struct destination far = {1, 3, 4};
	struct slice reply;
	struct error *error =
		messaging_call(cluster, arena, far, VERB_FAIL, SLICE_EMPTY, NO_DEADLINE, &reply);
	assert_error(error, ERROR_WRITE_TIMEOUT, "too slow");
	assert_string_equal(error->write_type, "CAS");
	assert_int_equal(outcome(cluster, far, VERB_UNKNOWN, SECOND), ECONNREFUSED);
	assert_int_equal(outcome(cluster, (struct destination){1, 1, 2}, VERB_ECHO, SECOND),
			 ESTALE);

	uint64_t start = clock_monotonic_ns();
	assert_int_equal(outcome(cluster, far, VERB_SLOW, 50 * MILLISECOND), ETIMEDOUT);
	assert_in_range(clock_monotonic_ns() - start, 50 * MILLISECOND, 62 * MILLISECOND);

	fiber_spawn(FIBER_FOREGROUND, reset_soon, pair);
	assert_int_equal(outcome(cluster, far, VERB_SLOW, 5 * SECOND), ECONNRESET);
	assert_int_equal(outcome(cluster, far, VERB_ECHO, SECOND), 0);
}

struct tally {
	struct outgoing request;
	int *os_error;
};

static void
note_reply(struct outgoing *request, __attribute__((unused)) struct slice reply,
	   const struct error *error)
{
	*container_of(request, struct tally, request)->os_error = error ? error->os_error : 0;
}

PAIR_TEST(a_flood_is_shed_and_service_recovers)
{
	const size_t count = 1700;
	struct tally *tallies = arena_array(arena, struct tally, count);
	int *outcomes = arena_array(arena, int, count);
	for (size_t i = 0; i < count; i++) {
		outcomes[i] = -1;
		tallies[i] = (struct tally){{note_reply}, &outcomes[i]};
		messaging_request(cluster, (struct destination){1}, VERB_SLOW, SLICE_EMPTY,
				  NO_DEADLINE, &tallies[i].request);
	}
	messaging_cancel(cluster, &tallies[0].request);
	fiber_sleep(3 * SECOND);
	assert_int_equal(outcomes[0], -1);
	assert_int_equal(outcomes[1], 0);
	assert_int_equal(outcomes[count - 1], ENOBUFS);
	assert_int_equal(pair->near.member_events[MEMBER_EVENT_DOWN], 0);
	assert_int_equal(outcome(cluster, (struct destination){1}, VERB_ECHO, SECOND), 0);
}

static struct error *
open_link(struct pair *pair, struct arena *arena, struct link *link, uint8_t oldest_version,
	  struct hello hello)
{
	struct buffer payload = buffer_in(arena);
	buffer_put_u8(&payload, oldest_version);
	buffer_put_u8(&payload, 9);
	hello_write(&payload, &hello);
	struct frame reply;
	*link = (struct link){0};
	TRY(link_dial(link, arena, &pair->near.config, pair->far.config.listen,
		      &(struct frame){FRAME_HELLO, .payload = buffer_slice(&payload)},
		      deadline_after(10 * SECOND), &reply));
	return reply.kind == FRAME_ERROR ? wire_read_error(arena, reply.payload) : NULL;
}

static void
assert_turned_away(struct pair *pair, struct arena *arena, uint8_t oldest_version,
		   struct hello hello, const char *phrase)
{
	SCOPED(link_close) struct link link;
	struct error *error = open_link(pair, arena, &link, oldest_version, hello);
	assert_non_null(error);
	assert_non_null(strstr(error->message, phrase));
}

static struct hello
valid_hello(const struct cluster *cluster)
{
	const struct member *members = cluster->state->ring->members;
	return (struct hello){cluster->state->cluster_id, 1, 0,
			      members[0].host_id,	  1, members[0].address,
			      members[1].host_id};
}

PAIR_TEST(a_request_planned_on_an_old_ring_is_refused)
{
	SCOPED(link_close) struct link link;
	assert_ok(open_link(pair, arena, &link, 1, valid_hello(cluster)));
	link.seed = wire_seed(cluster->state);
	link_start(&link);
	uint64_t joined_at = cluster->state->placement_position;
	struct frame frame;
	link_put(&link, &(struct frame){FRAME_REQUEST, VERB_ECHO, 0, 1, joined_at - 1});
	assert_ok(link_read(&link, arena, &frame));
	assert_int_equal(wire_read_error(arena, frame.payload)->os_error, ESTALE);
	link_put(&link, &(struct frame){FRAME_REQUEST, VERB_ECHO, 0, 2, joined_at});
	assert_ok(link_read(&link, arena, &frame));
	assert_int_equal(frame.kind, FRAME_REPLY);
}

PAIR_TEST(strangers_and_garbage_are_dropped)
{
	const struct cluster_state *state = cluster->state;
	const struct hello valid = valid_hello(cluster);
	assert_turned_away(pair, arena, 2, valid, "no wire version in common");
	struct hello hello = valid;
	hello.cluster_id = random_uuid();
	assert_turned_away(pair, arena, 1, hello, "another cluster");
	hello = valid;
	hello.incarnation = 0;
	assert_turned_away(pair, arena, 1, hello, "another incarnation");
	hello = valid;
	hello.sender_host = random_uuid();
	assert_turned_away(pair, arena, 1, hello, "not a member");

	SCOPED(link_close) struct link link;
	assert_ok(open_link(pair, arena, &link, 1, valid));
	link.seed = wire_seed(state) + 1;
	link_start(&link);
	link_put(&link, &(struct frame){FRAME_REQUEST, VERB_ECHO, .position = state->position});
	struct frame frame;
	assert_int_equal(link_read(&link, arena, &frame)->os_error, ECONNRESET);
	assert_int_equal(pair->echoes, 0);

	SCOPED(socket_release) struct socket *socket = NULL;
	assert_ok(socket_connect(arena, NULL, pair->far.config.listen, NO_DEADLINE, &socket));
	assert_ok(socket_write(socket, arena, SLICE_LITERAL("GET / HTTP/1.1\r\n"), NO_DEADLINE));
	uint8_t byte;
	assert_int_equal(
		socket_read_exactly(socket, arena, &byte, 1, deadline_after(SECOND))->os_error,
		ECONNRESET);
	assert_int_equal(outcome(cluster, (struct destination){1}, VERB_ECHO, SECOND), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(requests_reach_the_shard_that_owns_the_key),
		cmocka_unit_test(each_failure_has_its_error),
		cmocka_unit_test(a_request_planned_on_an_old_ring_is_refused),
		cmocka_unit_test(a_flood_is_shed_and_service_recovers),
		cmocka_unit_test(strangers_and_garbage_are_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
