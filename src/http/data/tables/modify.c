/* modify.c: updateOne, deleteOne and deleteMany. They go by key, and read nothing first. */
#include "http/data/tables/columns.h"
#include "http/data/tables/filter.h"
#include "http/data/tables/tables.h"
#include "http/data/tables/values.h"
#include "types/composite.h"

static struct error *
restrict_to_row(struct data_statement *statement)
{
	struct data_call *call = statement->call;
	struct row_filter_plan filter;
	TRY(table_filter_read(statement, &filter));
	statement->syntax.modify.where = filter.by_key;
	if (filter.others.count == 0 && table_filter_fixes(&filter, primary_key_width(call->table)))
		return NULL;
	return data_error(call->arena, DATA_MISSING_FULL_PRIMARY_KEY_FOR_UPDATE_DELETE,
			  "The filter must give one value to each column of the primary key, and "
			  "test nothing else");
}

static struct error *
misfit(struct arena *arena, const struct column *column, const char *reason)
{
	return data_error(arena, DATA_INVALID_UPDATE_COLUMN_VALUES, "Cannot update %s: %s",
			  column_quoted(arena, column), reason);
}

static struct error *
read_operand(struct arena *arena, const struct column *column, const struct type *type,
	     const struct json *json, struct slice *value)
{
	return row_value_require(arena, column->name, type, json, DATA_INVALID_UPDATE_COLUMN_VALUES,
				 value);
}

/* A map's entry is [key, value] or {key: value}. */
static struct error *
read_entry(struct arena *arena, const struct column *column, const struct json *entry,
	   struct slice *items)
{
	bool is_pair = entry->kind == JSON_ARRAY && entry->count == 2;
	if (!is_pair && !(entry->kind == JSON_OBJECT && entry->count == 1))
		return misfit(arena, column, "an entry is [key, value] or {key: value}");
	const struct json *first = entry->first, name = {JSON_STRING, first->key};
	const struct type *const *types = column->type->parameters;
	TRY(read_operand(arena, column, types[0], is_pair ? first : &name, &items[0]));
	return read_operand(arena, column, types[1], is_pair ? first->next : first, &items[1]);
}

static struct error *
read_pushed(struct arena *arena, const struct column *column, const struct json *json,
	    struct slice *value)
{
	const struct type *type = column->type;
	const struct json *each = json->kind == JSON_OBJECT ? json_member(json, "$each") : NULL;
	if (each != NULL && (each->kind != JSON_ARRAY || json->count > 1))
		return misfit(arena, column, "$each takes an array, and nothing goes with it");
	size_t count = each != NULL ? each->count : 1, width = type->parameter_count;
	struct slice *items = arena_array(arena, struct slice, count * width);
	const struct json *item = each != NULL ? each->first : json;
	for (size_t i = 0; i < count; i++, item = item->next)
		TRY(type->kind == TYPE_MAP
			    ? read_entry(arena, column, item, &items[2 * i])
			    : read_operand(arena, column, type->parameters[0], item, &items[i]));
	*value = composite_build(arena, type, items, count * width);
	return NULL;
}

static struct error *
read_assignment(struct arena *arena, const struct json *operation, const struct column *column,
		const struct json *json, enum ast_assignment_kind *kind, struct slice *value)
{
	const struct type *type = column->type;
	*kind = AST_ASSIGN_SET;
	*value = SLICE_NULL;
	if (json_key_is(operation, "$unset"))
		return NULL;
	if (json_key_is(operation, "$set"))
		return row_value_read(arena, column->name, type, json,
				      DATA_INVALID_UPDATE_COLUMN_VALUES, value);
	*kind = json_key_is(operation, "$pullAll") ? AST_ASSIGN_SUBTRACT : AST_ASSIGN_ADD;
	if (json_key_is(operation, "$inc"))
		return type->kind == TYPE_COUNTER ? read_operand(arena, column, type, json, value)
						  : misfit(arena, column, "$inc needs a counter");
	if (!type_is_collection(type) || type->frozen)
		return misfit(arena, column, "it is not a list, set or map, or it is frozen");
	if (*kind == AST_ASSIGN_ADD)
		return read_pushed(arena, column, json, value);
	if (type->kind == TYPE_MAP)
		type = type_set(arena, type->parameters[0], false);
	return read_operand(arena, column, type, json, value);
}

static struct error *
read_operation(struct data_statement *statement, const struct json *operation, bool *is_assigned)
{
	struct data_call *call = statement->call;
	struct arena *arena = call->arena;
	static const char *const names[] = {"$set", "$unset", "$push", "$pullAll", "$inc"};
	bool is_known = false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		is_known |= json_key_is(operation, names[i]);
	if (!is_known || operation->kind != JSON_OBJECT)
		return data_error(arena, DATA_UNSUPPORTED_UPDATE_OPERATION,
				  "%s is not an update of a table: there are $set, $unset, $push, "
				  "$pullAll and $inc, each with an object",
				  data_quote(arena, operation->key));
	json_for_each(member, operation) {
		const struct column *column;
		TRY(column_named(call, member->key, &column));
		if (column->kind <= COLUMN_CLUSTERING)
			return data_error(arena, DATA_UNSUPPORTED_UPDATE_FOR_PRIMARY_KEY_COLUMNS,
					  "%s is in the primary key, which cannot change",
					  column_quoted(arena, column));
		if (is_assigned[column->index])
			return misfit(arena, column, "two operators name it");
		is_assigned[column->index] = true;
		struct ast_assignment assignment = {{AST_TARGET_COLUMN, column->name}};
		struct slice value;
		TRY(read_assignment(arena, operation, column, member, &assignment.kind, &value));
		assignment.value = data_bind(statement, value);
		vec_push(arena, &statement->syntax.modify.assignments, assignment);
	}
	return NULL;
}

struct error *
tables_update_one(struct data_call *call)
{
	struct data_statement *statement = data_statement_new(call, AST_UPDATE, call->table->name);
	bool *is_assigned = arena_array(call->arena, bool, call->table->column_count);
	const struct json *update;
	TRY(data_require(call->arena, call->arguments, "update", JSON_OBJECT, &update));
	json_for_each(operation, update)
		TRY(read_operation(statement, operation, is_assigned));
	if (statement->syntax.modify.assignments.count == 0)
		return data_error(call->arena, DATA_UNSUPPORTED_UPDATE_OPERATION,
				  "The update names no column");
	TRY(restrict_to_row(statement));
	json_add_count(&call->status, "matchedCount", 1);
	json_add_count(&call->status, "modifiedCount", 1);
	return data_run(statement, NULL);
}

static struct error *
run_deletion(struct data_statement *statement)
{
	json_add_integer(&statement->call->status, "deletedCount", -1);
	return data_run(statement, NULL);
}

struct error *
tables_delete_one(struct data_call *call)
{
	struct data_statement *statement = data_statement_new(call, AST_DELETE, call->table->name);
	TRY(restrict_to_row(statement));
	return run_deletion(statement);
}

struct error *
tables_delete_many(struct data_call *call)
{
	struct data_statement *statement = data_statement_new(call, AST_DELETE, call->table->name);
	const struct json *given = data_member(call->arguments, "filter");
	struct row_filter_plan filter;
	TRY(table_filter_read(statement, &filter));
	if (given == NULL || given->count == 0)
		return run_deletion(data_statement_new(call, AST_TRUNCATE, call->table->name));
	if (filter.others.count > 0 || filter.by_key.count == 0)
		return data_error(
			call->arena, DATA_INVALID_PRIMARY_KEY_FILTER,
			"deleteMany takes an empty filter, or $eq or $in for the partition "
			"key and then for clustering columns in order, the last of which "
			"may have a range");
	statement->syntax.modify.where = filter.by_key;
	return run_deletion(statement);
}
