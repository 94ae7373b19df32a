/*
 * change.h: changing where data belongs, on a running cluster. Core 0 only.
 *
 * One entry of the metadata log begins a transition. From then on a request needs both its old and
 * its new replicas, and the nodes that gain ranges copy them (coordinator/moving/). When all have,
 * the transition's owner ends it with another entry. Until then it can be cancelled.
 */
#pragma once
#include "cluster/cluster.h"

struct change_order {
	enum transition_kind kind; /* To decommission or move this node, or remove others. */
	const char *tokens;	   /* For a move, with commas between them. */
	const char *members;	   /* To remove, likewise: addresses or host ids. */
	bool force;		   /* Accept too few replicas or, in a removal, a loss of data. */
};

/**
 * Begin it, unless it has begun, and copy it to *@begun; the position is 0 if nothing is left to
 * wait for. Overloaded while another change is under way. Yields.
 */
MUST_USE struct error *cluster_begin_change(struct cluster *cluster, struct arena *arena,
					    const struct change_order *order,
					    struct transition *begun);
/** Whether the transition that began at @position has ended or been cancelled in time. Yields. */
bool cluster_await_end(struct cluster *cluster, uint64_t position, uint64_t deadline);
/** Cancel the transition under way, and copy it out. A node that was joining is removed. Yields. */
MUST_USE struct error *cluster_cancel_change(struct cluster *cluster, struct arena *arena,
					     struct transition *cancelled);
/** Ask the nodes that copy for the transition under way. Yields. */
struct copy_progress cluster_copy_progress(struct cluster *cluster);
/** Such as "the join of 10.0.0.4". */
const char *cluster_describe_change(const struct cluster *cluster, struct arena *arena,
				    const struct transition *transition);

/** For a leaving node that holds nothing any more: have it removed. Yields. */
MUST_USE struct error *cluster_depart(struct cluster *cluster, struct arena *arena);
/** Whether the cluster has cut this node off. */
bool cluster_is_out(const struct cluster *cluster);

/**
 * Without a majority of the acceptors, begin a new incarnation that refuses the @lost members, and
 * in it their removal, which is copied to *@begun. Every other member must be up, and unless
 * @force, some survivor must have each range. Yields.
 */
MUST_USE struct error *cluster_recover(struct cluster *cluster, struct arena *arena,
				       const char *lost, bool force, struct transition *begun);
