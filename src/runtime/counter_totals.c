#include "runtime/counter_totals.h"

#include "runtime/runtime.h"

struct gathering {
	struct arena *arena;
	counter_totals totals;
};

struct counter_total *
counter_totals_find(const counter_totals *totals, const char *name)
{
	vec_for_each(total, totals) {
		if (strcmp(total->name, name) == 0)
			return total;
	}
	return NULL;
}

static void
add_counters(void *arg)
{
	struct gathering *gathering = arg;
	vec_for_each(counter, &core_counters()->all) {
		struct counter_total *total =
			counter_totals_find(&gathering->totals, counter->name);
		if (total != NULL)
			total->sum += *counter->value;
		else
			vec_push(gathering->arena, &gathering->totals,
				 (struct counter_total){counter->name, counter->kind,
							*counter->value});
	}
}

counter_totals
counter_totals_gather(struct arena *arena)
{
	struct gathering gathering = {arena};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_counters, &gathering);
	return gathering.totals;
}
