#include "storage/lookup/lookup.h"

#include "runtime/trace.h"
#include "storage/memtable/probe.h"
#include "storage/sstable/probe.h"

enum stage {
	IN_MEMTABLES,
	AT_FILTERS,
	AT_DIRECTORY,
	AT_ROW,
	/* The reader's own fiber takes over at these. */
	AT_DISK,
	ANSWERED,
};

struct lookup_state {
	struct list link;
	struct fiber *fiber;
	enum stage stage;
	struct table_store *table;
	struct arena *arena;
	const struct read_command *command;
	struct read_result *result;
	struct row_address address;

	struct memtable_probe active;
	struct memtable_probe frozen;
	struct file_probe *files; /* Those yet to be asked. The last is being asked. */
	size_t file_count;
	size_t memtables_asked;
	size_t files_asked;

	struct found_row found; /* The merge of what they had. */
	bool is_borrowed;	/* Its body lies in a memtable or a block. */
	struct row_scratch scratch;
};

static inline void
take_in(struct lookup_state *lookup, struct found_row found)
{
	lookup->found.cover = tombstone_max(lookup->found.cover, found.cover);
	if (found.body.len == 0)
		return;
	struct slice earlier = lookup->found.body;
	lookup->found.body =
		earlier.len == 0 ? found.body : row_merge(&lookup->scratch, earlier, found.body);
	if (lookup->found.body.ptr != earlier.ptr)
		lookup->is_borrowed = lookup->found.body.ptr == found.body.ptr;
}

/* Call it before anything else may run. */
static void
keep_body(struct lookup_state *lookup)
{
	if (lookup->is_borrowed)
		lookup->found.body = arena_copy(lookup->arena, lookup->found.body);
	lookup->is_borrowed = false;
}

/* Whether @body leaves nothing of any row that is older than all of it. */
static bool
is_whole_row(const struct table *table, struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	/* Of two original keys, the greater wins whatever their age. */
	if (row.header.liveness.timestamp == NO_TIMESTAMP || row.header.original_key.len > 0)
		return false;
	uint32_t missing = table->column_count - table_key_count(table) - table->static_count;
	for (struct cell cell; missing > 0 && row_reader_next(&row, &cell);)
		missing -= cell.path.len == 0 && table_column_by_id(table, cell.column) != NULL;
	return missing == 0;
}

/* Nothing with this timestamp or an earlier one can change the answer. */
static NOINLINE int64_t
hidden_through(const struct lookup_state *lookup)
{
	const struct table *table = lookup->table->table;
	/* Their rows merge by more than timestamps. */
	if (table->view != NULL || table->is_counter)
		return NO_TIMESTAMP;
	struct found_row found = lookup->found;
	if (found.body.len == 0 || !is_whole_row(table, found.body))
		return found.cover.timestamp;
	return MAX(found.cover.timestamp, row_min_timestamp(found.body) - 1);
}

static inline void
answer(struct lookup_state *lookup)
{
	lookup->stage = ANSWERED;
	*lookup->result = (struct read_result){SLICE_EMPTY};
	if (lookup->found.body.len == 0)
		return;
	struct row_filter filter = {lookup->table->table, lookup->command->now, lookup->found.cover,
				    PURGE_NOTHING, true};
	bool is_live;
	struct index_key key = lookup->address.key;
	struct slice body =
		row_apply_filter(&lookup->scratch, lookup->found.body, &filter, &is_live);
	lookup->result->rows = is_live;
	lookup->result->dead_rows = !is_live;
	if (!is_live)
		return;
	size_t size = key.partition.len + key.position.len + body.len + IMAGE_OF_ROW_EXTRA_BYTES;
	uint8_t *image = arena_alloc(lookup->arena, size);
	uint8_t *end = image_store_row(image, key.partition, (struct fragment){key.position, body});
	lookup->result->image = slice_of(image, (size_t)(end - image));
}

static inline void
forget_file(struct lookup_state *lookup, size_t at)
{
	sstable_unref(lookup->files[at].sstable);
	lookup->files[at] = lookup->files[--lookup->file_count];
}

/* The stages, last first. */

static inline void
turn_to_newest_file(struct lookup_state *lookup)
{
	if (lookup->file_count == 0) {
		answer(lookup);
		return;
	}
	keep_body(lookup);
	struct file_probe *probe = &lookup->files[lookup->file_count - 1];
	for (struct file_probe *other = lookup->files; other < probe; other++) {
		if (sstable_max_timestamp(other->sstable) > sstable_max_timestamp(probe->sstable)) {
			struct file_probe older = *probe;
			*probe = *other;
			*other = older;
		}
	}
	lookup->stage = AT_DISK;
	const struct index *page = file_probe_page(probe);
	if (unlikely(page == NULL))
		return;
	probe->block_at = index_find(page, lookup->address.prefix, &lookup->address.key);
	const struct cache_entry *block = page->cached.slots[probe->block_at].entry;
	if (likely(block != NULL)) {
		block_prefetch((const struct block *)block);
		lookup->stage = AT_DIRECTORY;
	}
}

/* @block is NULL if the file turned out not to have the row. */
static inline void
finish_file(struct lookup_state *lookup, struct block *block)
{
	struct file_probe asked = lookup->files[--lookup->file_count];
	if (likely(block != NULL)) {
		cache_touch(&block->cached);
		lookup->files_asked++;
		take_in(lookup, file_probe_row(&asked, block, &lookup->address));
	}
	if (lookup->file_count > 0) {
		int64_t hidden = hidden_through(lookup);
		for (size_t at = lookup->file_count; at-- > 0;)
			if (sstable_max_timestamp(lookup->files[at].sstable) <= hidden)
				forget_file(lookup, at);
	}
	turn_to_newest_file(lookup);
	sstable_unref(asked.sstable);
}

static inline void
step_in_block(struct lookup_state *lookup)
{
	struct file_probe *probe = &lookup->files[lookup->file_count - 1];
	struct block *block = file_probe_block(probe);
	if (unlikely(block == NULL)) {
		lookup->stage = AT_DISK;
	} else if (lookup->stage == AT_DIRECTORY) {
		probe->piece = block_guess_piece(block, lookup->address.prefix);
		lookup->stage = AT_ROW;
	} else {
		probe->sstable->context->block_hits++;
		finish_file(lookup, block);
	}
}

static inline void
ask_filters(struct lookup_state *lookup)
{
	for (size_t at = lookup->file_count; at-- > 0;) {
		struct index *page = file_probe_page(&lookup->files[at]);
		if (unlikely(page == NULL))
			continue;
		cache_touch(&page->cached);
		if (!file_probe_may_find(&lookup->files[at], page, &lookup->address))
			forget_file(lookup, at);
	}
	turn_to_newest_file(lookup);
}

static inline void
turn_to_files(struct lookup_state *lookup, int64_t hidden)
{
	size_t run_count = 0;
	const struct table_files *files = lookup->table->files;
	struct run *const *runs =
		likely(files != NULL) ? table_files_runs(files, &run_count) : NULL;
	lookup->files = arena_alloc(lookup->arena, run_count * sizeof(*lookup->files));
	for (size_t i = 0; i < run_count; i++)
		lookup->file_count += file_probe_begin(&lookup->files[lookup->file_count], runs[i],
						       &lookup->address, hidden);
	if (lookup->file_count == 0) {
		answer(lookup);
		return;
	}
	keep_body(lookup);
	lookup->address.hash = filter_hash(lookup->address.key.partition);
	for (size_t i = 0; i < lookup->file_count; i++)
		file_probe_prefetch_filter(&lookup->files[i], &lookup->address);
	lookup->stage = AT_FILTERS;
}

static inline void
begin(struct lookup_state *lookup)
{
	const struct table_store *table = lookup->table;
	if (table->active == NULL && table->frozen == NULL) {
		turn_to_files(lookup, NO_TIMESTAMP);
		return;
	}
	memtable_probe_begin(&lookup->active, table->active, lookup->address.prefix);
	memtable_probe_begin(&lookup->frozen, table->frozen, lookup->address.prefix);
	lookup->stage = IN_MEMTABLES;
}

/* One step reads both memtables and chooses the files, so together they are a snapshot. */
static NOINLINE void
step_in_memtables(struct lookup_state *lookup)
{
	struct index_key key = lookup->address.key;
	bool active_goes_on = memtable_probe_step(&lookup->active, key.partition);
	if (memtable_probe_step(&lookup->frozen, key.partition) || active_goes_on)
		return;
	struct memtable_probe active = lookup->active, frozen = lookup->frozen;
	if (unlikely(active.memtable != lookup->table->active ||
		     frozen.memtable != lookup->table->frozen)) {
		RARE_PATH("lookup: the memtables changed");
		begin(lookup);
	} else {
		take_in(lookup,
			memtable_probe_row(&active, lookup->arena, key.partition, key.position));
		take_in(lookup,
			memtable_probe_row(&frozen, lookup->arena, key.partition, key.position));
		lookup->memtables_asked =
			(size_t)(active.memtable != NULL) + (frozen.memtable != NULL);
		turn_to_files(lookup, hidden_through(lookup));
	}
	memtable_probe_end(&active);
	memtable_probe_end(&frozen);
}

static void
step(struct lookup_state *lookup)
{
	if (lookup->stage == AT_FILTERS)
		ask_filters(lookup);
	else if (lookup->stage > AT_FILTERS)
		step_in_block(lookup);
	else
		step_in_memtables(lookup);
}

static void
step_all(struct list *waiting)
{
	list_for_each_safe(link, waiting) {
		struct lookup_state *lookup = container_of(link, struct lookup_state, link);
		step(lookup);
		if (lookup->stage >= AT_DISK) {
			list_remove(link);
			fiber_hasten(lookup->fiber);
		}
	}
}

static NOINLINE struct error *
finish_from_disk(struct lookup_state *lookup)
{
	while (lookup->stage == AT_DISK) {
		struct block *block;
		struct error *error = file_probe_load(&lookup->files[lookup->file_count - 1],
						      lookup->arena, &lookup->address, &block);
		if (error != NULL) {
			while (lookup->file_count > 0)
				forget_file(lookup, 0);
			return error;
		}
		finish_file(lookup, block);
		if (block != NULL)
			cache_unpin(&block->cached);
		while (lookup->stage < AT_DISK)
			step(lookup);
	}
	return NULL;
}

struct error *
lookup_row(struct list *waiting, struct table_store *table, struct arena *arena,
	   const struct read_command *command, struct read_result *result, size_t *files)
{
	/* Set field by field: this is on the path of most reads. */
	struct lookup_state lookup;
	lookup.fiber = fiber_self();
	lookup.table = table;
	lookup.arena = arena;
	lookup.command = command;
	lookup.result = result;
	lookup.address.key = (struct index_key){command->partition, command->only_row};
	lookup.address.prefix = key_prefix(command->partition);
	lookup.file_count = lookup.memtables_asked = lookup.files_asked = 0;
	lookup.found = NOTHING_FOUND;
	lookup.is_borrowed = false;
	lookup.scratch = row_scratch_in(arena);
	begin(&lookup);

	step_all(waiting);
	if (likely(lookup.stage < AT_DISK)) {
		list_push_back(waiting, &lookup.link);
		fiber_stand_aside();
		while (lookup.stage < AT_DISK)
			step_all(waiting);
	}
	if (unlikely(lookup.stage == AT_DISK))
		TRY(finish_from_disk(&lookup));
	TRACE("Looked for one row of %s.%s in %zu memtables and %zu SSTable runs",
	      table->table->keyspace, table->table->name, lookup.memtables_asked,
	      lookup.files_asked);
	*files = lookup.files_asked;
	return NULL;
}
