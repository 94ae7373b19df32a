#include "runtime/budget.h"
#include "storage/index/in_memory.h"
#include "storage/index/indexing.h"
#include "storage/store_state.h"

#define RETRY_DELAY SECOND
#define ADMISSION_TIMEOUT (10 * SECOND)

static bool
log_exceeds(const struct store *store, size_t bytes)
{
	return store->log != NULL && commit_log_bytes_needed(store->log) > bytes;
}

static bool
log_needs_flush(const struct store *store)
{
	return log_exceeds(store, store->log_bytes_max / 2) || store->unlogged_sequence != 0;
}

static bool
may_need_flush(const struct store *store)
{
	return store->memtable_bytes > store->memtable_bytes_max / 2 || log_needs_flush(store);
}

static size_t
unflushed_bytes(const struct store *store)
{
	size_t bytes = 0;
	hash_map_for_each(entry, &store->tables)
		bytes += table_store_memtable_bytes(entry->value);
	return bytes;
}

/* No flush frees what only streams still hold, and trying would make a file of every few writes. */
static bool
memory_needs_flush(const struct store *store)
{
	size_t most = store->memtable_bytes_max, unflushed = unflushed_bytes(store);
	size_t held = store->memtable_bytes - unflushed;
	return unflushed > (most - MIN(held, most - most / 4)) / 2;
}

static bool
is_full_with(const struct store *store, size_t memtable_bytes)
{
	return memtable_bytes > store->memtable_bytes_max ||
	       log_exceeds(store, store->log_bytes_max) || store->unlogged_sequence != 0;
}

static bool
is_full(const struct store *store)
{
	return is_full_with(store, store->memtable_bytes);
}

static bool
must_wait(const struct store *store, const struct store_write *write)
{
	return write->passes_streams ? is_full_with(store, unflushed_bytes(store)) : is_full(store);
}

static bool
holds_up_an_index(const struct table_store *table)
{
	for (uint32_t i = 0; i < table->table->index_count && !table->has_departed; i++) {
		uint32_t id = table->table->indexes[i].id;
		if (memtable_predates_index(table->active, id) ||
		    memtable_predates_index(table->frozen, id))
			return true;
	}
	return false;
}

/*
 * A table with a new index; else the largest if memory is short, else the one that holds on to the
 * oldest segment. NULL if no flush is due.
 */
static struct table_store *
choose_table(const struct store *store)
{
	hash_map_for_each(entry, &store->tables)
		if (holds_up_an_index(entry->value))
			return entry->value;
	bool by_size = memory_needs_flush(store);
	if (!by_size && !log_needs_flush(store))
		return NULL;
	struct table_store *chosen = NULL;
	uint64_t best = 0;
	hash_map_for_each(entry, &store->tables) {
		uint64_t score = by_size ? table_store_memtable_bytes(entry->value)
					 : UINT64_MAX - table_store_first_unflushed(entry->value);
		if (score > best) {
			best = score;
			chosen = entry->value;
		}
	}
	return chosen;
}

void
flusher_declare(struct store *store)
{
	budget_add(MEMORY_MEMTABLES,
		   (ptrdiff_t)(store->memtable_bytes - store->memtable_bytes_declared));
	store->memtable_bytes_declared = store->memtable_bytes;
}

void
flusher_check(struct store *store)
{
	flusher_declare(store);
	if (may_need_flush(store) && store->flush_failure == NULL)
		event_set(&store->flush_wanted);
}

void
flusher_save_unlogged(void *context)
{
	struct store *store = context;
	store->unlogged_sequence = store->applied_sequence;
	flusher_check(store);
}

void
flusher_release(struct store *store)
{
	flusher_declare(store);
	uint64_t flushed = store->applied_sequence;
	hash_map_for_each(entry, &store->tables) {
		uint64_t before_first = table_store_first_unflushed(entry->value) - 1;
		flushed = MIN(flushed, before_first);
	}
	if (flushed >= store->unlogged_sequence)
		store->unlogged_sequence = 0;
	if (store->log != NULL)
		commit_log_release(store->log, flushed);
	wait_queue_wake_all(&store->room);
	indexing_wake_searches(store->files);
}

struct error *
flusher_step(struct store *store, struct arena *arena)
{
	struct table_store *table = choose_table(store);
	return table ? table_store_flush(table, arena, &store->applied_sequence) : NULL;
}

static void
run_flusher(void *arg)
{
	struct store *store = arg;
	while (!store->closing) {
		event_reset(&store->flush_wanted);
		flusher_release(store);
		if (choose_table(store) == NULL) {
			store->flush_failure = NULL;
			/* Memory that only open streams hold goes without a word. */
			event_wait_until(&store->flush_wanted, is_full(store)
								       ? deadline_after(MILLISECOND)
								       : NO_DEADLINE);
			continue;
		}
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = flusher_step(store, &arena);
		arena_free(&store->flush_arena);
		store->flush_failure = error_copy(&store->flush_arena, error);
		if (error != NULL && !store->closing) {
			RARE_PATH("store: flush failed");
			log_error("cannot flush: %s", error->message);
			wait_queue_wake_all(&store->room);
			event_reset(&store->flush_wanted);
			event_wait_until(&store->flush_wanted, deadline_after(RETRY_DELAY));
		}
	}
}

void
flusher_start(struct store *store)
{
	wait_group_spawn(&store->flusher, FIBER_BACKGROUND, run_flusher, store);
}

void
flusher_stop(struct store *store)
{
	store->closing = true;
	event_set(&store->flush_wanted);
	wait_group_wait(&store->flusher);
}

struct error *
flusher_admit(struct store *store, struct arena *arena, const struct store_write *write)
{
	if (likely(!is_full(store)))
		return NULL;
	RARE_PATH("store: writer waits for a flush");
	flusher_check(store);
	for (uint64_t deadline = deadline_after(ADMISSION_TIMEOUT); must_wait(store, write);) {
		if (store->flush_failure != NULL)
			return error_new(arena, ERROR_OVERLOADED,
					 "Writes are refused until a flush succeeds: %s",
					 store->flush_failure->message);
		if (!wait_queue_wait_until(&store->room, deadline))
			return error_new(arena, ERROR_OVERLOADED,
					 "Writes are arriving faster than they can be flushed");
	}
	return NULL;
}

static size_t
memtable_bytes(void *owner)
{
	return table_store_memtable_bytes(owner);
}

/* The log is closed before the files are. */
static struct error *
flush_memtables(void *context, void *owner, struct arena *arena)
{
	struct store *store = context;
	if (store->closing)
		return NULL;
	TRY(table_store_flush(owner, arena, &store->applied_sequence));
	if (!store->closing)
		flusher_release(store);
	return NULL;
}

const struct memtable_ops store_memtable_ops = {table_store_open_memtables, memtable_bytes,
						flush_memtables};
