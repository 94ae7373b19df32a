#include "coordinator/faults.h"

#define REPLAN_PAUSE (2 * MILLISECOND)

void
faults_add(struct faults *faults, struct arena *arena, const struct cluster *cluster, node_id node,
	   const struct error *error)
{
	if (error->os_error == ESTALE) {
		faults->stale = true;
	} else if (error->code == ERROR_OVERLOADED) {
		faults->overload = error_copy(arena, error);
	} else if (error->code == ERROR_INVALID) {
		faults->refusal = error_copy(arena, error);
	} else if (error->os_error != ETIMEDOUT && error->os_error != ECONNRESET &&
		   error->os_error != ECONNREFUSED) {
		const struct address *address = &cluster_member(cluster, node)->address;
		vec_push(arena, &faults->failures,
			 (struct replica_failure){arena_copy(arena, address_bytes(address))});
		if (faults->first_failure == NULL)
			faults->first_failure =
				arena_printf(arena, "%s: %s", address_format_host(*address).text,
					     error->message);
	}
}

/* Drivers retry after Overloaded, so it is only for what can safely be done twice. */
static bool
is_repeatable(const char *write_type)
{
	return write_type == NULL ||
	       (strcmp(write_type, "COUNTER") != 0 && strcmp(write_type, "CAS") != 0);
}

static struct error *
shortfall(const struct faults *faults, struct arena *arena, uint32_t received, bool is_write)
{
	if (faults->failures.count == 0) {
		RARE_PATH("coordinator: timeout");
		return error_new(arena, is_write ? ERROR_WRITE_TIMEOUT : ERROR_READ_TIMEOUT,
				 "Operation timed out - received only %u responses.", received);
	}
	RARE_PATH("coordinator: replica failure");
	struct error *error =
		error_new(arena, is_write ? ERROR_WRITE_FAILURE : ERROR_READ_FAILURE,
			  "Operation failed - received %u responses and %zu failures: %s", received,
			  faults->failures.count, faults->first_failure);
	error->failures = faults->failures.items;
	error->failure_count = faults->failures.count;
	return error;
}

struct error *
faults_error(const struct faults *faults, struct arena *arena, const struct replica_plan *plan,
	     uint32_t received, const char *write_type)
{
	if (faults->refusal != NULL)
		return faults->refusal;
	if (faults->overload != NULL && is_repeatable(write_type))
		return faults->overload;
	struct error *error = shortfall(faults, arena, received, write_type != NULL);
	error->os_error = faults->stale ? ESTALE : 0;
	error->consistency = plan->consistency;
	error->received = (int32_t)received;
	error->required = (int32_t)plan->required;
	error->write_type = write_type;
	return error;
}

struct error *
faults_of_one(const struct cluster *cluster, struct arena *arena, node_id node,
	      const struct error *error, enum consistency consistency, const char *write_type)
{
	struct faults faults = {0};
	faults_add(&faults, arena, cluster, node, error);
	return faults_error(&faults, arena, &(struct replica_plan){consistency, .required = 1}, 0,
			    write_type);
}

bool
faults_allow_replan(struct coordinator *coordinator, struct arena *arena, const struct error *error,
		    uint64_t deadline)
{
	if (likely(error == NULL || error->os_error != ESTALE))
		return false;
	RARE_PATH("coordinator: plan was stale");
	uint64_t position = coordinator->cluster->state->position;
	if (cluster_refresh(coordinator->cluster, arena, deadline) != NULL)
		return false;
	/* Then it was a peer's shard count, which gossip brings. */
	if (coordinator->cluster->state->position == position)
		fiber_sleep(REPLAN_PAUSE);
	return clock_monotonic_ns() < deadline;
}
