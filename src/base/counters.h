/* counters.h: named numbers that their owners update in place and others report. */
#pragma once
#include "base/vec.h"

enum counter_kind {
	COUNTER_TOTAL, /* Only grows. */
	COUNTER_GAUGE,
};

struct counter {
	const char *name; /* A literal, in snake_case with the unit last. */
	enum counter_kind kind;
	const uint64_t *value;
};

/** Zeroed, it is empty. One thread uses it. */
struct counters {
	VEC(struct counter) all;
};

/** Report *@value as @name until it is removed. Values that share a name are added up. */
void counters_add(struct counters *counters, const char *name, enum counter_kind kind,
		  const uint64_t *value);
/** Remove every counter that lies in the @size bytes at @owner. */
void counters_remove(struct counters *counters, const void *owner, size_t size);
/** 0 if there is no such counter. */
uint64_t counters_get(const struct counters *counters, const char *name);
void counters_free(struct counters *counters);
