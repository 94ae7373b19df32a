/*
 * attachment.h: the part of an index that lies beside one SSTable, in "<its name>-<index id>.idx".
 * No manifest lists it: it follows from the SSTable, and is made again if it is missing or damaged.
 */
#pragma once
#include "storage/files/state.h"
#include "storage/index/kind.h"

#define INDEX_SUFFIX ".idx"

struct attachment {
	struct attachment *next; /* Of the same SSTable. */
	size_t references;
	uint32_t id;
	struct shard_files *shard;
	struct index_file file;
	const struct index_kind *kind;
	struct index_segment *segment;
};

/** NULL if there is none, or it is damaged. */
static inline struct attachment *
attachment_find(const struct sstable *sstable, uint32_t id)
{
	for (struct attachment *each = sstable->attachments; each != NULL; each = each->next)
		if (each->id == id)
			return each->file.is_damaged ? NULL : each;
	return NULL;
}

static inline struct attachment *
attachment_ref(struct attachment *attachment)
{
	attachment->references++;
	return attachment;
}

void attachment_unref(struct attachment *attachment);
const char *attachment_path(const struct table_files *files, struct arena *arena,
			    const struct sstable *sstable, const struct table_index *index);
uint64_t attachment_salt(const struct sstable *sstable, const struct table_index *index);
/** Open the file and attach it, in place of a damaged one. Yields. */
MUST_USE struct error *attachment_open(struct shard_files *shard, struct arena *arena,
				       struct sstable *sstable, const struct table_index *index,
				       const char *path);
/** Read all of its file from the disk anew. If it is damaged or missing, it is marked. Yields. */
MUST_USE struct error *attachment_check(struct attachment *attachment, struct arena *arena);
/** Have the files deleted of the indexes that @table lacks; of all, if that is NULL. */
void attachments_prune(struct sstable *sstable, const struct table *table);

/** A search looks into every SSTable, so they should be as large as this. 0 without indexes. */
uint64_t attachments_sstable_bytes(const struct table_files *files);

/** One pass over an SSTable, which makes the files of the indexes that it lacks or has rough. */
struct attachment_build {
	struct table_files *files;
	struct sstable *sstable;
	bool is_listed; /* Then it ends with ECANCELED once it is of no more use. */
	bool is_urgent; /* Writes, a stream or searches wait for it, so rough files will do. */
	uint64_t partitions_done;
};

/** Yields. */
MUST_USE struct error *attachments_build(struct attachment_build *build, struct arena *arena);
