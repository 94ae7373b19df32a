/* rig.h: one node that is driven a step at a time, and a model of what it must hold. */
#pragma once
#include "sim/run.h"

#define RIG_DIRECTORY "/data"

enum {
	KEYS = 16,
	ROWS = 16,
	ABSENT = 0,
	DOUBTS_MAX = 4,
};

/** What a row may read as: the last acknowledged value, or one that was left in doubt since. */
struct modelled_row {
	int32_t values[1 + DOUBTS_MAX];
	size_t doubts;
};

struct rig {
	struct run *run;
	struct sim_host *host;
	struct node_config config;
	struct node *node; /* NULL while it is down. */
	unsigned shards;

	struct modelled_row rows[KEYS][ROWS];
	int64_t counted;
	int64_t perhaps_counted;
	bool has_tables;
	bool has_added_column;

	/* Of the latest statement. */
	VEC(int64_t) values;
	size_t column_count;
};

/* Those that return text give an error's message, or NULL. The process may die in any of them. */

#define RIG_DIED "the process died"

void rig_init(struct rig *rig, struct run *run);
const char *rig_start(struct rig *rig, unsigned shards);
const char *rig_stop(struct rig *rig);
void rig_cut_power(struct rig *rig);
/** Run @task on every core, with the rig as its argument unless @arg is given. */
const char *rig_on_cores(struct rig *rig, core_task_fn *task, void *arg);
PRINTF(2, 3) const char *rig_query(struct rig *rig, const char *format, ...);
/** For a task: the running core's store, and the table ks.@name. */
struct store *rig_store(const struct rig *rig);
const struct table *rig_table(const struct rig *rig, const char *name);
const char *rig_flush(struct rig *rig);
const char *rig_compact(struct rig *rig);

void model_write(struct rig *rig, int key, int row, int32_t value, bool is_acknowledged);
/** Read a partition into @shown, by row. */
const char *rig_read_partition(struct rig *rig, int key, int32_t shown[ROWS]);
bool model_allows(const struct rig *rig, int key, int row, int32_t value);
/**
 * Read everything, and fail on a wrong answer. Fail on an error too, unless it names @damaged_file,
 * which may be NULL. Returns how many reads gave such an error.
 */
unsigned rig_check(struct rig *rig, const char *damaged_file);
