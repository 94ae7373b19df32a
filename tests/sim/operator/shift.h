/* shift.h: how the operator sees the cluster, and gives it orders. These yield. */
#pragma once
#include "cluster/change/change.h"
#include "sim/session.h"

#define OPERATOR_POLL (10 * MILLISECOND)

struct shift {
	struct run *run;
	struct session *session;
	uint64_t position;  /* The furthest that any node has been seen to come. */
	VEC(int) keepsakes; /* The first key of each batch that was acknowledged. */
	int next_keepsake;
};

/** A client's change to another keyspace may wait for a dead node, and so for the operator. */
static inline bool
transition_moves_ks(const struct transition *transition)
{
	return transition->position != 0 &&
	       (transition->keyspace == NULL || strcmp(transition->keyspace, "ks") == 0);
}

/** The latest state there is, as soon as a running node has it. Valid until the caller yields. */
const struct cluster_state *shift_look(struct shift *shift);
/** Of the keyspace ks, in that state. */
const struct placement *shift_placement(struct shift *shift);
/** The replicas that ks is to have in @datacenter. */
unsigned shift_factor(struct shift *shift, const char *datacenter);
struct machine *shift_any_server(struct shift *shift);

enum errand_result {
	ERRAND_DONE,
	ERRAND_REFUSED, /* For good. */
	ERRAND_FAILED,	/* It may yet take effect. */
};

/** An admin verb, on a node that may die under it. With a NULL @order, `manto cancel`. */
enum errand_result shift_order(struct shift *shift, struct machine *machine,
			       const struct change_order *order);
/** Until no order is in doubt and no transition of ks is under way. */
void shift_await_end(struct shift *shift);
/** After that: note ks's factors, and, in a fiber of its own, when every node has handed over. */
void shift_await_rest(struct shift *shift);
