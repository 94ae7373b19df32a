/* leases.c: while clocks keep within their bound, a TTL lease has one holder at most (hazard 10).
 */
#include "sim/workload.h"

enum {
	LEASE_SECONDS = 3
};

/* The rule of docs/consistency.md, counted from when the request was sent. */
#define TRUSTED_FOR (LEASE_SECONDS * SECOND - SECOND - CLOCK_DIFFERENCE_MAX)

struct leases {
	uint64_t trusted_until[SESSIONS_MAX];
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.leases (k int PRIMARY KEY, holder int) "
		    "WITH default_time_to_live = %d",
		    LEASE_SECONDS);
}

static void
step(struct session *session, void *state)
{
	struct leases *leases = state;
	struct run *run = session->run;
	unsigned self = session->index;
	bool holds = leases->trusted_until[self] > now(run);
	if (holds && chance(run, 4)) {
		leases->trusted_until[self] = 0;
		session_run(session, CONSISTENCY_QUORUM,
			    "DELETE FROM ks.leases WHERE k = 0 IF holder = %u", self);
		return;
	}
	struct answer answer =
		holds ? session_run(session, CONSISTENCY_QUORUM,
				    "UPDATE ks.leases SET holder = %u WHERE k = 0 IF holder = %u",
				    self, self)
		      : session_run(
				session, CONSISTENCY_QUORUM,
				"INSERT INTO ks.leases (k, holder) VALUES (0, %u) IF NOT EXISTS",
				self);
	if (!answer_integer(&answer, 0, "[applied]") || answer.sent_at + TRUSTED_FOR <= now(run))
		return;
	sim_tally(run->sim, "checked: a lease");
	leases->trusted_until[self] = answer.sent_at + TRUSTED_FOR;
	for (unsigned other = 0; other < SESSIONS_MAX; other++)
		if (other != self && leases->trusted_until[other] > now(run))
			fail(run, "leases: clients %u and %u both hold the lease", self, other);
}

const struct workload leases_workload = {sizeof(struct leases), 4, true, create, step};
