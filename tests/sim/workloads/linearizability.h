/*
 * linearizability.h: the check of one register's history.
 *
 * Every write is a compare-and-set to a value that no other write uses, so the writes that took
 * effect can be in only one order, and no search is needed. The check is the strict one: a write
 * that failed takes effect before its failure is reported, or never.
 */
#pragma once
#include "sim/session.h"

struct register_call {
	uint64_t sent_at;
	uint64_t done_at;
	enum outcome outcome;
	int32_t found;	 /* What it read; for a write that did or may apply, what it expected. */
	int32_t written; /* 0 for a read or a failed condition. The register starts at 0. */
};

/** NULL if the history is linearizable, and otherwise why not. Values are at most @value_max. */
const char *linearizability_fault(struct arena *arena, const struct register_call *calls,
				  size_t count, int32_t value_max);
