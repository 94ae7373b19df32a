/* faults.h: why replicas did not answer, and the error that a client gets for it. */
#pragma once
#include "coordinator/plan.h"

/** Zeroed, it is empty. */
struct faults {
	VEC(struct replica_failure) failures; /* Those that answered with an error. */
	const char *first_failure;
	struct error *refusal; /* The request itself is at fault. */
	struct error *overload;
	bool stale;
};

void faults_add(struct faults *faults, struct arena *arena, const struct cluster *cluster,
		node_id node, const struct error *error);

/**
 * The error for a request that got only @received of @plan's answers. @write_type is NULL for a
 * read. If a newer plan might do better, it also has os_error ESTALE.
 */
MAKES_ERROR struct error *faults_error(const struct faults *faults, struct arena *arena,
				       const struct replica_plan *plan, uint32_t received,
				       const char *write_type);
/** The same for @error from the one replica asked, @node. */
MAKES_ERROR struct error *faults_of_one(const struct cluster *cluster, struct arena *arena,
					node_id node, const struct error *error,
					enum consistency consistency, const char *write_type);

/** Whether @error calls for a new plan, and there is time for one. Catches up first. Yields. */
bool faults_allow_replan(struct coordinator *coordinator, struct arena *arena,
			 const struct error *error, uint64_t deadline);
