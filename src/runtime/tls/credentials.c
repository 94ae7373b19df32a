#include "runtime/tls/credentials.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/vec.h"

#define TLS_1_2_CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
#define PEER_CHAIN_BYTES_MAX (32 * KIB)

struct expected_name {
	struct address address;
	char *name;
};

struct tls {
	struct tls_options options;
	pthread_mutex_t lock; /* For the context. */
	SSL_CTX *context;
	_Atomic uint64_t stamp;
	_Atomic uint64_t logged_second;
	VEC(struct expected_name) names;
};

const char *
tls_take_reason(void)
{
	unsigned long code = ERR_get_error();
	ERR_clear_error();
	if (ERR_SYSTEM_ERROR(code))
		return strerror(ERR_GET_REASON(code));
	return ERR_reason_error_string(code) ?: "an unknown error";
}

static struct error *
unusable(struct arena *arena, const char *path, const char *wanted)
{
	return error_new(arena, ERROR_CONFIG, "cannot read %s from %s: %s", wanted, path,
			 tls_take_reason());
}

/* Without it, OpenSSL would ask on the terminal. */
static int
give_password(char *out, int capacity, int is_writing, void *password)
{
	(void)is_writing;
	if (password == NULL || strlen(password) >= (size_t)capacity)
		return -1;
	return (int)(stpcpy(out, password) - out);
}

static struct error *
use_certificate(SSL_CTX *context, struct arena *arena, const struct tls_options *options)
{
	const char *path = options->certificate, *key_path = options->key ?: path;
	SSL_CTX_set_default_passwd_cb(context, give_password);
	SSL_CTX_set_default_passwd_cb_userdata(context, (void *)options->key_password);
	if (SSL_CTX_use_certificate_chain_file(context, path) != 1)
		return unusable(arena, path, "a PEM certificate");
	const X509 *certificate = SSL_CTX_get0_certificate(context);
	if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0)
		return error_new(arena, ERROR_CONFIG, "the certificate in %s has expired", path);
	if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
		return error_new(arena, ERROR_CONFIG, "the certificate in %s is not valid yet",
				 path);

	BIO *file = BIO_new_file(key_path, "re");
	if (file == NULL)
		return unusable(arena, key_path, "a private key");
	EVP_PKEY *key =
		PEM_read_bio_PrivateKey(file, NULL, give_password, (void *)options->key_password);
	BIO_free(file);
	bool is_used = key != NULL && X509_check_private_key(certificate, key) == 1 &&
		       SSL_CTX_use_PrivateKey(context, key) == 1;
	ERR_clear_error();
	if (key == NULL)
		return error_new(arena, ERROR_CONFIG,
				 "%s has no PEM private key, or its password is missing or wrong",
				 key_path);
	EVP_PKEY_free(key);
	return is_used ? NULL
		       : error_new(arena, ERROR_CONFIG,
				   "the key in %s does not belong to the certificate in %s",
				   key_path, path);
}

static struct error *
trust(X509_STORE *store, struct arena *arena, const char *path)
{
	if ((path ? X509_STORE_load_file(store, path) : X509_STORE_set_default_paths(store)) != 1)
		return unusable(arena, path ?: "the system", "PEM certificates");
	/* Whatever the file lists is trusted, though it be no root. */
	X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
	return NULL;
}

/* An X509_V_ code. A @purpose of 0 is any. */
static int
judge(X509_STORE *store, X509 *certificate, STACK_OF(X509) * chain, int purpose)
{
	X509_STORE_CTX *trial = X509_STORE_CTX_new();
	ASSERT(trial != NULL && X509_STORE_CTX_init(trial, store, certificate, chain) == 1);
	if (purpose != 0)
		X509_STORE_CTX_set_purpose(trial, purpose);
	int verdict = X509_verify_cert(trial) == 1 ? X509_V_OK : X509_STORE_CTX_get_error(trial);
	X509_STORE_CTX_free(trial);
	ERR_clear_error();
	return verdict;
}

static struct error *
check_as_peers_will(SSL_CTX *context, struct arena *arena, const struct tls_options *options)
{
	X509_STORE *store = SSL_CTX_get_cert_store(context);
	X509 *certificate = SSL_CTX_get0_certificate(context);
	STACK_OF(X509) *chain = NULL;
	SSL_CTX_get0_chain_certs(context, &chain);
	int verdict = judge(store, certificate, chain, X509_PURPOSE_SSL_SERVER)
			      ?: judge(store, certificate, chain, X509_PURPOSE_SSL_CLIENT);
	if (verdict == X509_V_OK)
		return NULL;
	return error_new(arena, ERROR_CONFIG,
			 "the certificate in %s must be good for servers and clients under %s: %s",
			 options->certificate, options->authorities,
			 X509_verify_cert_error_string(verdict));
}

static struct error *
configure(SSL_CTX *context, struct arena *arena, const struct tls_options *options)
{
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_cipher_list(context, TLS_1_2_CIPHERS);
	/* A resumed session would outlast the authority that it was checked against. */
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_max_cert_list(context, PEER_CHAIN_BYTES_MAX);
	if (options->certificate != NULL)
		TRY(use_certificate(context, arena, options));
	if (!options->checks_peer)
		return NULL;
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
	TRY(trust(SSL_CTX_get_cert_store(context), arena, options->authorities));
	return options->is_mutual ? check_as_peers_will(context, arena, options) : NULL;
}

bool
tls_files_have_changed(struct tls *tls)
{
	const char *paths[] = {tls->options.certificate, tls->options.key,
			       tls->options.authorities};
	uint64_t stamp = 0;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct stat file = {0};
		if (paths[i] != NULL)
			stat(paths[i], &file);
		int64_t marks[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec,
				   file.st_ctim.tv_nsec};
		stamp = XXH3_64bits_withSeed(marks, sizeof(marks), stamp);
	}
	return atomic_exchange(&tls->stamp, stamp) != stamp;
}

struct error *
tls_reload(struct tls *tls, struct arena *arena)
{
	tls_files_have_changed(tls);
	ERR_clear_error();
	SSL_CTX *context = SSL_CTX_new(TLS_method());
	ASSERT(context != NULL);
	struct error *error = configure(context, arena, &tls->options);
	if (error == NULL) {
		pthread_mutex_lock(&tls->lock);
		SSL_CTX *former = tls->context;
		tls->context = context;
		pthread_mutex_unlock(&tls->lock);
		context = former;
	}
	SSL_CTX_free(context);
	return error;
}

struct error *
tls_open(struct arena *arena, const struct tls_options *options, struct tls **opened)
{
	struct tls *tls = xcalloc(1, sizeof(*tls));
	tls->options = *options;
	pthread_mutex_init(&tls->lock, NULL);
	struct error *error = tls_reload(tls, arena);
	if (error != NULL)
		tls_close(tls);
	else
		*opened = tls;
	return error;
}

void
tls_close(struct tls *tls)
{
	if (tls == NULL)
		return;
	SSL_CTX_free(tls->context);
	pthread_mutex_destroy(&tls->lock);
	vec_for_each(expected, &tls->names)
		free(expected->name);
	vec_free(&tls->names);
	free(tls);
}

static bool
accepts_any(X509_STORE *judges, X509_STORE *judged)
{
	STACK_OF(X509) *certificates = X509_STORE_get1_all_certs(judged);
	bool accepts = false;
	for (int i = 0; i < sk_X509_num(certificates); i++)
		accepts |=
			judge(judges, sk_X509_value(certificates, i), certificates, 0) == X509_V_OK;
	sk_X509_pop_free(certificates, X509_free);
	return accepts;
}

struct error *
tls_check_apart(struct arena *arena, const char *insiders, const char *outsiders)
{
	X509_STORE *inner = X509_STORE_new(), *outer = X509_STORE_new();
	ASSERT(inner != NULL && outer != NULL);
	struct error *error = trust(inner, arena, insiders) ?: trust(outer, arena, outsiders);
	if (error == NULL && accepts_any(inner, outer))
		error = error_new(arena, ERROR_CONFIG,
				  "%s accepts an authority of %s, so a client's certificate would "
				  "pass for a node's; give the nodes an authority of their own",
				  insiders, outsiders);
	X509_STORE_free(inner);
	X509_STORE_free(outer);
	return error;
}

const char *
tls_describe(struct tls *tls, struct arena *arena)
{
	char subject[256], date[32];
	struct tm expiry = {0};
	pthread_mutex_lock(&tls->lock);
	const X509 *certificate = SSL_CTX_get0_certificate(tls->context);
	X509_NAME_oneline(X509_get_subject_name(certificate), subject, sizeof(subject));
	ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &expiry);
	pthread_mutex_unlock(&tls->lock);
	strftime(date, sizeof(date), "%FT%TZ", &expiry);
	return arena_printf(arena, "%s, valid until %s", subject, date);
}

void
tls_expect_name(struct tls *tls, struct address address, const char *name)
{
	vec_push(NULL, &tls->names, (struct expected_name){address, xstrdup(name)});
}

const struct tls_options *
tls_options_of(const struct tls *tls)
{
	return &tls->options;
}

SSL *
tls_new_ssl(struct tls *tls, struct address peer, bool is_server)
{
	pthread_mutex_lock(&tls->lock);
	SSL *ssl = SSL_new(tls->context);
	pthread_mutex_unlock(&tls->lock);
	ASSERT(ssl != NULL);
	(is_server ? SSL_set_accept_state : SSL_set_connect_state)(ssl);
	char *name = NULL;
	vec_for_each(expected, &tls->names)
		if (address_equal(expected->address, peer))
			name = expected->name;
	if (name != NULL)
		SSL_set_tlsext_host_name(ssl, name);
	if (tls->options.checks_address) {
		X509_VERIFY_PARAM *wanted = SSL_get0_param(ssl);
		ASSERT(name ? X509_VERIFY_PARAM_set1_host(wanted, name, 0)
			    : X509_VERIFY_PARAM_set1_ip(wanted, peer.bytes, peer.length));
	}
	return ssl;
}

bool
tls_may_log_failure(struct tls *tls)
{
	uint64_t second = clock_monotonic_ns() / SECOND + 1;
	return tls->options.logs_failures && atomic_exchange(&tls->logged_second, second) != second;
}
