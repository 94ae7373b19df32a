/* TLS over the simulated network, which cuts writes short and fills its windows. */
#include <openssl/pem.h>
#include <openssl/ssl.h>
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

static struct tls *
open_tls(bool checks_peer)
{
	SCOPED(arena_free) struct arena arena = {0};
	static char path[32];
	write_certificate(mkstemp(strcpy(path, "/tmp/manto-test-tls-XXXXXX")));
	struct tls *tls;
	assert_ok(tls_open(
		&arena,
		&(struct tls_options){path, .authorities = path, .checks_peer = checks_peer},
		&tls));
	unlink(path);
	return tls;
}

TEST(both_streams_arrive_whole_however_they_are_cut)
{
	struct tls *tls = open_tls(true);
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

/** A client that works OpenSSL itself, to send what ours never does. */
struct pair {
	struct arena arena;
	struct tls *tls;
	struct socket *server;
	struct socket *client;
	SSL *ssl;
};

static void
send_records(struct pair *pair)
{
	char *bytes;
	BIO *out = SSL_get_wbio(pair->ssl);
	size_t length = (size_t)BIO_get_mem_data(out, &bytes);
	assert_ok(socket_write(pair->client, &pair->arena, slice_of(bytes, length), NO_DEADLINE));
	assert_int_equal(BIO_reset(out), 1);
	fiber_sleep(SECOND);
}

static void
open_pair(struct pair *pair, int version)
{
	*pair = (struct pair){.tls = open_tls(false)};
	struct address address = address_with_port(sim_host_address(sim_running_host()), 7);
	struct listener *listener;
	assert_ok(listener_open(&pair->arena, address, &listener));
	assert_ok(socket_connect(&pair->arena, NULL, address, NO_DEADLINE, &pair->client));
	pair->server = listener_accept(listener);
	listener_close(listener);
	socket_accept_tls(pair->server, pair->tls, SLICE_EMPTY);

	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	pair->ssl = SSL_new(context);
	SSL_CTX_free(context);
	SSL_set_max_proto_version(pair->ssl, version);
	SSL_set_bio(pair->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
	for (int round = 0; SSL_connect(pair->ssl) != 1 || socket_is_in_handshake(pair->server);
	     round++) {
		assert_true(round < 100);
		uint8_t bytes[4096];
		size_t count;
		send_records(pair);
		assert_true(socket_try_read(pair->server, bytes, sizeof(bytes), &count));
		fiber_sleep(SECOND);
		assert_true(socket_try_read(pair->client, bytes, sizeof(bytes), &count));
		BIO_write(SSL_get_rbio(pair->ssl), bytes, (int)count);
	}
}

static void
close_pair(struct pair *pair)
{
	SSL_free(pair->ssl);
	socket_close(pair->client);
	socket_close(pair->server);
	tls_close(pair->tls);
	arena_free(&pair->arena);
}

/* Otherwise each request would add a refusal to what waits for a client that does not read. */
FIBER_TEST(a_request_to_renegotiate_ends_the_connection)
{
	SCOPED(close_pair) struct pair pair;
	open_pair(&pair, TLS1_2_VERSION);
	assert_int_equal(SSL_renegotiate(pair.ssl), 1);
	assert_int_equal(SSL_do_handshake(pair.ssl), -1);
	send_records(&pair);
	uint8_t byte;
	size_t count;
	assert_error(
		socket_read(pair.server, &pair.arena, &byte, 1, deadline_after(SECOND), &count),
		ERROR_SERVER, "it asked to renegotiate");
}

FIBER_TEST(records_without_data_cannot_keep_a_read_from_returning)
{
	SCOPED(close_pair) struct pair pair;
	open_pair(&pair, TLS1_3_VERSION);
	while (BIO_pending(SSL_get_wbio(pair.ssl)) < 70000) {
		assert_int_equal(SSL_key_update(pair.ssl, SSL_KEY_UPDATE_NOT_REQUESTED), 1);
		assert_int_equal(SSL_do_handshake(pair.ssl), 1);
	}
	assert_int_equal(SSL_write(pair.ssl, "x", 1), 1);
	send_records(&pair);
	uint8_t byte;
	size_t count;
	assert_true(socket_try_read(pair.server, &byte, 1, &count));
	assert_int_equal(count, 0);
	assert_true(socket_unread_bytes(pair.server) > 0);
	assert_ok(socket_read_exactly(pair.server, &pair.arena, &byte, 1, deadline_after(SECOND)));
	assert_int_equal(byte, 'x');
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_streams_arrive_whole_however_they_are_cut),
		cmocka_unit_test(a_request_to_renegotiate_ends_the_connection),
		cmocka_unit_test(records_without_data_cannot_keep_a_read_from_returning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
