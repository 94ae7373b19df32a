/* TLS over the simulated network, which cuts writes short and fills its windows. */
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <unistd.h>

#include "runtime/tls.h"
#include "support/simulate.h"

#define STREAM_BYTES (1500 * KIB)

struct end {
	struct socket *socket;
	struct wait_group writer;
};

struct talk {
	struct tls *tls;
	struct sim_host *server;
	bool is_served;
};

/* One that vouches for itself, with its key. */
static void
write_certificate(int descriptor)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *certificate = X509_new();
	X509_NAME *name = X509_get_subject_name(certificate);
	X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"node", -1, -1, 0);
	X509_set_issuer_name(certificate, name);
	X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
	X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
	X509_set_pubkey(certificate, key);
	assert_true(X509_sign(certificate, key, EVP_sha256()) > 0);
	FILE *file = fdopen(descriptor, "w");
	PEM_write_X509(file, certificate);
	PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
	fclose(file);
	X509_free(certificate);
	EVP_PKEY_free(key);
}

static uint8_t
byte_at(size_t offset)
{
	return (uint8_t)(offset * 31 + offset / 251);
}

static size_t
some_length(size_t most)
{
	struct prng *prng = sim_prng(sim_of(sim_running_host()));
	size_t length = 1 + prng_below(prng, prng_one_in(prng, 4) ? 200 * KIB : 100);
	return MIN(length, most);
}

static void
write_stream(void *arg)
{
	struct end *end = arg;
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t offset = 0, length; offset < STREAM_BYTES; offset += length) {
		arena_reset(&arena);
		length = some_length(STREAM_BYTES - offset);
		uint8_t *bytes = arena_alloc(&arena, length);
		for (size_t i = 0; i < length; i++)
			bytes[i] = byte_at(offset + i);
		struct slice rest = slice_of(bytes, length);
		rest = slice_skip(rest, socket_try_write(end->socket, rest));
		assert_ok(socket_write(end->socket, &arena, arena_copy(&arena, rest), NO_DEADLINE));
	}
}

/* The server writes once it has read something, as it has no handshake of its own to wait for. */
static void
exchange_streams(struct socket *socket, bool writes_first)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct end end = {socket};
	uint8_t *bytes = arena_alloc(&arena, STREAM_BYTES);
	if (writes_first)
		wait_group_spawn(&end.writer, FIBER_FOREGROUND, write_stream, &end);
	for (size_t offset = 0, count; offset < STREAM_BYTES; offset += count) {
		assert_ok(socket_read(socket, &arena, bytes + offset,
				      some_length(STREAM_BYTES - offset), NO_DEADLINE, &count));
		assert_true(count > 0);
		if (offset == 0 && !writes_first) {
			wait_group_spawn(&end.writer, FIBER_FOREGROUND, write_stream, &end);
			fiber_sleep(SECOND);
		}
	}
	wait_group_wait(&end.writer);
	size_t wrong = 0;
	for (size_t offset = 0; offset < STREAM_BYTES; offset++)
		wrong += bytes[offset] != byte_at(offset);
	assert_int_equal(wrong, 0);
}

static void
serve(void *arg)
{
	struct talk *talk = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct listener *listener;
	assert_ok(listener_open(&arena, address_with_port(sim_host_address(talk->server), 7),
				&listener));
	SCOPED(socket_release) struct socket *socket = listener_accept(listener);
	listener_close(listener);
	socket_accept_tls(socket, talk->tls, SLICE_EMPTY);
	exchange_streams(socket, false);
	uint8_t byte;
	size_t count;
	assert_ok(socket_read(socket, &arena, &byte, 1, NO_DEADLINE, &count));
	assert_int_equal(count, 0);
	talk->is_served = true;
}

static void
call(void *arg)
{
	struct talk *talk = arg;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(socket_release) struct socket *socket = NULL;
	fiber_sleep(MILLISECOND);
	assert_ok(socket_connect(&arena, NULL, address_with_port(sim_host_address(talk->server), 7),
				 NO_DEADLINE, &socket));
	assert_ok(socket_connect_tls(socket, &arena, talk->tls, NO_DEADLINE));
	assert_string_equal(socket_tls_protocol(socket), "TLSv1.3");
	exchange_streams(socket, true);
	uint8_t byte;
	size_t count;
	struct error *error = socket_read(socket, &arena, &byte, 1, deadline_after(SECOND), &count);
	assert_int_equal(error ? error->os_error : 0, ETIMEDOUT);
}

TEST(both_streams_arrive_whole_however_they_are_cut)
{
	SCOPED(arena_free) struct arena arena = {0};
	char path[] = "/tmp/manto-test-tls-XXXXXX";
	write_certificate(mkstemp(path));
	struct tls_options options = {path, .authorities = path, .checks_peer = true};
	struct tls *tls;
	assert_ok(tls_open(&arena, &options, &tls));
	unlink(path);
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct sim *sim = simulation_begin(seed);
		struct talk talk = {tls, sim_add_host(sim, 1)};
		sim_spawn(talk.server, serve, &talk);
		sim_call(sim_add_host(sim, 1), call, &talk);
		assert_true(sim_run_until(sim, &talk.is_served, 60 * SECOND));
		simulation_end(sim);
	}
	tls_close(tls);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_streams_arrive_whole_however_they_are_cut),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
