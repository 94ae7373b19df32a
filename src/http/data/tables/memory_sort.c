#include "http/data/tables/memory_sort.h"

#include "query/statement.h"
#include "types/value.h"

/** The first rows after a cursor, among those seen so far. */
struct selection {
	const struct sort_key *keys;
	size_t key_count;
	size_t width;
	size_t wanted;
	const struct slice *after; /* Values for the keys, or NULL. */
	size_t rows_at_cursor;	   /* Only masks can make it more than one. */

	struct arena arena;
	struct row_batch kept;
	size_t bytes;
	const struct slice *last; /* Likewise, once rows have been let go: no later one counts. */
};

static const struct slice *
keys_of(const struct selection *selection, const struct slice *row)
{
	return row + selection->width - selection->key_count;
}

static int
compare_keys(const struct selection *selection, const struct slice *a, const struct slice *b)
{
	for (size_t i = 0; i < selection->key_count; i++) {
		const struct sort_key *key = &selection->keys[i];
		int order = COMPARE(slice_is_null(a[i]), slice_is_null(b[i]));
		if (order == 0)
			order = key->descending ? value_compare(key->column->type, b[i], a[i])
						: value_compare(key->column->type, a[i], b[i]);
		if (order != 0)
			return order;
	}
	return 0;
}

static int
compare_rows(const void *a, const void *b, void *selection)
{
	return compare_keys(selection, keys_of(selection, *(const struct slice *const *)a),
			    keys_of(selection, *(const struct slice *const *)b));
}

static void
keep(struct selection *selection, const struct slice *row)
{
	struct slice *copy = arena_array(&selection->arena, struct slice, selection->width);
	for (size_t i = 0; i < selection->width; i++) {
		copy[i] = arena_copy(&selection->arena, row[i]);
		selection->bytes += sizeof(*row) + row[i].len;
	}
	vec_push(&selection->arena, &selection->kept.rows, copy);
}

/* Sort the rows, and let go of those that do not fit a batch. */
static void
trim(struct selection *selection)
{
	SCOPED(arena_free) struct arena old = selection->arena;
	struct row_batch all = selection->kept;
	if (all.rows.count > 1)
		qsort_r((void *)all.rows.items, all.rows.count, sizeof(*all.rows.items),
			compare_rows, selection);
	selection->arena = (struct arena){0};
	selection->kept = (struct row_batch){0};
	selection->bytes = 0;
	size_t count = 0;
	while (count < MIN(all.rows.count, selection->wanted) && selection->bytes < BATCH_BYTES)
		keep(selection, all.rows.items[count++]);
	if (count > 0 && (count < all.rows.count || selection->last != NULL))
		selection->last = keys_of(selection, selection->kept.rows.items[count - 1]);
}

static void
offer(struct selection *selection, const struct slice *row)
{
	const struct slice *keys = keys_of(selection, row);
	int order = selection->after != NULL ? compare_keys(selection, keys, selection->after) : 1;
	selection->rows_at_cursor += order == 0;
	if (order <= 0 ||
	    (selection->last != NULL && compare_keys(selection, keys, selection->last) > 0))
		return;
	keep(selection, row);
	if (selection->kept.rows.count >= 2 * selection->wanted ||
	    selection->bytes >= 2 * (size_t)BATCH_BYTES)
		trim(selection);
}

static struct error *
offer_all(const struct planned_select *select, struct arena *arena, struct selection *selection)
{
	SCOPED(buffer_free) struct buffer state = {0};
	struct slice from = SLICE_NULL;
	for (;;) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct row_batch batch;
		TRY(error_copy(arena, batch_read(select, &scratch, from, BATCH_ROWS_MAX, &batch)));
		vec_for_each(row, &batch.rows) {
			offer(selection, *row);
			fiber_maybe_yield();
		}
		if (slice_is_null(batch.next))
			return NULL;
		TRY(data_call_check_client(select->statement->call, arena));
		buffer_set(&state, batch.next);
		from = buffer_slice(&state);
	}
}

static struct error *
read_cursor(struct arena *arena, struct slice from, struct selection *selection)
{
	struct reader in = reader_of(from);
	struct slice *values = batch_read_values(arena, &in, selection->key_count);
	bool is_valid = reader_finished(&in);
	for (size_t i = 0; i < selection->key_count && is_valid; i++)
		is_valid =
			value_normalize(arena, selection->keys[i].column->type, &values[i]) == NULL;
	selection->after = values;
	return is_valid ? NULL : page_state_invalid(arena);
}

struct error *
memory_sort_read(const struct planned_select *select, struct arena *arena,
		 const struct sort_key *keys, size_t key_count, struct slice from, size_t count,
		 struct row_batch *batch)
{
	struct selection selection = {keys, key_count, select->plan->result_columns.count, count};
	if (!slice_is_null(from))
		TRY(read_cursor(arena, from, &selection));
	struct error *error = offer_all(select, arena, &selection);
	if (error == NULL && selection.rows_at_cursor > 1)
		error = data_error(arena, DATA_SORT_CLAUSE_INVALID,
				   "This sort cannot go past a page, as the primary key is masked");
	trim(&selection);
	arena_adopt(arena, &selection.arena);
	*batch = selection.kept;
	if (selection.last != NULL) {
		struct buffer next = buffer_in(arena);
		for (size_t i = 0; i < key_count; i++)
			result_put_value(&next, selection.last[i]);
		batch->next = buffer_slice(&next);
	}
	return error;
}
