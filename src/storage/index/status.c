#include "storage/index/status.h"

#include "storage/index/attachment.h"
#include "storage/index/in_memory.h"
#include "storage/store_state.h"

static void
add_sstable(const struct sstable *sstable, uint32_t id, const struct attachment_build *build,
	    struct index_status *sum)
{
	const struct attachment *attachment = attachment_find(sstable, id);
	sum->sstables++;
	sum->sstable_bytes += sstable->id.bytes;
	if (attachment != NULL) {
		sum->indexed_sstables++;
		sum->indexed_bytes += sstable->id.bytes;
		sum->file_bytes += attachment->file.bytes;
	} else if (build != NULL && build->sstable == sstable) {
		sum->indexed_bytes +=
			(uint64_t)((double)sstable->id.bytes * (double)build->partitions_done /
				   (double)MAX(sstable->facts.partition_count, 1U));
	}
}

static void
add_memtable(const struct memtable *memtable, uint32_t id, struct index_status *sum)
{
	if (!memtable_predates_index(memtable, id))
		return;
	sum->sstables++;
	sum->sstable_bytes += memtable->bytes_counted;
}

void
table_store_add_index_status(const struct table_store *table, uint32_t id, struct index_status *sum)
{
	const struct table_files *files = table->files;
	runs_for_each_sstable(sstable, &files->runs)
		add_sstable(sstable, id, files->shard->indexing.build, sum);
	add_memtable(table->active, id, sum);
	add_memtable(table->frozen, id, sum);
}

void
store_add_index_status(struct store *store, struct uuid id, uint32_t index,
		       struct index_status *sum)
{
	struct table_store *table = store_find_table(store, id);
	if (table != NULL)
		table_store_add_index_status(table, index, sum);
}
