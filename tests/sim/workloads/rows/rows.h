/* rows.h: the parts of the workload on ks.rows, a table with a column of every kind. */
#pragma once
#include "base/buffer.h"
#include "sim/workloads/rows/model.h"

struct rows {
	struct model model;
	int partition_count;
	bool has_erasures;
	bool is_changing_schema;
	int32_t last_write;
	struct prepared_read prepared[SESSIONS_MAX][PARTITIONS_MAX];
};

/** A run of rows in clustering order, and the restriction that selects it. */
struct row_range {
	int first;
	int end;
	const char *restriction; /* Empty, or begins with " AND". */
};

static inline int
group_of(int row)
{
	return row / ROWS_PER_GROUP;
}

/** The value of the second clustering column. */
static inline int
place_of(int row)
{
	return ROWS_PER_GROUP - 1 - row % ROWS_PER_GROUP;
}

struct row_range range_of_row(struct session *session, int row);
/** Never the whole partition's, so its restriction is not empty. */
struct row_range range_at_random(struct session *session);
/** The text that write @id stores. */
struct slice text_of_write(struct arena *arena, int32_t id);

void rows_write(struct session *session, struct rows *rows);
void rows_read(struct session *session, struct rows *rows);
/** Read each partition, and scan the table, at ALL. */
void rows_read_all(struct session *session, struct rows *rows);
