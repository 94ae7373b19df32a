/*
 * admin.h: nodetool's verbs. A verb is a struct admin_verb named verb_NAME, in a file of verbs/,
 * and a line in verbs.c. Its route, its command line and its help all come from that.
 */
#pragma once
#include "base/progress.h"
#include "query/access/caller.h"
#include "runtime/http_server.h"
#include "runtime/sync.h"

struct json;

/** A node goes through some of them in order, but is starting again after it has joined. */
enum node_mode {
	NODE_STARTING,
	NODE_JOINING,
	NODE_NORMAL,
	NODE_LEAVING, /* Out of the ring, and handing over. */
	NODE_DRAINING,
	NODE_DRAINED,
	NODE_REMOVED,
};

const char *node_mode_name(enum node_mode mode);

/** What the verbs see of their node. */
struct admin_target {
	enum node_mode mode;
	uint64_t started_at;
	size_t memory_bytes;
	/* By shard. Replicas, coordinators and services are there from NODE_NORMAL on. */
	struct cluster *const *clusters;
	struct access *const *access;
	struct replica *const *replicas;
	struct coordinator *const *coordinators;
	struct query_service *const *services;
	struct data_api *data_apis;

	struct error *(*drain)(struct admin_target *target, struct arena *arena);
	struct error *(*reload_tls)(void *context, struct arena *arena);
	void *tls_context;
	struct list calls;     /* Those under way, on core 0. */
	struct event stopping; /* The process waits for the verbs under way, so end soon. */
};

/** One request. */
struct admin_call {
	struct admin_target *target;
	struct arena *arena;
	struct buffer *out; /* For the answer: a JSON object, or nothing. */
	struct http_exchange *exchange;
	struct caller caller;
	const struct admin_verb *verb;

	/* What a terminal shows meanwhile. */
	struct progress progress; /* In the verb's unit. */
	char step[128];
	struct list link;
};

/** An argument or option by its name in lower case; NULL if absent. Repeats have commas between. */
const char *admin_argument(const struct admin_call *call, const char *name);
bool admin_flag(const struct admin_call *call, const char *name);
/** Leaves *@value as it is if the argument is absent. */
MUST_USE struct error *admin_number(const struct admin_call *call, const char *name, uint64_t min,
				    uint64_t max, uint64_t *value);
/**
 * Refuse a call that lacks an argument; and, if its verb changes anything, one with an unknown name
 * or an unclear flag, since a limit that was passed over would widen the change.
 */
MUST_USE struct error *admin_check_arguments(const struct admin_call *call);
/** Say what the call is doing now. On core 0. */
PRINTF(2, 3) void admin_step(struct admin_call *call, const char *format, ...);

struct admin_option {
	const char *name;  /* After "--", and in the query. NULL ends a list. */
	const char *alias; /* After "-"; may be NULL. */
	const char *value; /* What the help calls its value; NULL for a flag. */
	const char *help;
};

/** Who may call a verb once logins are required. */
enum admin_access {
	ADMIN_SUPERUSER, /* For what shows or replaces data. */
	ADMIN_OPERATE,	 /* EXECUTE ON ALL MBEANS */
	ADMIN_READ,	 /* SELECT ON ALL MBEANS */
	ADMIN_LOGIN,	 /* Any role. */
	ADMIN_PUBLIC,
};

struct admin_verb {
	const char *name;
	const char *help;
	/* As "KEYSPACE [TABLE]...": brackets mark the optional, and this repeats as "tables". */
	const char *arguments;
	const struct admin_option *options;
	enum admin_access access;
	bool changes;	    /* It takes POST, not GET. */
	bool skips_audit;   /* It changes only data, and comes often. */
	bool while_joining; /* It works before NODE_NORMAL too. */
	const char *unit;   /* Of its progress, in the plural. */
	/* In the node, on core 0. Yields. An answer with "ok": false makes the tool exit with 1. */
	struct error *(*run)(struct admin_call *call);
	/* In the tool: print the answer. NULL for a silent verb. */
	void (*report)(struct arena *arena, const struct json *answer);
};

/** Ends with NULL. */
extern const struct admin_verb *const admin_verbs[];
/** NULL if there is none. */
const struct admin_verb *admin_find_verb(const char *name);

/** One of a verb's arguments. */
struct admin_parameter {
	const char *name;
	bool is_required;
	bool repeats;
};

typedef VEC(struct admin_parameter) admin_parameter_vec;

admin_parameter_vec admin_parameters(struct arena *arena, const struct admin_verb *verb);
