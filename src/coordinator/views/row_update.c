#include "coordinator/views/row_update.h"

struct row_update {
	struct row_updates *updates;
	struct view_row *row;
	const struct table *ledger;
	const struct row_facts *facts;
	struct slice original;
	struct slice body; /* The base row, without what is shadowed. */
	struct tombstone deletion;
	bool is_live;
};

/* A ledger cell expires with the view row. Its value is the key cell's timestamp and value. */
static bool
read_ledger(struct slice body, int64_t now, struct cell *noted)
{
	struct row_reader row;
	row_reader_open(&row, body);
	if (!row_reader_next(&row, noted) || noted->kind != CELL_VALUE ||
	    (noted->ttl != 0 && noted->time <= now))
		return false;
	struct reader in = reader_of(noted->value);
	noted->timestamp = (int64_t)reader_le64(&in);
	noted->value = reader_bytes(&in, reader_left(&in));
	return true;
}

bool
ledger_row_is_live(struct slice body, int64_t now)
{
	return read_ledger(body, now, &(struct cell){0});
}

/* A NULL @noted deletes the row. */
static void
write_ledger(const struct row_update *update, const struct cell *noted)
{
	const struct row_facts *facts = update->facts;
	struct arena *arena = update->row->arena;
	struct row_summary before = ROW_SUMMARY_EMPTY;
	row_summary_add(&before, facts->ledger);
	int64_t timestamp = MAX(facts->timestamp, before.max_timestamp + 1);

	struct row_header header = ROW_HEADER_EMPTY;
	struct cell cell = {0};
	if (noted != NULL) {
		struct buffer value = buffer_in(arena);
		buffer_put_le64(&value, (uint64_t)noted->timestamp);
		buffer_put(&value, noted->value);
		cell = (struct cell){0,		 CELL_VALUE,  timestamp,	   noted->time,
				     noted->ttl, SLICE_EMPTY, buffer_slice(&value)};
		header.original_key = update->original;
	} else {
		header.deletion = (struct tombstone){timestamp, facts->now};
	}
	struct mutation_builder builder = mutation_begin(arena, update->ledger, facts->partition);
	mutation_add_row(&builder, facts->position, &header, &cell, noted != NULL);
	vec_push(arena, &update->updates->ledger, mutation_finish(&builder));
}

static bool
same_cell(const struct cell *a, const struct cell *b)
{
	return a != NULL && b != NULL && a->timestamp == b->timestamp && a->kind == b->kind &&
	       a->ttl == b->ttl && a->time == b->time && slice_equal(a->value, b->value);
}

/* A row whose key no partition can have is left out of the view. */
static bool
find_key(const struct row_update *update, struct slice value, struct view_key *key)
{
	return view_row_key(update->row, value, key) == NULL;
}

/* Returns whether @old has lost. @winner and @kept, the key of the row that stays, may be NULL. */
static bool
end_if_lost(const struct row_update *update, const struct cell *old, const struct cell *winner,
	    const struct view_key *kept)
{
	int64_t lost_through = update->deletion.timestamp;
	bool has_lost = lost_through >= old->timestamp;
	if (winner != NULL && winner->timestamp >= old->timestamp && !same_cell(winner, old)) {
		lost_through = MAX(lost_through, winner->timestamp - 1);
		has_lost = true;
	}
	struct view_key key;
	if (has_lost && find_key(update, old->value, &key) &&
	    !(kept != NULL && slice_equal(kept->partition, key.partition) &&
	      slice_equal(kept->position, key.position)))
		view_row_end(update->row, key, old, lost_through, update->facts->now,
			     &update->updates->endings);
	return has_lost;
}

static void
update_keyed_by_cell(const struct row_update *update)
{
	const struct table *view = update->row->view;
	const struct row_facts *facts = update->facts;
	struct cell cells[3];
	const struct cell *winner = view_key_cell(view, update->body, &cells[0]) ? &cells[0] : NULL;
	const struct cell *noted =
		read_ledger(facts->ledger, facts->now, &cells[1]) ? &cells[1] : NULL;
	const struct cell *written =
		view_key_cell(view, facts->change, &cells[2]) ? &cells[2] : NULL;
	struct view_key key;
	bool is_shown = winner != NULL && winner->kind == CELL_VALUE &&
			find_key(update, winner->value, &key);

	/* Another replica may have shown a value that never won here. */
	if (written != NULL && !same_cell(written, noted))
		end_if_lost(update, written, winner, is_shown ? &key : NULL);
	if (noted != NULL && end_if_lost(update, noted, winner, is_shown ? &key : NULL) &&
	    !is_shown)
		write_ledger(update, NULL);
	if (!is_shown)
		return;
	view_row_put(update->row, key, winner, update->body, update->deletion,
		     &update->updates->rows);
	if (same_cell(winner, noted))
		return;
	write_ledger(update, winner);
	update->updates->ledger_goes_first |= !same_cell(winner, written);
}

static void
update_copy(const struct row_update *update)
{
	const struct row_facts *facts = update->facts;
	struct view_key key;
	if ((update->body.len == 0 && !tombstone_is_set(update->deletion)) ||
	    !find_key(update, SLICE_NULL, &key))
		return;
	view_row_put(update->row, key, NULL, update->body, update->deletion,
		     update->is_live ? &update->updates->rows : &update->updates->endings);
	struct cell noted;
	bool is_noted = read_ledger(facts->ledger, facts->now, &noted);
	if (!update->is_live) {
		if (is_noted)
			write_ledger(update, NULL);
		return;
	}
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, update->body);
	bool expires = summary.live_until != INT64_MAX;
	struct cell mark = {
		.time = expires ? summary.live_until : 0, .ttl = expires, .value = SLICE_EMPTY};
	if (is_noted && same_cell(&noted, &mark))
		return;
	write_ledger(update, &mark);
	update->updates->ledger_goes_first |= facts->change.len == 0;
}

static struct slice
original_key(const struct row_facts *facts)
{
	const struct slice bodies[] = {facts->base, facts->ledger, facts->change};
	struct slice original = SLICE_NULL;
	for (size_t i = 0; i < ARRAY_SIZE(bodies) && original.len == 0; i++) {
		struct row_reader row;
		row_reader_open(&row, bodies[i]);
		original = row.header.original_key;
	}
	return original;
}

void
row_updates_add(struct row_updates *updates, struct view_row *row, const struct table *ledger,
		const struct row_facts *facts)
{
	struct row_update update = {updates, row, ledger, facts, original_key(facts)};
	if (!view_row_enter(row, facts->partition, facts->position, update.original))
		return;
	struct row_scratch scratch = row_scratch_in(row->arena);
	struct row_filter filter = {row->base, facts->now, facts->cover, PURGE_NOTHING};
	update.body = row_apply_filter(&scratch, facts->base, &filter, &update.is_live);
	struct row_reader base;
	row_reader_open(&base, update.body);
	update.deletion = tombstone_max(facts->cover, base.header.deletion);
	if (row->view->view->key_column == VIEW_NO_KEY_COLUMN)
		update_copy(&update);
	else
		update_keyed_by_cell(&update);
}
