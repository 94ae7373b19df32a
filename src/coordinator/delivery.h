/*
 * delivery.h: a write on its way to every replica.
 *
 * Its sender waits only for the consistency level. The delivery stays until the rest have answered
 * or timed out, and then until hints are stored for those that missed it.
 */
#pragma once
#include "coordinator/faults.h"
#include "replica/epoch.h"

enum leg_state {
	LEG_SENT,
	LEG_RELAYED, /* Sent by way of another replica. */
	LEG_DONE,
	LEG_MISSED,
};

/** The way to one replica. */
struct leg {
	struct outgoing outgoing;
	struct delivery *delivery;
	struct target target;
	enum leg_state state;
	bool is_relay;
};

struct delivery {
	struct coordinator *coordinator;
	struct arena arena;
	struct slice token;
	struct slice message;
	struct leg *legs;
	size_t leg_count;
	size_t unfinished;
	uint64_t deadline;
	uint64_t placement_position; /* Of its plan. */
	uint64_t ticket;	     /* 0 unless some leg is relayed. */
	struct list link;	     /* Among the relayed, then the unhinted. */
	struct list straggler_link;
	struct work work;
	struct watcher *watcher; /* NULL once the sender has gone. */
};

struct write_order {
	const struct table *table;
	struct slice partition;
	struct slice message; /* One that can be repeated. */
	enum consistency consistency;
	const char *write_type;
	const node_id *has_it; /* A replica that has applied it already, or NULL. */
	bool even_if_unavailable;
	bool is_counter; /* It has the counters' timeout. */
};

/** Sends before it first yields. Yields. */
MUST_USE struct error *delivery_send(struct coordinator *coordinator, struct arena *arena,
				     const struct write_order *order);

/** For the hint writer: @delivery is done with, and @hinted says whether any hint was stored. */
void delivery_finish(struct delivery *delivery, bool hinted);
/** Give up on relayed replicas that are past their deadline. */
void deliveries_expire(struct coordinator *coordinator);
void deliveries_init(struct coordinator *coordinator);
void deliveries_destroy(struct coordinator *coordinator);
