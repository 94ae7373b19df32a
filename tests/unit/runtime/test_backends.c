/* One suite holds the simulator, io_uring and the thread pool to the same behaviour. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/host.h"
#include "support/simulate.h"

struct fixture {
	void (*body)(struct fixture *fixture);
	struct arena arena;
	const char *directory;
	struct listener *listener;
	struct socket *client;
	struct socket *server;
};

static void
run_body(void *arg)
{
	struct fixture *fixture = arg;
	struct arena *arena = &fixture->arena;
	assert_ok(disk_make_directory(arena, fixture->directory));
	fixture->body(fixture);
	socket_close(fixture->client);
	socket_close(fixture->server);
	listener_close(fixture->listener);
	assert_ok(disk_remove_tree(arena, fixture->directory));
	arena_free(arena);
}

static void
run_on_every_backend(void (*body)(struct fixture *fixture))
{
	simulate(1, 3, run_body, &(struct fixture){.body = body, .directory = "/a/b"});
	for (int pool = 0; pool < 2; pool++) {
		char directory[] = "scratch-XXXXXX";
		assert_non_null(mkdtemp(directory));
		host_run(&(struct host_options){.cores = 3, .without_io_uring = pool}, run_body,
			 &(struct fixture){.body = body, .directory = directory});
		assert_int_equal(access(directory, F_OK), -1);
	}
}

#define BACKEND_TEST(name)                                                                         \
	static void name##_body(struct fixture *fixture);                                          \
	TEST(name)                                                                                 \
	{                                                                                          \
		run_on_every_backend(name##_body);                                                 \
	}                                                                                          \
	static void name##_body(struct fixture *fixture)

static const char *
path_of(struct fixture *fixture, const char *name)
{
	return arena_printf(&fixture->arena, "%s/%s", fixture->directory, name);
}

static int
os_error_of(const struct error *error)
{
	return error != NULL ? error->os_error : 0;
}

struct block_job {
	struct file *file;
	uint8_t *block;
	uint64_t offset;
};

static void
write_and_read_block(void *arg)
{
	struct block_job *job = arg;
	SCOPED(arena_free) struct arena arena = {0};
	uint8_t fill = (uint8_t)(job->offset / DISK_ALIGNMENT);
	struct slice bytes = slice_of(memset(job->block, fill, DISK_ALIGNMENT), DISK_ALIGNMENT);
	assert_ok((fill % 50 ? file_write : file_write_durable)(job->file, &arena, job->offset,
								bytes));
	memset(job->block, ~fill, DISK_ALIGNMENT);
	assert_ok(file_read(job->file, &arena, job->offset, job->block, DISK_ALIGNMENT));
	assert_int_equal(job->block[DISK_ALIGNMENT - 1], fill);
}

BACKEND_TEST(many_direct_transfers_can_be_in_flight)
{
	struct arena *arena = &fixture->arena;
	struct block_job jobs[300];
	SCOPED(file_release) struct file *file = NULL;
	assert_ok(file_open(arena, path_of(fixture, "f"), FILE_CREATE | FILE_DIRECT, &file));
	assert_ok(file_allocate(file, arena, ARRAY_SIZE(jobs) * DISK_ALIGNMENT));
	uint8_t *blocks = big_memory_alloc(HUGE_PAGE_BYTES);
	assert_int_equal((uintptr_t)blocks % HUGE_PAGE_BYTES, 0);
	struct wait_group group = {0};
	for (size_t index = 0; index < ARRAY_SIZE(jobs); index++) {
		size_t offset = index * DISK_ALIGNMENT;
		jobs[index] = (struct block_job){file, blocks + offset, offset};
		wait_group_spawn(&group, FIBER_FOREGROUND, write_and_read_block, &jobs[index]);
	}
	wait_group_wait(&group);
	assert_ok(file_sync(file, arena));

	uint64_t size;
	size_t count;
	file_close(file);
	assert_ok(file_open(arena, path_of(fixture, "f"), FILE_TRUNCATE | FILE_DIRECT, &file));
	assert_ok(file_allocate(file, arena, 5000));
	assert_ok(file_size(file, arena, &size));
	assert_int_equal(size, 5000);
	assert_ok(file_read_up_to(file, arena, 0, blocks, 16 * KIB, &count));
	assert_int_equal(count, 5000);
	assert_error(file_read(file, arena, 0, blocks, 8 * KIB), ERROR_SERVER, "/f ends before");
	big_memory_free(blocks, HUGE_PAGE_BYTES);
}

BACKEND_TEST(a_large_file_is_whole_until_it_has_no_name_and_no_user)
{
	struct arena *arena = &fixture->arena;
	const char *path = path_of(fixture, "large");
	struct file *users[3];
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		assert_ok(file_open(arena, path, i == 0 ? FILE_CREATE : FILE_READ, &users[i]));
		if (i > 0)
			continue;
		assert_ok(file_allocate(users[0], arena, 8 * MIB));
		file_close(users[0]);
		fiber_sleep(50 * MILLISECOND);
	}
	assert_ok(disk_unlink(arena, path));
	file_close(users[1]);
	fiber_sleep(50 * MILLISECOND);
	uint64_t size;
	assert_ok(file_size(users[2], arena, &size));
	assert_int_equal(size, 8 * MIB);
	file_close(users[2]);
}

BACKEND_TEST(names_can_be_made_listed_and_removed)
{
	struct arena *arena = &fixture->arena;
	const char *path = path_of(fixture, "d/e/small");
	struct slice contents;
	assert_ok(disk_read_file(arena, path, &contents));
	assert_true(slice_is_null(contents));
	assert_ok(disk_make_directory(arena, path_of(fixture, "d/e/")));
	assert_ok(disk_replace_file(arena, path, SLICE_LITERAL("a long one")));
	assert_ok(disk_replace_file(arena, path, SLICE_LITERAL("two")));
	assert_ok(disk_rename(arena, path, path_of(fixture, "d/a")));
	assert_ok(disk_read_file(arena, path_of(fixture, "d/a"), &contents));
	assert_slice_equal(contents, SLICE_LITERAL("two"));

	disk_listing listing;
	assert_ok(disk_list(arena, path_of(fixture, "d"), &listing));
	assert_int_equal(listing.count, 2);
	assert_string_equal(listing.items[0].name, "a");
	assert_true(!listing.items[0].is_directory && listing.items[1].is_directory);

	struct file *file;
	uint64_t space;
	assert_int_equal(os_error_of(disk_unlink(arena, path)), ENOENT);
	assert_error(file_open(arena, path_of(fixture, "d/a"), FILE_EXCLUSIVE, &file), ERROR_SERVER,
		     "d/a: File exists");
	assert_ok(disk_free_space(arena, fixture->directory, &space));
	assert_true(space > 0);
}

BACKEND_TEST(a_lock_has_one_holder)
{
	struct arena *arena = &fixture->arena;
	struct file *first;
	struct file *second;
	assert_ok(disk_lock(arena, path_of(fixture, "lock"), &first));
	assert_int_equal(os_error_of(disk_lock(arena, path_of(fixture, "lock"), &second)),
			 EWOULDBLOCK);
	file_close(first);
	assert_ok(disk_lock(arena, path_of(fixture, "lock"), &second));
	file_close(second);
}

static void
connect_pair(struct fixture *fixture)
{
	struct address address;
	assert_true(address_parse(SLICE_LITERAL("127.0.1.1"), 0, &address));
	assert_ok(listener_open(&fixture->arena, address, &fixture->listener));
	assert_ok(socket_connect(&fixture->arena, &address, listener_address(fixture->listener),
				 NO_DEADLINE, &fixture->client));
	fixture->server = listener_accept(fixture->listener);
	assert_true(address_equal(socket_peer_address(fixture->client),
				  listener_address(fixture->listener)));
	struct address client = socket_peer_address(fixture->server);
	assert_int_not_equal(client.port, 0);
	/* A simulated host has one address. */
	client.port = 0;
	assert_true(address_equal(client, address) ||
		    address_equal(client, sim_host_address(sim_running_host())));
}

static void
echo(void *arg)
{
	SCOPED(socket_release) struct socket *socket = arg;
	SCOPED(arena_free) struct arena arena = {0};
	uint8_t *bytes = arena_alloc(&arena, 64 * KIB);
	/* Hold back at first, so that the writer meets a full window. */
	fiber_sleep(10 * MILLISECOND);
	for (size_t count = 1; count > 0;) {
		assert_ok(socket_read(socket, &arena, bytes, 64 * KIB, NO_DEADLINE, &count));
		assert_ok(socket_write(socket, &arena, slice_of(bytes, count), NO_DEADLINE));
	}
}

static void
echo_on_another_core(void *socket)
{
	core_call(1, echo, socket);
}

struct sending {
	struct socket *socket;
	struct slice bytes;
};

static void
send_all(void *arg)
{
	struct sending *sending = arg;
	SCOPED(arena_free) struct arena arena = {0};
	size_t sent = socket_try_write(sending->socket, sending->bytes);
	assert_ok(socket_write(sending->socket, &arena, slice_skip(sending->bytes, sent),
			       NO_DEADLINE));
}

BACKEND_TEST(a_socket_handed_to_another_core_carries_more_than_its_buffers)
{
	size_t length = 8 * MIB;
	uint8_t *sent = arena_alloc(&fixture->arena, length);
	uint8_t *received = arena_alloc(&fixture->arena, length);
	random_bytes(sent, length);
	connect_pair(fixture);
	uint8_t hello;
	assert_ok(socket_write(fixture->client, &fixture->arena, SLICE_LITERAL("h"), NO_DEADLINE));
	assert_ok(socket_read_exactly(fixture->server, &fixture->arena, &hello, 1, NO_DEADLINE));
	socket_disown(fixture->server);
	struct wait_group group = {0};
	struct sending sending = {fixture->client, slice_of(sent, length)};
	wait_group_spawn(&group, FIBER_FOREGROUND, echo_on_another_core, fixture->server);
	wait_group_spawn(&group, FIBER_FOREGROUND, send_all, &sending);
	fixture->server = NULL;
	assert_ok(socket_read_exactly(fixture->client, &fixture->arena, received, length,
				      NO_DEADLINE));
	assert_int_equal(memcmp(sent, received, length), 0);
	socket_shutdown(fixture->client);
	wait_group_wait(&group);
}

static void
shut_down_soon(void *arg)
{
	struct fixture *fixture = arg;
	fiber_sleep(2 * MILLISECOND);
	socket_shutdown(fixture->client);
	fiber_sleep(2 * MILLISECOND);
	listener_shutdown(fixture->listener);
}

BACKEND_TEST(waits_end_at_a_deadline_or_a_shutdown)
{
	struct arena *arena = &fixture->arena;
	connect_pair(fixture);
	struct address address = listener_address(fixture->listener);
	struct listener *rival;
	assert_int_equal(os_error_of(listener_open(arena, address, &rival)), EADDRINUSE);

	uint8_t byte;
	size_t count;
	assert_int_equal(os_error_of(socket_read(fixture->client, arena, &byte, 1,
						 deadline_after(MILLISECOND), &count)),
			 ETIMEDOUT);
	fiber_spawn(FIBER_FOREGROUND, shut_down_soon, fixture);
	assert_ok(socket_read(fixture->client, arena, &byte, 1, NO_DEADLINE, &count));
	assert_int_equal(count, 0);
	assert_null(listener_accept(fixture->listener));
	assert_int_equal(
		os_error_of(socket_read_exactly(fixture->server, arena, &byte, 1, NO_DEADLINE)),
		ECONNRESET);
	struct socket *late;
	assert_int_equal(os_error_of(socket_connect(arena, NULL, address, NO_DEADLINE, &late)),
			 ECONNREFUSED);
}

BACKEND_TEST(writing_to_a_stalled_peer_times_out_and_to_a_closed_one_fails)
{
	struct arena *arena = &fixture->arena;
	struct slice bytes = slice_of(arena_calloc(arena, 1, MIB), MIB);
	struct error *error = NULL;
	connect_pair(fixture);
	while (error == NULL)
		error = socket_write(fixture->client, arena, bytes, deadline_after(MILLISECOND));
	assert_int_equal(error->os_error, ETIMEDOUT);
	socket_close(fixture->server);
	fixture->server = NULL;
	for (error = NULL; error == NULL;)
		error = socket_write(fixture->client, arena, bytes, NO_DEADLINE);
	assert_true(error->os_error == EPIPE || error->os_error == ECONNRESET);
}

struct numbered_message {
	struct core_message message;
	unsigned number;
	unsigned *expected;
};

static void
check_order(struct core_message *message)
{
	struct numbered_message *numbered = container_of(message, struct numbered_message, message);
	assert_int_equal(numbered->number, (*numbered->expected)++);
}

static void
do_nothing(void *unused)
{
	(void)unused;
}

static void
post_to_next_core(void *unused)
{
	(void)unused;
	unsigned target = (core_index() + 1) % core_count();
	unsigned expected = 0;
	struct numbered_message messages[2000];
	for (unsigned number = 0; number < ARRAY_SIZE(messages); number++) {
		messages[number] =
			(struct numbered_message){{.deliver = check_order}, number, &expected};
		core_post(target, &messages[number].message);
		if (random_below(50) == 0)
			core_call(target, do_nothing, NULL);
	}
	core_call(target, do_nothing, NULL);
	assert_int_equal(expected, ARRAY_SIZE(messages));
}

static void
set_flag(void *flag)
{
	*(bool *)flag = true;
}

BACKEND_TEST(mail_keeps_its_order_and_wakes_sleeping_cores)
{
	(void)fixture;
	core_call_all(post_to_next_core, NULL);
	bool has_run = false;
	core_run_blocking(set_flag, &has_run);
	assert_true(has_run);
}

static void
spin_until_set(void *flag)
{
	while (!*(bool *)flag)
		fiber_maybe_yield();
}

BACKEND_TEST(long_loops_of_either_class_share_the_core)
{
	(void)fixture;
	bool stop = false;
	struct wait_group group = {0};
	wait_group_spawn(&group, FIBER_FOREGROUND, spin_until_set, &stop);
	wait_group_spawn(&group, FIBER_BACKGROUND, spin_until_set, &stop);
	fiber_sleep(5 * MILLISECOND);
	wait_group_spawn(&group, FIBER_BACKGROUND, set_flag, &stop);
	assert_true(wait_group_wait_until(&group, deadline_after(60 * SECOND)));
}

TEST(addresses_parse_and_print)
{
	static const char *const good[][2] = {
		{"1.2.3.4", "1.2.3.4:9"},
		{"1.2.3.4:65535", "1.2.3.4:65535"},
		{"::1", "[::1]:9"},
		{"[fe80:0::1]:5", "[fe80::1]:5"},
	};
	static const char *const bad[] = {"",	  "1.2.3",  "1.2.3.4:",	 "1.2.3.4:65536",
					  "[::1", "[::1]5", "[1.2.3.4]", "localhost"};
	struct address address;
	for (size_t index = 0; index < ARRAY_SIZE(good); index++) {
		assert_true(address_parse(slice_of_string(good[index][0]), 9, &address));
		struct address_text printed = address_format(address);
		assert_string_equal(printed.text, good[index][1]);
		assert_int_equal(address_is_loopback(address), index == 2);
	}
	for (size_t index = 0; index < ARRAY_SIZE(bad); index++)
		assert_false(address_parse(slice_of_string(bad[index]), 9, &address));
}

static void
greet_over_ipv6(void *has_ipv6)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct address address;
	struct listener *listener;
	assert_true(address_parse(SLICE_LITERAL("::1"), 0, &address));
	int failure = os_error_of(listener_open(&arena, address, &listener));
	if (failure == EAFNOSUPPORT || failure == EADDRNOTAVAIL)
		return;
	assert_int_equal(failure, 0);
	*(bool *)has_ipv6 = true;
	SCOPED(socket_release) struct socket *client = NULL;
	assert_ok(
		socket_connect(&arena, &address, listener_address(listener), NO_DEADLINE, &client));
	SCOPED(socket_release) struct socket *server = listener_accept(listener);
	listener_close(listener);
	assert_true(address_equal(address_with_port(socket_peer_address(server), 0), address));
	uint8_t byte;
	assert_ok(socket_write(client, &arena, SLICE_LITERAL("6"), NO_DEADLINE));
	assert_ok(socket_read_exactly(server, &arena, &byte, 1, NO_DEADLINE));
	assert_int_equal(byte, '6');
}

TEST(real_sockets_speak_ipv6)
{
	bool has_ipv6 = false;
	host_run(&(struct host_options){.cores = 1}, greet_over_ipv6, &has_ipv6);
	if (!has_ipv6)
		skip();
}

static void
break_a_lease(void *path)
{
	int holder = mkstemp(path);
	assert_int_equal(fcntl(holder, F_SETLEASE, F_WRLCK), 0);
	assert_int_equal(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), -1);
	assert_int_equal(errno, EWOULDBLOCK);
	close(holder);
}

/* A large file that was removed has a lease for a moment, when it is closed. */
TEST(a_broken_lease_does_not_end_the_process)
{
	char path[] = "scratch-XXXXXX";
	host_run(&(struct host_options){.cores = 1}, break_a_lease, path);
	assert_int_equal(unlink(path), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_direct_transfers_can_be_in_flight),
		cmocka_unit_test(a_large_file_is_whole_until_it_has_no_name_and_no_user),
		cmocka_unit_test(names_can_be_made_listed_and_removed),
		cmocka_unit_test(a_lock_has_one_holder),
		cmocka_unit_test(a_socket_handed_to_another_core_carries_more_than_its_buffers),
		cmocka_unit_test(waits_end_at_a_deadline_or_a_shutdown),
		cmocka_unit_test(writing_to_a_stalled_peer_times_out_and_to_a_closed_one_fails),
		cmocka_unit_test(mail_keeps_its_order_and_wakes_sleeping_cores),
		cmocka_unit_test(long_loops_of_either_class_share_the_core),
		cmocka_unit_test(addresses_parse_and_print),
		cmocka_unit_test(real_sockets_speak_ipv6),
		cmocka_unit_test(a_broken_lease_does_not_end_the_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
