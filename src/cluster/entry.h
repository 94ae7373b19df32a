/*
 * entry.h: what the metadata log holds, and how each entry leads to the next state.
 *
 *   entry = le64(proposal id) le16(proposer) step+
 *
 * The functions that take a buffer append a step. An entry's steps apply together.
 */
#pragma once
#include "cluster/state.h"

enum {
	ENTRY_MAX_BYTES = 16 << 20
};

void entry_begin(struct buffer *entry, uint64_t proposal, node_id proposer);

/** The first entry. It also makes system_traces. */
void entry_found(struct buffer *entry, struct uuid cluster_id, const char *cluster_name,
		 enum partitioner partitioner, const struct member *founder);
/** @change is as schema/change.h makes it. */
void entry_change_schema(struct buffer *entry, struct slice change);
/** A member's address and native port. */
void entry_readdress(struct buffer *entry, node_id node, const struct member *member);

/** A joining member, which has no tokens yet. */
void entry_admit(struct buffer *entry, const struct member *member);
/** Remove a member that is not in the ring, and owns no transition. */
void entry_dismiss(struct buffer *entry, node_id node);

/** When there is none. */
void entry_begin_transition(struct buffer *entry, const struct transition *transition);
/** Unless it @succeeded, all is as it was before. */
void entry_end_transition(struct buffer *entry, bool succeeded);
/** Begin a new incarnation, without @lost and with no transition. Never proposed. */
void entry_recover(struct buffer *entry, const node_id *lost, size_t count);

/** *@next has one reference. The same on every node, so an entry is tried before it is proposed. */
MUST_USE struct error *entry_apply(struct arena *arena, const struct cluster_state *state,
				   struct slice entry, const struct cluster_state **next);
