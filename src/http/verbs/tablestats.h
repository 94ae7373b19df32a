/* tablestats.h: the answer of tablestats, which the verbs that change files give too. */
#pragma once
#include "http/chosen_tables.h"
#include "storage/statistics/activity.h"
#include "storage/statistics/shape.h"

/** Set the first two, and zero the rest. */
struct table_figures {
	const struct admin_target *target;
	const struct chosen_table *table;
	struct table_statistics statistics;
	struct table_shape shape;
	struct table_activity activity;
};

/** Add the running shard's to a struct table_figures. */
void table_figures_add_shard(void *arg);

/** Yields. */
void answer_with_table_statistics(struct admin_call *call, const chosen_tables *tables);
