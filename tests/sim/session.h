/* session.h: one client, which talks CQL to any node and learns what became of each statement. */
#pragma once
#include "cli/client/client.h"
#include "sim/run.h"

enum outcome {
	OUTCOME_DONE,
	OUTCOME_REFUSED, /* The node said that it had no effect. */
	OUTCOME_UNKNOWN,
};

static inline const char *
outcome_name(enum outcome outcome)
{
	return (const char *[]){"acknowledged", "refused", "left in doubt"}[outcome];
}

/** Lives in the session's arena. By done_at the coordinator had answered, or died. */
struct answer {
	enum outcome outcome;
	uint64_t sent_at;
	uint64_t done_at;
	struct reply reply;
	const struct slice *values; /* Row by row. */
};

/** A prepared statement as a driver keeps it, with the columns that it last heard of. */
struct prepared_read {
	struct client_statement statement;
	const struct reply_column *columns;
	size_t column_count;
};

struct session {
	struct run *run;
	unsigned index;
	struct arena arena;	 /* Reset after each step. */
	struct machine *machine; /* The coordinator, for as long as it serves. */
	struct {
		struct client *client;
		uint64_t life;
	} connections[MACHINES_MAX];
};

struct statement {
	const char *text;
	enum consistency consistency;
	int32_t page_size;
	struct slice paging_state;
	struct prepared_read *prepared; /* Instead of the text. */
	bool is_local_serial;
	bool may_be_invalid;   /* Otherwise that error fails the run. */
	bool is_pinned;	       /* Wait for the session's machine if it is down. */
	unsigned extra_copies; /* Sent in the same packet. The answer is the worst one. */
};

/* These run in a fiber of the clients' host, and yield. */

/** Once the run is calm, any failure fails it. */
struct answer session_send(struct session *session, const struct statement *statement);
PRINTF(3, 4)
struct answer session_run(struct session *session, enum consistency consistency, const char *format,
			  ...);
/** Repeat it until it succeeds. */
PRINTF(3, 4)
struct answer session_insist(struct session *session, enum consistency consistency,
			     const char *format, ...);
/** Connect now, so that the next statement leaves at once for the session's machine. */
void session_await_machine(struct session *session);
void session_choose_machine(struct session *session);
void session_close(struct session *session);

bool answer_has_column(const struct answer *answer, const char *column);
/** Null too if there is no such row or column. */
struct slice answer_value(const struct answer *answer, size_t row, const char *column);
/** A boolean, int or bigint; 0 for null. */
int64_t answer_integer(const struct answer *answer, size_t row, const char *column);
