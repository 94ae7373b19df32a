#include "storage/index/attachment.h"

#include <inttypes.h>
#include <xxhash.h>

#include "storage/index/indexing.h"

void
attachment_unref(struct attachment *attachment)
{
	if (--attachment->references > 0)
		return;
	if (attachment->segment != NULL)
		attachment->kind->close(attachment->segment);
	index_file_close(&attachment->file);
	free(attachment);
}

const char *
attachment_path(const struct table_files *files, struct arena *arena, const struct sstable *sstable,
		const struct table_index *index)
{
	return table_files_path(files, arena,
				arena_printf(arena, "-%" PRIu64 "-%" PRIu32 INDEX_SUFFIX,
					     sstable->id.number, index->id));
}

uint64_t
attachment_salt(const struct sstable *sstable, const struct table_index *index)
{
	uint8_t id[4];
	store_le32(id, index->id);
	return XXH3_64bits_withSeed(id, sizeof(id), sstable->id.salt);
}

static void
detach(struct attachment **link)
{
	struct attachment *attachment = *link;
	*link = attachment->next;
	attachment_unref(attachment);
}

static struct error *
open_file(struct attachment *attachment, struct arena *arena, const char *path)
{
	struct slice root;
	TRY(index_file_open(&attachment->file, arena, path, &root));
	attachment->segment = attachment->kind->open(&attachment->file, root);
	return attachment->segment != NULL
		       ? NULL
		       : index_file_damaged(&attachment->file, arena, "a malformed root", 0);
}

struct error *
attachment_check(struct attachment *attachment, struct arena *arena)
{
	struct attachment *copy = xmalloc(sizeof(*copy));
	*copy = (struct attachment){
		.references = 1,
		.file = {attachment->file.context, .salt = attachment->file.salt},
		.kind = attachment->kind};
	struct error *error = open_file(copy, arena, file_path(attachment->file.file))
				      ?: copy->kind->check(copy->segment, arena);
	attachment->file.is_damaged |=
		copy->file.is_damaged || (error && error->os_error == ENOENT);
	attachment_unref(copy);
	return error;
}

struct error *
attachment_open(struct shard_files *shard, struct arena *arena, struct sstable *sstable,
		const struct table_index *index, const char *path)
{
	struct attachment *attachment = xmalloc(sizeof(*attachment));
	*attachment = (struct attachment){
		.references = 1,
		.id = index->id,
		.shard = shard,
		.file = {&shard->sstables, .salt = attachment_salt(sstable, index)},
		.kind = index_kind_of(index),
	};
	struct error *error = open_file(attachment, arena, path);
	if (error != NULL) {
		attachment_unref(attachment);
		return error;
	}
	struct attachment **link = &sstable->attachments;
	while (*link != NULL && (*link)->id != index->id)
		link = &(*link)->next;
	if (*link != NULL)
		detach(link);
	attachment->next = *link;
	*link = attachment;
	return NULL;
}

void
attachments_prune(struct sstable *sstable, const struct table *table)
{
	for (struct attachment **link = &sstable->attachments; *link != NULL;) {
		if (table != NULL && table_index_by_id(table, (*link)->id) != NULL) {
			link = &(*link)->next;
			continue;
		}
		indexing_delete_later((*link)->shard, file_path((*link)->file.file));
		detach(link);
	}
}
