/* exchange.h: one fiber's requests to some of a plan's replicas, and their replies. */
#pragma once
#include "coordinator/faults.h"

enum call_state {
	CALL_UNSENT,
	CALL_PENDING,
	CALL_ANSWERED,
	CALL_FAILED,
};

struct call {
	struct outgoing outgoing;
	struct exchange *exchange;
	const struct target *target;
	enum call_state state;
	bool reported; /* By exchange_next(). */
	enum replica_verb verb;
	uint64_t sent_at;
	struct slice reply; /* In the exchange's arena. */
};

struct exchange {
	struct coordinator *coordinator;
	struct arena *arena;
	const struct replica_plan *plan;
	uint64_t deadline;
	struct fiber *waiter;
	struct call *calls; /* One for each target. */
	size_t unreported;
	struct faults faults;
};

/** The exchange must not move once something is sent. */
struct exchange exchange_begin(struct coordinator *coordinator, struct arena *arena,
			       const struct replica_plan *plan, uint64_t deadline);
/** For SCOPED(). Stops listening; what was sent is still handled. */
void exchange_end(struct exchange *exchange);

void exchange_send(struct exchange *exchange, size_t target, struct slice message);
/** A call that has newly been answered or failed. NULL if none is out, or at @until. Yields. */
struct call *exchange_next(struct exchange *exchange, uint64_t until);
/** Whether the calls that have yet to be reported could complete @tally. */
bool exchange_may_complete(const struct exchange *exchange, const struct tally *tally);
/** Count @call, whose reply is malformed, as failed. */
void exchange_reject(struct call *call);
