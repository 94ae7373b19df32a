/*
 * confirm.h: every member's word that nothing older than a repair is still on its way.
 *
 * An old write can go from a request to a late message, from there to a logged batch or a Paxos
 * proposal, then to a request again, a hint and another late message. A node that wants to purge
 * takes all members through stages that close those ways in order. Each stage must be finished
 * everywhere before the next begins, and on one placement.
 */
#pragma once
#include "coordinator/repair/state.h"
#include "replica/floors.h"

/** Each begins by raising the floors that the request has. */
enum stage {
	/* Finish the requests under way. Gives an epoch. */
	STAGE_REQUESTS,
	/* Finish the logged batches. Gives the latest ballot of each table that has Paxos state. */
	STAGE_BATCHES,
	/* Those ballots are now closed. */
	STAGE_CLOSE_BALLOTS,
	/* Settle what was proposed under them. Gives the tables for which that failed. */
	STAGE_SETTLE_BALLOTS,
	/* Finish the requests again, and deliver the hints. Gives an epoch. */
	STAGE_HINTS,
	/* Only for the node that asked: refuse the last late messages. */
	STAGE_LAST,
	STAGE_COUNT,
};

struct stage_request {
	enum stage stage;
	uint64_t placement_position;
	uint64_t member_count;
	struct floors floors;
};

struct stage_answer {
	uint64_t epoch; /* It waits for nothing that it sent before this one. */
	int64_t clock_us;
	struct floors ballots; /* The tables that the stage gives, with a ballot as closed. */
};

void stage_request_write(struct buffer *out, const struct stage_request *request);
/** False if @bytes are malformed. */
bool stage_answer_parse(struct arena *arena, struct slice bytes, struct stage_answer *answer);
/** The handler of VERB_CONFIRM, on core 0. */
MUST_USE struct error *stage_handle(void *repair, struct arena *arena,
				    const struct message *message, struct buffer *reply);

/** A fiber on core 0 that raises this node's purge horizons when that is due, until it stops. */
void confirm_when_due(void *repair);
/** The handler of VERB_CONFIRM_ON_REQUEST, on core 0, which does so now. */
MUST_USE struct error *confirm_handle_request(void *repair, struct arena *arena,
					      const struct message *message, struct buffer *reply);
