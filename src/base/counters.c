#include "base/counters.h"

void
counters_add(struct counters *counters, const char *name, enum counter_kind kind,
	     const uint64_t *value)
{
	vec_push(NULL, &counters->all, (struct counter){name, kind, value});
}

void
counters_remove(struct counters *counters, const void *owner, size_t size)
{
	size_t kept = 0;
	vec_for_each(counter, &counters->all) {
		if ((uintptr_t)counter->value - (uintptr_t)owner >= size)
			counters->all.items[kept++] = *counter;
	}
	counters->all.count = kept;
}

uint64_t
counters_get(const struct counters *counters, const char *name)
{
	uint64_t sum = 0;
	vec_for_each(counter, &counters->all) {
		if (strcmp(counter->name, name) == 0)
			sum += *counter->value;
	}
	return sum;
}

void
counters_free(struct counters *counters)
{
	vec_free(&counters->all);
}
