/*
 * encryption.h: a node's two sets of TLS files: from the settings, and read again when they change.
 */
#pragma once
#include "cli/settings/settings.h"
#include "runtime/sync.h"
#include "runtime/tls.h"

struct encryption {
	struct tls *clients; /* For CQL and HTTP. Either may be NULL. */
	struct tls *peers;
	bool dials_without_tls;
	bool admits_plain_clients;
	bool admits_plain_peers;

	const struct settings *settings;
	struct mutex reloading;
	struct event stopping;
	struct wait_group watcher;
	uint64_t reload_failures;
};

/** Needs no running core. @settings outlive it. Close it after an error too. */
MUST_USE struct error *encryption_open(struct arena *arena, const struct settings *settings,
				       struct encryption *encryption);
void encryption_close(struct encryption *encryption);

/* On core 0. */

void encryption_start_watching(struct encryption *encryption);
/** Yields. */
void encryption_stop_watching(struct encryption *encryption);
/** Read all the files again. A set with a bad file stays as it was. Logs the outcome. Yields. */
MUST_USE struct error *encryption_reload(struct encryption *encryption, struct arena *arena);
