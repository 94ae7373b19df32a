/* parts.h: what the files of change/ offer each other and the rest of cluster/. Core 0 only. */
#pragma once
#include "cluster/change/change.h"
#include "cluster/log/propose.h"
#include "cluster/node_vec.h"

/* names.c: members and tokens as people write them. */

/** Whether @name is its host id, or its address with or without the port. */
bool member_answers_to(const struct member *member, const char *name);
/** The members in @names, with commas between them. @except is passed over unless it is alone. */
MUST_USE struct error *members_parse(struct arena *arena, const struct ring *ring,
				     const char *names, node_id except, node_vec *nodes);
/** Give @member, which is @node or not in @ring, the tokens in @text if no other has them. */
MUST_USE struct error *tokens_parse(struct arena *arena, const struct ring *ring, const char *text,
				    size_t node, struct member *member);

/* check.c */

/** Add to @entry, which follows @state, the step that begins @transition if it is safe. Yields. */
MUST_USE struct error *change_begin(struct cluster *cluster, struct arena *arena,
				    const struct cluster_state *state, struct buffer *entry,
				    const struct transition *transition, bool force);
/** Refuse the recovery that leads to @state if the lost members have the only copy of a range. */
MUST_USE struct error *change_check_recovery(struct arena *arena,
					     const struct cluster_state *state);
/** Answer other members' checks, once this node's stores are open. */
void change_serve_checks(struct local_node *node);

/* doomed.c */

/**
 * Whether @state's transition should make way for @successor, which removes a node that it needs.
 */
bool change_is_doomed(const struct cluster_state *state, const struct transition *successor);

/* order.c */

/** Whether @state's transition does what @transition would. */
bool change_is_under_way(const struct cluster_state *state, const struct transition *transition);
/** Add the steps that remove @node, which is not in the ring. */
void change_dismiss(struct buffer *entry, const struct cluster_state *state, node_id node);
/** An error if @node is this one, or up. */
MUST_USE struct error *change_check_is_down(const struct cluster *cluster, struct arena *arena,
					    node_id node, const char *advice);
MAKES_ERROR struct error *error_change_under_way(const struct cluster *cluster,
						 struct arena *arena);

/* conduct.c */

/** Say how far this node has copied, once its stores are open. */
void change_serve_progress(struct local_node *node);
/** Until the node stops: end its own transitions, and cancel those whose owners stay down. */
void change_start_conducting(struct local_node *node);

/* enter.c */

/** How a node wants to enter the ring. The texts may be empty. */
struct application {
	uint64_t token_count;
	const char *tokens;
	const char *replaces;
};

struct application application_of(const struct local_node *node);
/** For @member, which is not in @ring. */
MUST_USE struct error *application_choose_tokens(const struct application *application,
						 struct arena *arena, const struct ring *ring,
						 struct member *member);
/** The refusal, if any, that the joining @node is bound to get once its turn comes. Yields. */
MUST_USE struct error *application_rehearse(const struct application *application,
					    struct cluster *cluster, struct arena *arena,
					    const struct cluster_state *state, node_id node);
