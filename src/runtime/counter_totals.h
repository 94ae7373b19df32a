/* counter_totals.h: the counters of all of a host's cores, added up by name. */
#pragma once
#include "base/counters.h"

struct counter_total {
	const char *name;
	enum counter_kind kind;
	uint64_t sum;
};

typedef VEC(struct counter_total) counter_totals;

/** Yields. */
counter_totals counter_totals_gather(struct arena *arena);
/** NULL if there is none. */
struct counter_total *counter_totals_find(const counter_totals *totals, const char *name);
