/* build.c: making index files from a finished SSTable, be it new or old. */
#include "storage/index/attachment.h"
#include "storage/index/indexing.h"
#include "storage/sstable/run_stream.h"

#define BUILDER_MEMORY_MIN (2 * KIB)
#define SLOW_BUILD_MEMORY_MAX (512 * MIB)

enum {
	SLOW_BUILD_SHARE_DIVISOR = 16,
	SSTABLE_BYTES_PER_GRAPH_BYTE = 2,
};

/** The file of one index, in the making. */
struct build_target {
	struct index_output output;
	struct index_builder *builder;
	const char *path;
};

struct build_pass {
	struct attachment_build *build;
	struct arena *arena;
	const struct table *table;
	struct build_target *targets;
	size_t count;
	struct mutex *slow_build_lock; /* NULL unless it holds that. */
	VEC(struct attachment *) predecessors;
};

static void
pass_close(struct build_pass *pass)
{
	for (size_t i = 0; i < pass->count; i++) {
		struct build_target *target = &pass->targets[i];
		index_kind_of(target->builder->index)->builder_free(target->builder);
		index_output_discard(&target->output);
	}
	vec_for_each(predecessor, &pass->predecessors)
		attachment_unref(*predecessor);
	if (pass->slow_build_lock != NULL)
		mutex_unlock(pass->slow_build_lock);
	table_unref(pass->table);
}

static void
add_target(struct build_pass *pass, const struct table_index *index)
{
	struct table_files *files = pass->build->files;
	const struct sstable *sstable = pass->build->sstable;
	struct build_target *target = &pass->targets[pass->count++];
	target->path = attachment_path(files, pass->arena, sstable, index);
	target->output = (struct index_output){&files->shard->sstables,
					       arena_printf(pass->arena, "%s.tmp", target->path),
					       attachment_salt(sstable, index)};
	size_t share = indexing_memory(files->shard) / pass->table->index_count;
	target->builder = index_kind_of(index)->builder_new((struct index_builder){
		.output = &target->output,
		.table = pass->table,
		.index = index,
		.memory_bytes = MAX(share, BUILDER_MEMORY_MIN),
		.build = pass->build,
		.counts = &files->shard->indexing,
	});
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
find_predecessors(struct build_pass *pass, struct index_builder *builder)
{
	const struct sstable *output = pass->build->sstable;
	vec_for_each(run, &pass->build->files->runs) {
		for (size_t i = 0; i < (*run)->count && (*run)->compaction != NULL; i++) {
			const struct sstable *input = (*run)->files[i].sstable;
			struct attachment *part = attachment_find(input, builder->index->id);
			if (part == NULL ||
			    slice_compare(input->last_partition, output->facts.first_partition) <
				    0 ||
			    slice_compare(input->facts.first_partition, output->last_partition) > 0)
				continue;
			vec_push(pass->arena, &pass->predecessors, attachment_ref(part));
			vec_push(pass->arena, &builder->predecessors, part->segment);
		}
	}
}

static size_t
slow_build_memory(void)
{
	return MIN(budget_limit() / SLOW_BUILD_SHARE_DIVISOR, SLOW_BUILD_MEMORY_MAX);
}

uint64_t
attachments_sstable_bytes(const struct table_files *files)
{
	const struct table *table = files->table;
	for (uint32_t i = 0; i < table->index_count; i++)
		if (index_kind_of(&table->indexes[i])->builds_slowly)
			return SSTABLE_BYTES_PER_GRAPH_BYTE * slow_build_memory();
	/* The entries of a few indexes on usual rows can then still be sorted in memory. */
	return table->index_count > 0 ? indexing_memory(files->shard) * 3 / 2 : 0;
}

/* Slow builds take turns, so that each can have the memory for one large graph. */
static void
take_turn_if_slow(struct build_pass *pass)
{
	size_t slow = 0;
	for (size_t i = 0; i < pass->count; i++)
		slow += index_kind_of(pass->targets[i].builder->index)->builds_slowly;
	if (slow == 0)
		return;
	pass->slow_build_lock = mutex_lock(&pass->build->files->shard->indexing.slow_build_lock);
	for (size_t i = 0; i < pass->count; i++) {
		struct index_builder *builder = pass->targets[i].builder;
		if (!index_kind_of(builder->index)->builds_slowly)
			continue;
		builder->memory_bytes = slow_build_memory() / slow;
		find_predecessors(pass, builder);
	}
}

static struct error *
add_row(struct build_pass *pass, struct slice partition, struct fragment fragment, bool is_first)
{
	if (unlikely(!is_of_use(pass->build)))
		return error_os(pass->arena, ECANCELED, "building an index");
	pass->build->partitions_done += is_first;
	for (size_t i = 0; i < pass->count; i++) {
		struct index_builder *builder = pass->targets[i].builder;
		struct keyed_row row;
		if (index_wants_row(pass->table, builder->index, partition, fragment, is_first,
				    &row))
			TRY(index_kind_of(builder->index)->builder_add(builder, pass->arena, &row));
	}
	return NULL;
}

static struct error *
feed_builders(struct build_pass *pass)
{
	struct run *run = run_new(&pass->build->sstable, 1, SLICE_EMPTY);
	SCOPED(stream_close)
	struct row_stream *rows = run_stream_for_compaction(run, pass->arena);
	run_unref(run);
	TRY(rows->ops->seek_partition(rows, SLICE_EMPTY));
	while (!slice_is_null(rows->partition)) {
		TRY(stream_rewind(rows));
		for (bool is_first = true; !slice_is_null(rows->fragment.position);) {
			if (!position_is_bound(rows->fragment.position)) {
				TRY(add_row(pass, rows->partition, rows->fragment, is_first));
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
finish_target(struct build_pass *pass, struct build_target *target)
{
	struct arena *arena = pass->arena;
	const struct table_index *index = target->builder->index;
	struct buffer root = buffer_in(arena);
	TRY(index_kind_of(index)->builder_finish(target->builder, arena, &root));
	TRY(index_output_finish(&target->output, arena, &root));
	TRY(disk_rename(arena, target->output.path, target->path));
	output_close(&target->output.output);
	return attachment_open(pass->build->files->shard, arena, pass->build->sstable, index,
			       target->path);
}

struct error *
attachments_build(struct attachment_build *build, struct arena *arena)
{
	const struct table *table = build->files->table;
	SCOPED(pass_close)
	struct build_pass pass = {build, arena, table_ref(table),
				  arena_array(arena, struct build_target, table->index_count)};
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct attachment *part =
			attachment_find(build->sstable, table->indexes[i].id);
		if (part == NULL || (part->segment->is_rough && !build->is_urgent))
			add_target(&pass, &table->indexes[i]);
	}
	if (!build->is_urgent)
		take_turn_if_slow(&pass);
	for (size_t i = 0; i < pass.count; i++)
		TRY(index_output_open(&pass.targets[i].output, arena));
	TRY(feed_builders(&pass));
	for (size_t i = 0; i < pass.count; i++)
		TRY(finish_target(&pass, &pass.targets[i]));
	return NULL;
}
