/* entry.h: what a memtable's trees hold. Private to this folder. */
#pragma once
#include "storage/memtable/memtable.h"

/* To fetch ahead: a partition's entry alone, and with the small row that was made right after. */
enum {
	PARTITION_BYTES = 128,
	PARTITION_AND_ROW_BYTES = 384,
};

/** Changed in place only while no open stream can see it. */
struct version {
	struct version *older; /* What earlier snapshots see. */
	/* A large row is the merge of layers, each over twice as large as the one above it. */
	struct version *beneath;
	uint64_t stamp;
	uint32_t len; /* 0 for a bound that is no more. */
	uint32_t capacity;
	uint8_t bytes[];
};

struct partition_entry {
	struct version *deletion; /* Holds a struct tombstone. */
	struct tree rows;
	struct tree bounds; /* Apart from the rows, so that the one in force is quick to find. */
	struct tree_key key;
};

struct fragment_entry {
	struct version *newest;
	struct tree_key key;
};

static inline struct slice
version_body(const struct version *version)
{
	return slice_of(version->bytes, version->len);
}

static inline struct slice
version_merge_layers(const struct version *layer, struct row_scratch *scratch)
{
	struct slice body = version_body(layer);
	while (unlikely((layer = layer->beneath) != NULL))
		body = row_merge(scratch, version_body(layer), body);
	return body;
}

static inline struct tombstone
version_tombstone(const struct version *version)
{
	return version ? *(const struct tombstone *)version->bytes : NO_TOMBSTONE;
}

/** The one that @partition may use. */
static inline struct dead_stretch *
dead_stretch_for(struct memtable *memtable, struct slice partition)
{
	return &memtable->dead[key_prefix(partition) * 0x9e3779b97f4a7c15 >>
			       (64 - DEAD_STRETCH_BITS)];
}

static inline struct row_summary
summary_of_row(struct slice body)
{
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, body);
	return summary;
}

static inline struct fragment_entry *
fragment_entry_of(struct tree_key *key)
{
	return container_of(key, struct fragment_entry, key);
}

static inline struct partition_entry *
partition_entry_of(struct tree_key *key)
{
	return container_of(key, struct partition_entry, key);
}
