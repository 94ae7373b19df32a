#include "cli/encryption.h"

#include "runtime/runtime.h"

#define WATCH_INTERVAL (2 * SECOND)

static struct tls_options
files_of(const struct encryption_settings *settings)
{
	return (struct tls_options){settings->keystore, settings->key_file,
				    settings->keystore_password, settings->truststore};
}

static bool
is_on(const struct encryption_settings *settings)
{
	if (settings->mode == ENCRYPTION_OFF)
		return settings->optional && settings->keystore != NULL;
	return settings->mode == ENCRYPTION_ON || settings->keystore != NULL ||
	       settings->key_file != NULL || settings->truststore != NULL ||
	       settings->require_client_auth || settings->require_endpoint_verification;
}

static struct error *
open_for_clients(struct arena *arena, const struct encryption_settings *settings, struct tls **tls)
{
	if (settings->keystore == NULL)
		return error_new(arena, ERROR_CONFIG, "TLS for clients needs --client-tls-cert");
	if (settings->require_client_auth && settings->truststore == NULL)
		return error_new(arena, ERROR_CONFIG,
				 "--client-tls-require-cert needs --client-tls-ca");
	if (settings->mode == ENCRYPTION_AUTO && settings->truststore != NULL &&
	    !settings->require_client_auth)
		return error_new(arena, ERROR_CONFIG,
				 "--client-tls-ca checks nobody without --client-tls-require-cert");
	struct tls_options options = files_of(settings);
	options.checks_peer = settings->require_client_auth;
	options.admits_plain = settings->optional;
	options.logs_failures = true;
	return tls_open(arena, &options, tls);
}

static struct error *
open_for_peers(struct arena *arena, const struct encryption_settings *settings, struct tls **tls)
{
	if (settings->keystore == NULL || settings->truststore == NULL)
		return error_new(
			arena, ERROR_CONFIG,
			"TLS between nodes needs --internode-tls-cert and --internode-tls-ca");
	struct tls_options options = files_of(settings);
	options.checks_peer = options.is_mutual = true;
	options.checks_address = settings->require_endpoint_verification;
	options.admits_plain = settings->optional;
	return tls_open(arena, &options, tls);
}

static struct error *
check_authorities(const struct encryption *encryption, struct arena *arena)
{
	const struct settings *settings = encryption->settings;
	if (encryption->clients == NULL || encryption->peers == NULL ||
	    !settings->client_encryption_options.require_client_auth)
		return NULL;
	return tls_check_apart(arena, settings->server_encryption_options.truststore,
			       settings->client_encryption_options.truststore);
}

struct error *
encryption_open(struct arena *arena, const struct settings *settings, struct encryption *encryption)
{
	const struct encryption_settings *clients = &settings->client_encryption_options;
	const struct encryption_settings *peers = &settings->server_encryption_options;
	*encryption = (struct encryption){
		.dials_without_tls = peers->mode == ENCRYPTION_OFF,
		.admits_plain_clients = !is_on(clients) || clients->optional,
		.admits_plain_peers = !is_on(peers) || peers->optional,
		.settings = settings,
	};
	if (is_on(clients))
		TRY(open_for_clients(arena, clients, &encryption->clients));
	if (is_on(peers))
		TRY(open_for_peers(arena, peers, &encryption->peers));
	return check_authorities(encryption, arena);
}

void
encryption_close(struct encryption *encryption)
{
	tls_close(encryption->clients);
	tls_close(encryption->peers);
}

struct reload {
	struct encryption *encryption;
	struct arena *arena;
	bool is_due;
	struct error *error;
};

static void
reload_if_due(void *arg)
{
	struct reload *reload = arg;
	struct tls *sets[] = {reload->encryption->clients, reload->encryption->peers};
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		reload->is_due |= sets[i] != NULL && tls_files_have_changed(sets[i]);
	if (!reload->is_due)
		return;
	reload->error = check_authorities(reload->encryption, reload->arena);
	if (reload->error != NULL)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		struct error *error = sets[i] ? tls_reload(sets[i], reload->arena) : NULL;
		reload->error = reload->error ?: error;
	}
}

static void
log_certificates(const struct encryption *encryption, struct arena *arena, const char *how)
{
	if (encryption->clients != NULL)
		log_info("TLS for clients %s %s", how, tls_describe(encryption->clients, arena));
	if (encryption->peers != NULL)
		log_info("TLS between nodes %s %s", how, tls_describe(encryption->peers, arena));
}

static struct error *
reload_and_log(struct encryption *encryption, struct arena *arena, bool is_forced)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&encryption->reloading);
	struct reload reload = {encryption, arena, is_forced};
	core_run_blocking(reload_if_due, &reload);
	if (reload.error == NULL) {
		if (reload.is_due)
			log_certificates(encryption, arena, "was reloaded, and uses");
		return NULL;
	}
	encryption->reload_failures++;
	struct error *error =
		error_prefix(arena, reload.error, "keeping the TLS files as they were");
	log_error("%s", error->message);
	return error;
}

struct error *
encryption_reload(struct encryption *encryption, struct arena *arena)
{
	if (encryption->clients == NULL && encryption->peers == NULL)
		return error_invalid(arena, "this node does not use TLS");
	return reload_and_log(encryption, arena, true);
}

static void
watch_files(void *arg)
{
	struct encryption *encryption = arg;
	SCOPED(arena_free) struct arena arena = {0};
	log_certificates(encryption, &arena, "uses");
	while (!event_wait_until(&encryption->stopping, deadline_after(WATCH_INTERVAL))) {
		arena_reset(&arena);
		reload_and_log(encryption, &arena, false);
	}
}

void
encryption_start_watching(struct encryption *encryption)
{
	if (encryption->clients == NULL && encryption->peers == NULL)
		return;
	counters_add(core_counters(), "tls_reload_failures", COUNTER_TOTAL,
		     &encryption->reload_failures);
	wait_group_spawn(&encryption->watcher, FIBER_FOREGROUND, watch_files, encryption);
}

void
encryption_stop_watching(struct encryption *encryption)
{
	event_set(&encryption->stopping);
	wait_group_wait(&encryption->watcher);
	counters_remove(core_counters(), encryption, sizeof(*encryption));
}
