#include "query/modify/checks.h"

#include "query/column_order.h"
#include "query/functions/masks.h"
#include "schema/compact.h"

static void
add_check(struct checks *checks, struct row_check check)
{
	check.place = checks->rows.count;
	vec_push(checks->arena, &checks->rows, check);
}

static struct error *
add_checks(struct checks *checks, const struct change *change)
{
	const struct modify *modify = change->modify;
	struct slice row = change->rows.count		     ? change->rows.items->position
			   : modify->target == TARGET_NO_ROW ? POSITION_OF_STATIC_ROW
							     : POSITION_OF_ONLY_ROW;
	if (modify->precondition != PRECONDITION_COLUMNS)
		add_check(checks, (struct row_check){row, modify->precondition});
	vec_for_each(condition, &modify->conditions) {
		bool is_static = condition->column->kind == COLUMN_STATIC;
		struct row_check check = {is_static ? POSITION_OF_STATIC_ROW : row,
					  PRECONDITION_COLUMNS};
		TRY(condition_bind(condition, &change->context, &check.condition));
		add_check(checks, check);
	}
	return NULL;
}

static int
compare_checks(const void *a, const void *b)
{
	const struct row_check *left = a, *right = b;
	int order = slice_compare(left->position, right->position);
	return order ? order : COMPARE(left->place, right->place);
}

static struct error *
refuse_mixed_checks(const struct checks *checks)
{
	for (size_t i = 1; i < checks->rows.count; i++) {
		const struct row_check *earlier = &checks->rows.items[i - 1], *later = earlier + 1;
		if (earlier->precondition == later->precondition ||
		    !slice_equal(earlier->position, later->position))
			continue;
		if (earlier->precondition != PRECONDITION_COLUMNS &&
		    later->precondition != PRECONDITION_COLUMNS)
			return error_invalid(checks->arena,
					     "Cannot mix IF EXISTS and IF NOT EXISTS "
					     "conditions for the same row");
		return error_invalid(checks->arena,
				     "Cannot mix IF conditions and IF %sEXISTS for the same row",
				     later->precondition == PRECONDITION_EXISTS ? "" : "NOT ");
	}
	return NULL;
}

/* As Cassandra: what conditions name, and all regular or static columns if any such is changed. */
static void
choose_columns_to_read(struct checks *checks, const struct change *changes, size_t count)
{
	const struct table *table = checks->table;
	uint8_t *uses = arena_array(checks->arena, uint8_t, table->column_count);
	bool reads[] = {[COLUMN_PARTITION_KEY] = true,
			[COLUMN_CLUSTERING] = true,
			[COLUMN_STATIC] = false,
			[COLUMN_REGULAR] = table->clustering_count == 0};
	for (size_t i = 0; i < count; i++) {
		const struct modify *modify = changes[i].modify;
		reads[COLUMN_REGULAR] |= modify->restrictions.restricted_clustering_count > 0;
		reads[COLUMN_STATIC] |= modify->precondition != PRECONDITION_NONE &&
					modify->static_operations.count > 0;
		vec_for_each(condition, &modify->conditions)
			uses[condition->column->index] = USES_VALUE;
	}
	for (size_t i = 0; i < table->column_count; i++)
		if (reads[table->columns[i].kind])
			uses[i] = USES_VALUE;
	checks->demand = column_demand_of(checks->arena, table, uses);
}

static void
show_condition_columns(struct checks *checks, const struct modify *modify, enum column_kind kind,
		       bool *is_shown)
{
	vec_for_each(condition, &modify->conditions) {
		const struct column *column = condition->column;
		if (column->kind == kind && !is_shown[column->index]) {
			is_shown[column->index] = true;
			vec_push(checks->arena, &checks->shown, column);
		}
	}
}

/* Every column for IF [NOT] EXISTS. Else those of the conditions, in a batch after the key. */
static void
choose_columns_to_show(struct checks *checks, const struct change *changes, size_t count,
		       bool is_batch)
{
	const struct table *table = checks->table;
	size_t leading = is_batch ? table->partition_key_count + table->clustering_count : 0;
	vec_for_each(check, &checks->rows)
		if (check->precondition != PRECONDITION_COLUMNS)
			leading = table->column_count;
	bool *is_shown = arena_array(checks->arena, bool, table->column_count);
	const struct column **all = leading ? columns_in_star_order(checks->arena, table) : NULL;
	for (size_t i = 0; i < leading; i++) {
		is_shown[all[i]->index] = true;
		if (!table_hides_column(table, all[i]))
			vec_push(checks->arena, &checks->shown, all[i]);
	}
	for (size_t i = 0; i < count; i++) {
		show_condition_columns(checks, changes[i].modify, COLUMN_REGULAR, is_shown);
		show_condition_columns(checks, changes[i].modify, COLUMN_STATIC, is_shown);
	}
}

struct error *
checks_bind(const struct write *write, const struct change *changes, size_t count,
	    struct slice partition, struct checks *checks)
{
	*checks = (struct checks){write->request->arena, changes->modify->table,
				  changes->modify->restrictions.partitioner, partition,
				  write->request->is_masked};
	for (size_t i = 0; i < count; i++)
		if (changes[i].modify->precondition != PRECONDITION_NONE)
			TRY(add_checks(checks, &changes[i]));
	qsort(checks->rows.items, checks->rows.count, sizeof(*checks->rows.items), compare_checks);
	TRY(refuse_mixed_checks(checks));
	choose_columns_to_read(checks, changes, count);
	choose_columns_to_show(checks, changes, count, write->is_batch);
	return NULL;
}

static bool
starts_row(const struct checks *checks, const struct row_check *check)
{
	return position_kind(check->position) == POSITION_ROW &&
	       (check == checks->rows.items || !slice_equal(check[-1].position, check->position));
}

/* Every value of a transaction stays where it was decoded, so its address tells it apart. */
static bool
passes_condition(const struct checks *checks, const struct row_check *check,
		 const struct decoded_row *row, struct collection_search *by_column)
{
	const struct column *column = check->condition.condition->column;
	struct collection_search *search = &by_column[column->index];
	struct slice value = row->values[column->index];
	if (search->type == NULL || search->value.ptr != value.ptr ||
	    search->value.len != value.len)
		*search = (struct collection_search){checks->arena, column->type, value};
	return condition_holds(&check->condition, search);
}

static struct error *
test_rows(const struct checks *checks, const struct stored_rows *stored, struct decoded_row *row,
	  bool *passed)
{
	struct collection_search *searches =
		arena_array(checks->arena, struct collection_search, checks->table->column_count);
	*passed = true;
	vec_for_each(check, &checks->rows) {
		struct fragment found = {check->position,
					 stored_rows_find(stored, check->position)};
		if (starts_row(checks, check))
			TRY(decode_row(checks->arena, &checks->demand, found, row));
		if (check->precondition == PRECONDITION_COLUMNS)
			*passed &= passes_condition(checks, check, row, searches);
		else
			*passed &= (found.body.len > 0) ==
				   (check->precondition == PRECONDITION_EXISTS);
	}
	return NULL;
}

static bool
has_any_value(const struct decoded_row *row, const column_indexes *columns)
{
	vec_for_each(index, columns)
		if (!slice_is_null(row->values[*index]))
			return true;
	return false;
}

struct reply {
	const struct checks *checks;
	struct decoded_row row;
	struct buffer rows;
	uint32_t count;
};

static struct error *
put_row(struct reply *reply)
{
	const struct checks *checks = reply->checks;
	result_put_value(&reply->rows, value_of_boolean(false));
	vec_for_each(column, &checks->shown) {
		uint32_t index = (*column)->index;
		struct slice value =
			checks->demand.uses[index] ? reply->row.values[index] : SLICE_NULL;
		if (checks->is_masked && (*column)->mask.function != NULL)
			TRY(column_mask_apply(checks->arena, *column, &value));
		result_put_value(&reply->rows, value);
	}
	reply->count++;
	return reply->rows.len > STORED_ROWS_BYTES_MAX ? stored_rows_too_large(checks->arena)
						       : NULL;
}

/* A row is left out if it lives only by columns that were not to be read. */
static struct error *
put_stored_row(struct reply *reply, struct fragment fragment)
{
	const struct checks *checks = reply->checks;
	if (fragment.body.len == 0)
		return NULL;
	TRY(decode_row(checks->arena, &checks->demand, fragment, &reply->row));
	struct row_reader reader;
	row_reader_open(&reader, fragment.body);
	if (reader.header.liveness.timestamp == NO_TIMESTAMP &&
	    !has_any_value(&reply->row, &checks->demand.regulars))
		return NULL;
	return put_row(reply);
}

/* The rows that have checks; with only static checks the first row; else the static row alone. */
static struct error *
put_failed_rows(struct reply *reply, const struct stored_rows *stored)
{
	const struct checks *checks = reply->checks;
	bool checks_rows = false;
	vec_for_each(check, &checks->rows) {
		if (!starts_row(checks, check))
			continue;
		checks_rows = true;
		TRY(put_stored_row(reply,
				   (struct fragment){check->position,
						     stored_rows_find(stored, check->position)}));
	}
	vec_for_each(fragment, &stored->fragments)
		if (!checks_rows && reply->count == 0 &&
		    position_kind(fragment->position) == POSITION_ROW)
			TRY(put_stored_row(reply, *fragment));
	if (reply->count > 0 || !has_any_value(&reply->row, &checks->demand.statics))
		return NULL;
	TRY(decode_row(checks->arena, &checks->demand, (struct fragment){0}, &reply->row));
	return put_row(reply);
}

struct error *
checks_run(const struct checks *checks, const struct stored_rows *stored, bool *passed,
	   struct result *result)
{
	struct arena *arena = checks->arena;
	struct reply reply = {checks, decoded_row_new(arena, &checks->demand), buffer_in(arena)};
	TRY(decode_partition(arena, &checks->demand, checks->partitioner, checks->partition,
			     stored_rows_find(stored, POSITION_OF_STATIC_ROW), &reply.row));
	TRY(test_rows(checks, stored, &reply.row, passed));
	if (!*passed)
		TRY(put_failed_rows(&reply, stored));

	size_t shown = reply.count > 0 ? checks->shown.count : 0;
	struct column_spec *specs = arena_array(arena, struct column_spec, 1 + shown);
	specs[0] = receiver_named(checks->table, "[applied]", type_native(TYPE_BOOLEAN));
	for (size_t i = 0; i < shown; i++)
		specs[1 + i] = receiver_column(checks->table, checks->shown.items[i]);
	if (reply.count == 0)
		result_put_value(&reply.rows, value_of_boolean(*passed));
	*result = (struct result){
		RESULT_ROWS, {specs, 1 + shown}, MAX(reply.count, 1), buffer_slice(&reply.rows)};
	return NULL;
}
