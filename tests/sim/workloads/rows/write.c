/* write.c: random writes, each composed as CQL and as effects on the model. */
#include "sim/workloads/rows/rows.h"

#define START_OF_2030_US 1893456000000000

enum {
	/* Timestamps are unique: the low bits hold the write's id, and are even. */
	TIMESTAMP_GRAIN = 8192,
	BACKDATING_MAX_US = 500000,
};

struct draft {
	struct session *session;
	struct rows *rows;
	struct model_write *write;
	int partition;
	bool has_list; /* Two in one batch would both stay. */
	struct buffer text;
};

static void
put(struct draft *draft, int row, int slot, int32_t shows)
{
	model_put(&draft->rows->model, draft->write, draft->partition, row, slot, shows, 0);
}

static void
clear_rows(struct draft *draft, int first, int end)
{
	for (int row = first; row < end; row++)
		for (int slot = 0; slot < SLOTS; slot++)
			put(draft, row, slot, SHOWS_NULL);
}

static const char *
column_name(int row, enum slot column)
{
	static const char *const names[SLOTS] = {
		[SLOT_INT] = "i",  [SLOT_ALTERED] = "altered", [SLOT_TEXT] = "t",
		[SLOT_LIST] = "l", [SLOT_SET] = "s",	       [SLOT_MAP] = "m"};
	return row != STATIC_ROW ? names[column] : column == SLOT_INT ? "si" : "sm";
}

static int
slot_count(enum slot column)
{
	return column >= SLOT_SET ? ELEMENTS : 1;
}

/* Some elements of a set or a map: put @shows in their slots, and return their literal. */
static const char *
put_elements(struct draft *draft, int row, enum slot column, int32_t shows)
{
	struct buffer literal = buffer_in(&draft->session->arena);
	uint64_t chosen = 1 + pick(draft->session->run, (1 << ELEMENTS) - 1);
	for (int element = 0; element < ELEMENTS; element++) {
		if (!(chosen >> element & 1))
			continue;
		buffer_printf(&literal, "%s%d", literal.len ? ", " : "{", element);
		if (shows > 0)
			buffer_printf(&literal, ": %d", shows);
		put(draft, row, (int)column + element, shows);
	}
	buffer_put_u8(&literal, '}');
	return buffer_string(&literal);
}

static int32_t
element_value(const struct draft *draft, enum slot column)
{
	return column == SLOT_SET ? SHOWS_PRESENT : draft->write->id;
}

/* Give the column a whole new value, and return its literal. */
static const char *
put_value(struct draft *draft, int row, enum slot column)
{
	struct arena *arena = &draft->session->arena;
	int32_t id = draft->write->id;
	bool is_collection = column >= SLOT_LIST;
	for (int i = 0; is_collection && i < slot_count(column); i++)
		model_put(&draft->rows->model, draft->write, draft->partition, row, column + i,
			  SHOWS_NULL, -1);
	if (chance(draft->session->run, 10) || (column == SLOT_LIST && draft->has_list)) {
		if (!is_collection)
			put(draft, row, column, SHOWS_NULL);
		return "null";
	}
	if (column >= SLOT_SET)
		return put_elements(draft, row, column, element_value(draft, column));
	put(draft, row, column, id);
	draft->has_list |= column == SLOT_LIST;
	if (column == SLOT_TEXT) {
		struct slice text = text_of_write(arena, id);
		return arena_printf(arena, "'%.*s'", SLICE_PRINT(text));
	}
	return column == SLOT_LIST ? arena_printf(arena, "[%d, %d]", id, -id)
				   : arena_printf(arena, "%d", id);
}

/* Returns how many, which is at least one. */
static size_t
choose_columns(struct draft *draft, int row, enum slot *columns)
{
	static const enum slot all[] = {SLOT_INT, SLOT_MAP, SLOT_LIST, SLOT_SET, SLOT_TEXT};
	size_t count = 0;
	if (draft->write->fills_altered)
		columns[count++] = SLOT_ALTERED;
	while (count == 0)
		for (size_t i = 0; i < (row == STATIC_ROW ? 2 : ARRAY_SIZE(all)); i++)
			if (chance(draft->session->run, 2))
				columns[count++] = all[i];
	return count;
}

static void
end_statement(struct draft *draft, const char *restriction)
{
	buffer_printf(&draft->text, " WHERE k = %d%s", draft->partition, restriction);
}

static const char *
restriction_of(struct draft *draft, int row)
{
	return row == STATIC_ROW ? "" : range_of_row(draft->session, row).restriction;
}

static void
add_insert(struct draft *draft, int row)
{
	struct buffer values = buffer_in(&draft->session->arena);
	buffer_printf(&draft->text, "INSERT INTO ks.rows (k");
	buffer_printf(&values, "%d", draft->partition);
	if (row != STATIC_ROW) {
		buffer_printf(&draft->text, ", g, p");
		buffer_printf(&values, ", %d, %d", group_of(row), place_of(row));
		put(draft, row, SLOT_MARKER, SHOWS_PRESENT);
	}
	enum slot columns[SLOTS];
	for (size_t i = 0, count = choose_columns(draft, row, columns); i < count; i++) {
		buffer_printf(&draft->text, ", %s", column_name(row, columns[i]));
		buffer_printf(&values, ", %s", put_value(draft, row, columns[i]));
	}
	buffer_printf(&draft->text, ") VALUES (%s) USING TTL %u AND TIMESTAMP %" PRId64,
		      buffer_string(&values), draft->write->ttl, draft->write->timestamp);
}

static void
add_update(struct draft *draft, int row)
{
	struct run *run = draft->session->run;
	buffer_printf(&draft->text, "UPDATE ks.rows USING TTL %u AND TIMESTAMP %" PRId64,
		      draft->write->ttl, draft->write->timestamp);
	enum slot columns[SLOTS];
	for (size_t i = 0, count = choose_columns(draft, row, columns); i < count; i++) {
		enum slot column = columns[i];
		const char *name = column_name(row, column);
		buffer_printf(&draft->text, "%s %s = ", i > 0 ? "," : " SET", name);
		if (column < SLOT_SET || chance(run, 3))
			buffer_put_string(&draft->text, put_value(draft, row, column));
		else if (chance(run, 3))
			buffer_printf(&draft->text, "%s - %s", name,
				      put_elements(draft, row, column, SHOWS_NULL));
		else
			buffer_printf(
				&draft->text, "%s + %s", name,
				put_elements(draft, row, column, element_value(draft, column)));
	}
	end_statement(draft, restriction_of(draft, row));
}

static void
end_delete(struct draft *draft, const char *restriction)
{
	buffer_printf(&draft->text, " FROM ks.rows USING TIMESTAMP %" PRId64,
		      draft->write->timestamp);
	end_statement(draft, restriction);
}

static void
add_column_delete(struct draft *draft, int row)
{
	struct run *run = draft->session->run;
	enum slot columns[SLOTS];
	for (size_t i = 0, count = choose_columns(draft, row, columns); i < count; i++) {
		enum slot column = columns[i];
		buffer_printf(&draft->text, "%s %s", i > 0 ? "," : "DELETE",
			      column_name(row, column));
		int first = 0, end = slot_count(column);
		if (column == SLOT_MAP && chance(run, 2)) {
			first = (int)pick(run, ELEMENTS);
			end = first + 1;
			buffer_printf(&draft->text, "[%d]", first);
		}
		for (int element = first; element < end; element++)
			put(draft, row, (int)column + element, SHOWS_NULL);
	}
	end_delete(draft, restriction_of(draft, row));
}

static void
add_row_delete(struct draft *draft)
{
	struct row_range range = chance(draft->session->run, 6)
					 ? (struct row_range){0, STATIC_ROW + 1, ""}
					 : range_at_random(draft->session);
	clear_rows(draft, range.first, range.end);
	buffer_put_string(&draft->text, "DELETE");
	end_delete(draft, range.restriction);
}

static void
add_statement(struct draft *draft)
{
	struct run *run = draft->session->run;
	bool fills_altered = draft->write->fills_altered;
	int row = !fills_altered && chance(run, 8) ? STATIC_ROW : (int)pick(run, ROWS);
	uint64_t kind = pick(run, fills_altered ? 5 : 10);
	if (kind < 4)
		add_update(draft, row);
	else if (kind < 5)
		add_column_delete(draft, row);
	else if (kind < 8)
		add_insert(draft, row);
	else
		add_row_delete(draft);
	buffer_put_string(&draft->text, "; ");
}

static struct model_write
plan_write(struct run *run, struct rows *rows)
{
	struct model_write write = {++rows->last_write, .outcome = OUTCOME_UNKNOWN,
				    .sent_at = now(run), .done_at = NEVER};
	int64_t time = START_OF_2030_US + (int64_t)(now(run) / MICROSECOND);
	time -= chance(run, 8) ? (int64_t)pick(run, BACKDATING_MAX_US) : 0;
	write.timestamp = time - time % TIMESTAMP_GRAIN + 2 * write.id % TIMESTAMP_GRAIN;
	write.ttl = !run->has_wild_clocks && chance(run, 5) ? 1 + (unsigned)pick(run, 6) : 0;
	write.fills_altered = chance(run, 12);
	write.consistency = !chance(run, 3) ? CONSISTENCY_QUORUM
					    : pick_among(run, enum consistency, CONSISTENCY_ANY,
							 CONSISTENCY_ONE, CONSISTENCY_LOCAL_QUORUM,
							 CONSISTENCY_EACH_QUORUM, CONSISTENCY_ALL);
	return write;
}

void
rows_write(struct session *session, struct rows *rows)
{
	struct run *run = session->run;
	/* The timestamp is taken when there is a node to send it to, or it could outlast the grace.
	 */
	session_await_machine(session);
	struct model_write plan = plan_write(run, rows);
	bool is_batch = chance(run, 4);
	int partition_count = is_batch && chance(run, 4) ? 2 : 1;
	struct model_write *writes = arena_array(&run->arena, struct model_write, partition_count);
	struct draft draft = {session, rows, .partition = (int)pick(run, rows->partition_count),
			      .text = buffer_in(&session->arena)};
	buffer_printf(&draft.text, "/* write %d */ %s", plan.id, is_batch ? "BEGIN BATCH " : "");
	for (int i = 0; i < partition_count; i++) {
		writes[i] = plan;
		draft.write = &writes[i];
		draft.partition = (draft.partition + 1) % rows->partition_count;
		for (uint64_t left = is_batch ? 2 + pick(run, 3) : 1; left > 0; left--)
			add_statement(&draft);
	}
	buffer_put_string(&draft.text, is_batch ? "APPLY BATCH" : "");
	struct answer answer = session_send(
		session,
		&(struct statement){buffer_string(&draft.text), plan.consistency,
				    .may_be_invalid = plan.fills_altered && rows->has_erasures});
	for (int i = 0; i < partition_count; i++)
		model_conclude(&rows->model, &writes[i], &answer);
}
