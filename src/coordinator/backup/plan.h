/* plan.h: what a backup consists of. A node works it out, and the tool fetches and keeps it. */
#pragma once
#include "cluster/ring.h"
#include "schema/schema.h"
#include "storage/files/manifest.h"

/** What one node has of one table. */
struct backup_part {
	node_id node;
	const char *tag; /* Of its snapshot there. */
	struct manifest files;
};

typedef VEC(const char *) note_vec;

struct backup_plan {
	const char *cluster_name;
	enum partitioner partitioner;
	int64_t began_at;    /* Unix seconds. */
	note_vec gaps;	     /* For people: what it is known to lack. */
	struct slice schema; /* As schema_write() gives it. */
	VEC(struct backup_part) parts;
};

void backup_plan_write(struct buffer *out, const struct backup_plan *plan);
/** Borrows from @in, and fails it if it is malformed. */
struct backup_plan backup_plan_read(struct reader *in, struct arena *arena);
void notes_write(struct buffer *out, note_vec notes);
note_vec notes_read(struct reader *in, struct arena *arena);

/*
 * A selection is "KEYSPACE" and "KEYSPACE.TABLE" with commas between them, or empty for all. It
 * never has a system keyspace.
 */

/** With a NULL @table, whether it has all of the keyspace. */
bool selection_has(const char *selection, const char *keyspace, const char *table);
/** Whether it has @table, and that stores rows of its own, as a view does not. */
bool selection_stores(const char *selection, const struct table *table);
/** Fail if it names what @schema lacks, or a view. @owner is the schema's, for the message. */
MUST_USE struct error *selection_check(struct arena *arena, const char *selection,
				       const struct schema *schema, const char *owner);
