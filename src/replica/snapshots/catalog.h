/*
 * catalog.h: a node's snapshots on its disk. That of one table is the folder TAG/TABLE_ID, with
 * links to the files of all shards, and a description that is written last and removed first.
 */
#pragma once
#include "base/hash_map.h"
#include "schema/schema.h"
#include "storage/snapshot.h"

/** Stored. */
enum snapshot_kind {
	SNAPSHOT_MANUAL,
	SNAPSHOT_AUTOMATIC,
	SNAPSHOT_FOR_BACKUP,
	SNAPSHOT_KINDS,
};

/** Of one table on one node. Times are Unix seconds. */
struct snapshot {
	const char *tag;
	enum snapshot_kind kind;
	int64_t created_at;
	int64_t expires_at; /* INT64_MAX for never. */
	const char *keyspace;
	const char *name;
	uint64_t holders; /* How many members held data then. */
	uint64_t schema_position;
	struct slice
		definitions; /* Edits that make the keyspace, its types, the table and its views. */
	struct manifest files;

	/* Either way, only the tag and files.table are known. */
	bool is_unfinished;
	bool is_damaged;
};

typedef VEC(struct snapshot) snapshot_vec;

#define DROPPED_TAG_PREFIX "dropped-"
#define TRUNCATED_TAG_PREFIX "truncated-"

bool snapshot_tag_is_automatic(const char *tag);
/** A tag is a folder's name. */
MUST_USE struct error *snapshot_check_tag(struct arena *arena, const char *tag);
const char *snapshot_path(struct arena *arena, const char *root, const char *tag,
			  struct uuid table);
/** Set its names, definitions and identity, copied to @arena, from @table of @schema. */
void snapshot_define(struct snapshot *snapshot, struct arena *arena, const struct schema *schema,
		     const struct table *table);
void snapshot_write(struct buffer *out, const struct snapshot *snapshot);
/** Borrows from @in, and fails it if it is malformed. */
struct snapshot snapshot_read(struct reader *in, struct arena *arena);

static inline struct slice
salt_key(const uint64_t *salt)
{
	return slice_of(salt, sizeof(*salt));
}

/** The size of its files that are in neither map, by salt_key(). It adds them to @counted. */
uint64_t snapshot_count_bytes(const struct snapshot *snapshot, const struct hash_map *skipped,
			      struct hash_map *counted);

/* @root holds all the tags, and may be missing. These yield. */

/** Append those with @tag, or with any if that is NULL. */
MUST_USE struct error *catalog_list(struct arena *arena, const char *root, const char *tag,
				    snapshot_vec *snapshots);
/** Once its files are linked. */
MUST_USE struct error *catalog_finish(struct arena *arena, const char *root,
				      const struct snapshot *snapshot);
/** Needs no free space. */
MUST_USE struct error *catalog_remove(struct arena *arena, const char *root,
				      const struct snapshot *snapshot);
