/* restore.h: the cluster's side of a restore: first the definitions, then the rows. */
#pragma once
#include "cluster/cluster.h"
#include "coordinator/backup/plan.h"
#include "coordinator/coordinator.h"

struct restore_order {
	enum partitioner partitioner;
	struct slice schema;   /* The backup's. */
	const char *selection; /* Only an empty one brings the roles. */
	const char *new_name;  /* For the one table that is selected; empty to keep its own. */
	bool merges;	       /* Into tables that exist. */
	bool needs_all_nodes;
	int64_t began_at; /* The backup's, in Unix seconds. */
	bool revives;	  /* Merge even where deletions since then may have been purged. */
};

void restore_order_write(struct buffer *out, const struct restore_order *order);
/** Borrows from @in, and fails it if it is malformed. */
struct restore_order restore_order_read(struct reader *in, struct arena *arena);

/**
 * Create what is missing, all tables or none. @answer gets notes_write(), then for each table the
 * id that it has in the backup and table_draft_write() of the one that takes its rows. Yields.
 */
MUST_USE struct error *restore_definitions(struct coordinator *coordinator, struct arena *arena,
					   const struct restore_order *order,
					   struct buffer *answer);
/** For that: create the roles of @source that are missing, with their grants. Yields. */
MUST_USE struct error *restore_roles(struct cluster *cluster, struct arena *arena,
				     const struct schema *source, note_vec *notes);

/**
 * Merge @image, as it is, into every replica. It may be repeated. CONSISTENCY_COUNT stands for ALL
 * where the ring is large enough for that. Yields.
 */
MUST_USE struct error *restore_rows(struct coordinator *coordinator, struct arena *arena,
				    struct uuid table, uint64_t generation, struct slice image,
				    enum consistency consistency);
