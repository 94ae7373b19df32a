/* session.h: one fiber's connections to a cluster: many requests at once, each to a replica. */
#pragma once
#include "cli/transfer/remote/remote.h"
#include "cluster/placement.h"

/** Set the first two. It connects as it needs to. */
struct session {
	const struct remote *remote;
	size_t turn; /* Which of a range's replicas it asks. */
	struct link *links;
};

struct call {
	struct client_request request;	    /* The session sets its consistency level. */
	const struct replica_set *replicas; /* NULL: the contact. */
	bool may_batch;			    /* A write whose timestamp is one of its values. */

	bool is_answered;
	struct reply reply; /* Its error is one that trying again would not cure. */
	node_id node;
	struct call *next_in_batch;
};

typedef VEC(struct call) call_vec;

/** Zeroed, nothing has failed yet. */
struct patience {
	uint64_t since;
	unsigned failures;
	bool has_said;
};

struct rows {
	const struct slice *values; /* Row after row. */
	size_t count;
};

/* What these give lives in @arena. They yield. */

void session_close(struct session *session);
/** Send once each call that is not answered. An error leaves those that are still not in doubt. */
MUST_USE struct error *session_try(struct session *session, struct arena *arena, struct call *calls,
				   size_t count);
/** Pause after @failure, or return it if that has gone on for too long. */
MUST_USE struct error *session_back_off(struct session *session, struct arena *arena,
					struct patience *patience, struct error *failure);
/** For calls that may be repeated: until all are answered. Returns the first refusal too. */
MUST_USE struct error *session_run(struct session *session, struct arena *arena, struct call *calls,
				   size_t count);
/** The error of the first answer that is one, or NULL. */
struct error *calls_refusal(const struct call *calls, size_t count);

MUST_USE struct error *session_prepare(struct session *session, struct arena *arena,
				       const char *text, struct client_statement *statement);
/** Run @text with @texts, which end with NULL, as its values. Each row has @width columns. */
MUST_USE struct error *session_query(struct session *session, struct arena *arena, const char *text,
				     const char *const *texts, size_t width, struct rows *rows);
