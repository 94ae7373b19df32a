/* build.c: making index files from a finished SSTable, be it new or old. */
#include "storage/index/attachment.h"
#include "storage/index/feed.h"
#include "storage/index/indexing.h"
#include "storage/sstable/run_stream.h"

#define BUILDER_MEMORY_MIN (2 * KIB)
#define WORKSHOP_MEMORY_MAX (512 * MIB)

enum {
	WORKSHOP_SHARE_DIVISOR = 16,
	SSTABLE_BYTES_PER_GRAPH_BYTE = 2,
};

struct product {
	struct index_output output;
	struct index_builder *builder;
	const char *path;
};

struct factory {
	struct attachment_build *build;
	struct arena *arena;
	const struct table *table;
	struct product *products;
	size_t count;
	struct mutex *workshop; /* If it holds that. */
	VEC(struct attachment *) forebears;
};

static void
close_factory(struct factory *factory)
{
	for (size_t i = 0; i < factory->count; i++) {
		struct product *product = &factory->products[i];
		index_kind_of(product->builder->index)->builder_free(product->builder);
		index_output_discard(&product->output);
	}
	vec_for_each(forebear, &factory->forebears)
		attachment_unref(*forebear);
	if (factory->workshop != NULL)
		mutex_unlock(factory->workshop);
	table_unref(factory->table);
}

static void
add_product(struct factory *factory, const struct table_index *index)
{
	struct table_files *files = factory->build->files;
	const struct sstable *sstable = factory->build->sstable;
	struct product *product = &factory->products[factory->count++];
	product->path = attachment_path(files, factory->arena, sstable, index);
	product->output = (struct index_output){
		&files->shard->sstables, arena_printf(factory->arena, "%s.tmp", product->path),
		attachment_salt(sstable, index)};
	size_t share = indexing_memory(files->shard) / factory->table->index_count;
	product->builder = index_kind_of(index)->builder_new();
	*product->builder = (struct index_builder){
		&product->output, factory->table,	  index, MAX(share, BUILDER_MEMORY_MIN),
		factory->build,	  &files->shard->indexing};
}

static bool
is_of_use(const struct attachment_build *build)
{
	const struct table_files *files = build->files;
	return !files->dropped && (!build->is_listed ||
				   (build->sstable->listings > 0 && files->table->index_count > 0 &&
				    !files->shard->stopping.is_set));
}

bool
index_builder_is_hurried(const struct index_builder *builder)
{
	const struct attachment_build *build = builder->build;
	return build->is_urgent || !is_of_use(build) || build->files->shard->stopping.is_set;
}

static void
find_forebears(struct factory *factory, struct index_builder *builder)
{
	const struct sstable *heir = factory->build->sstable;
	vec_for_each(run, &factory->build->files->runs) {
		for (size_t i = 0; i < (*run)->count && (*run)->compaction != NULL; i++) {
			const struct sstable *input = (*run)->files[i].sstable;
			struct attachment *part = attachment_find(input, builder->index->id);
			if (part == NULL ||
			    slice_compare(input->last_partition, heir->facts.first_partition) < 0 ||
			    slice_compare(input->facts.first_partition, heir->last_partition) > 0)
				continue;
			part->references++;
			vec_push(factory->arena, &factory->forebears, part);
			vec_push(factory->arena, &builder->forebears, part->segment);
		}
	}
}

static size_t
workshop_memory(void)
{
	return MIN(budget_limit() / WORKSHOP_SHARE_DIVISOR, WORKSHOP_MEMORY_MAX);
}

uint64_t
attachments_sstable_bytes(const struct table_files *files)
{
	const struct table *table = files->table;
	for (uint32_t i = 0; i < table->index_count; i++)
		if (index_kind_of(&table->indexes[i])->builds_slowly)
			return SSTABLE_BYTES_PER_GRAPH_BYTE * workshop_memory();
	/* The entries of a few indexes on usual rows can then still be sorted in memory. */
	return table->index_count > 0 ? indexing_memory(files->shard) * 3 / 2 : 0;
}

/* Slow builds take turns, so that each can have the memory for one large graph. */
static void
enter_workshop(struct factory *factory)
{
	size_t slow = 0;
	for (size_t i = 0; i < factory->count; i++)
		slow += index_kind_of(factory->products[i].builder->index)->builds_slowly;
	if (slow == 0)
		return;
	factory->workshop = mutex_lock(&factory->build->files->shard->indexing.workshop);
	for (size_t i = 0; i < factory->count; i++) {
		struct index_builder *builder = factory->products[i].builder;
		if (!index_kind_of(builder->index)->builds_slowly)
			continue;
		builder->memory_bytes = workshop_memory() / slow;
		find_forebears(factory, builder);
	}
}

static struct error *
add_row(struct factory *factory, struct slice partition, struct fragment fragment, bool is_first)
{
	if (unlikely(!is_of_use(factory->build)))
		return error_os(factory->arena, ECANCELED, "building an index");
	factory->build->partitions_done += is_first;
	for (size_t i = 0; i < factory->count; i++) {
		struct index_builder *builder = factory->products[i].builder;
		struct keyed_row row;
		if (index_wants_row(factory->table, builder->index, partition, fragment, is_first,
				    &row))
			TRY(index_kind_of(builder->index)
				    ->builder_add(builder, factory->arena, &row));
	}
	return NULL;
}

static struct error *
feed_builders(struct factory *factory)
{
	struct run *run = run_new(&factory->build->sstable, 1, SLICE_EMPTY);
	SCOPED(stream_close)
	struct row_stream *rows = run_stream_for_compaction(run, factory->arena);
	run_unref(run);
	TRY(rows->ops->seek_partition(rows, SLICE_EMPTY));
	while (!slice_is_null(rows->partition)) {
		TRY(stream_rewind(rows));
		for (bool is_first = true; !slice_is_null(rows->fragment.position);) {
			if (!position_is_bound(rows->fragment.position)) {
				TRY(add_row(factory, rows->partition, rows->fragment, is_first));
				is_first = false;
			}
			TRY(rows->ops->next(rows));
			fiber_maybe_yield();
		}
		TRY(rows->ops->next_partition(rows));
	}
	return NULL;
}

/* The name appears only once the contents are durable. If a crash takes it, it is built again. */
static struct error *
finish_product(struct factory *factory, struct product *product)
{
	struct arena *arena = factory->arena;
	const struct table_index *index = product->builder->index;
	struct buffer root = buffer_in(arena);
	TRY(index_kind_of(index)->builder_finish(product->builder, arena, &root));
	TRY(index_output_finish(&product->output, arena, &root));
	TRY(disk_rename(arena, product->output.path, product->path));
	output_close(&product->output.output);
	return attachment_open(factory->build->files->shard, arena, factory->build->sstable, index,
			       product->path);
}

struct error *
attachments_build(struct attachment_build *build, struct arena *arena)
{
	const struct table *table = build->files->table;
	SCOPED(close_factory)
	struct factory factory = {build, arena, table_ref(table),
				  arena_array(arena, struct product, table->index_count)};
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct attachment *part =
			attachment_find(build->sstable, table->indexes[i].id);
		if (part == NULL || (part->segment->is_rough && !build->is_urgent))
			add_product(&factory, &table->indexes[i]);
	}
	if (!build->is_urgent)
		enter_workshop(&factory);
	for (size_t i = 0; i < factory.count; i++)
		TRY(index_output_open(&factory.products[i].output, arena));
	TRY(feed_builders(&factory));
	for (size_t i = 0; i < factory.count; i++)
		TRY(finish_product(&factory, &factory.products[i]));
	return NULL;
}
