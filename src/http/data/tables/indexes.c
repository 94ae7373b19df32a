/* indexes.c: the commands that create, list and drop indexes. */
#include <strings.h>

#include "http/data/statement.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/tables.h"
#include "http/data/tables/values.h"
#include "http/data/vector_metric.h"

static const struct {
	const char *name;
	const char *in_cql;
} text_options[] = {
	{"ascii", "ascii"}, {"caseSensitive", "case_sensitive"}, {"normalize", "normalize"}};

/** One of the three commands. */
struct index_command {
	const char *type;
	const char *options;
	struct error *(*read)(struct arena *arena, const struct column *column,
			      const struct json *options, struct ast_option *option);
};

static struct error *
unsuitable(struct arena *arena, const struct column *column, const char *reason)
{
	return data_error(arena, DATA_UNSUPPORTED_INDEXING_FOR_DATA_TYPES, "%s is %s",
			  column_quoted(arena, column), reason);
}

static struct error *
read_regular(struct arena *arena, const struct column *column, const struct json *options,
	     struct ast_option *option)
{
	if (type_is_float_vector(column->type))
		return unsuitable(arena, column, "a vector: use createVectorIndex");
	for (size_t i = 0; i < ARRAY_SIZE(text_options); i++) {
		const struct json *value = NULL;
		TRY(data_get(arena, options, text_options[i].name, JSON_BOOLEAN, &value));
		if (value != NULL)
			vec_push(arena, &option->entries,
				 {text_options[i].in_cql, arena_string(arena, value->text)});
	}
	return NULL;
}

static struct error *
read_text(struct arena *arena, const struct column *column, const struct json *options,
	  struct ast_option *option)
{
	if (!type_is_text(column->type))
		return unsuitable(arena, column, "not text");
	const struct json *analyzer = data_member(options, "analyzer");
	const char *text = "standard";
	if (analyzer != NULL && analyzer->kind == JSON_OBJECT) {
		struct buffer spelled = buffer_in(arena);
		json_put(&spelled, analyzer);
		text = buffer_string(&spelled);
	} else {
		TRY(data_get_string(arena, options, "analyzer", &text));
	}
	vec_push(arena, &option->entries, {"index_analyzer", text});
	return NULL;
}

/* The vectors of the named models have length 1, for which the dot product is enough. */
static struct error *
read_vector(struct arena *arena, const struct column *column, const struct json *options,
	    struct ast_option *option)
{
	static const char *const models[] = {"other",		"ada002",	  "bert",
					     "cohere-v3",	"gecko",	  "nv-qa-4",
					     "openai-v3-large", "openai-v3-small"};
	if (!type_is_float_vector(column->type))
		return unsuitable(arena, column, "not a vector");
	const char *model = models[0];
	TRY(data_get_string(arena, options, "sourceModel", &model));
	size_t at = 0;
	while (at < ARRAY_SIZE(models) && strcasecmp(model, models[at]) != 0)
		at++;
	if (at == ARRAY_SIZE(models))
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "The \"sourceModel\" %s is unknown: use \"other\"",
				  data_quote(arena, slice_of_string(model)));
	const char *metric = data_metric_name(at > 0 ? SIMILARITY_DOT_PRODUCT : SIMILARITY_COSINE);
	TRY(data_get_string(arena, options, "metric", &metric));
	if (data_metric_find(metric) == NULL)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"metric\" must be cosine, dot_product or euclidean");
	vec_push(arena, &option->entries, {"similarity_function", data_metric_find(metric)});
	if (at > 0)
		vec_push(arena, &option->entries, {"source_model", models[at]});
	return NULL;
}

static struct error *
read_target(struct data_call *call, const struct json *json, const struct column **column,
	    enum ast_index_part *part)
{
	if (json != NULL && json->kind == JSON_STRING) {
		TRY(column_named(call, json->text, column));
		const struct type *type = (*column)->type;
		*part = type_is_collection(type) && type->frozen ? AST_INDEX_FULL
			: type->kind == TYPE_MAP		 ? AST_INDEX_ENTRIES
								 : AST_INDEX_COLUMN;
		return NULL;
	}
	const struct json *only =
		json != NULL && json->kind == JSON_OBJECT && json->count == 1 ? json->first : NULL;
	bool has_keys = only != NULL && slice_equal(only->text, SLICE_LITERAL("$keys"));
	if (only == NULL || !(has_keys || slice_equal(only->text, SLICE_LITERAL("$values"))))
		return data_error(call->arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "\"column\" must be a name, {NAME: \"$keys\"} or "
				  "{NAME: \"$values\"}");
	*part = has_keys ? AST_INDEX_KEYS : AST_INDEX_VALUES;
	return column_named(call, only->key, column);
}

static struct error *
create_index(struct data_call *call, const struct index_command *command)
{
	struct arena *arena = call->arena;
	struct data_statement *statement =
		data_statement_new(call, AST_CREATE_INDEX, call->table->name);
	struct ast_create_index *syntax = &statement->syntax.create_index;
	const char *type = command->type;
	const struct json *definition, *options = NULL;
	TRY(data_require_name(arena, call->arguments, "name", &syntax->index.name));
	TRY(data_get_boolean(arena, call->options, "ifNotExists",
			     &statement->syntax.if_not_exists));
	TRY(data_get_string(arena, call->arguments, "indexType", &type));
	if (strcmp(type, command->type) != 0)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "This command's \"indexType\" is \"%s\"", command->type);
	TRY(data_require(arena, call->arguments, "definition", JSON_OBJECT, &definition));
	TRY(data_check_members(arena, definition, "\"definition\"", "column options"));
	TRY(data_get(arena, definition, "options", JSON_OBJECT, &options));
	TRY(data_check_members(arena, options, "the index's \"options\"", command->options));

	const struct column *column;
	enum ast_index_part part;
	struct ast_option option = {"options"};
	TRY(read_target(call, data_member(definition, "column"), &column, &part));
	TRY(command->read(arena, column, options, &option));
	vec_push(arena, &syntax->targets, {column->name, part});
	vec_push(arena, &syntax->options, option);
	syntax->custom = true;
	syntax->class_name = "StorageAttachedIndex";
	if (!statement->syntax.if_not_exists &&
	    keyspace_table_with_index(schema_keyspace(call->schema, call->keyspace),
				      syntax->index.name) != NULL)
		return data_error(arena, DATA_CANNOT_ADD_EXISTING_INDEX,
				  "The index \"%s\" exists already", syntax->index.name);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

struct error *
tables_create_index(struct data_call *call)
{
	return create_index(
		call,
		&(struct index_command){"regular", "ascii caseSensitive normalize", read_regular});
}

struct error *
tables_create_text_index(struct data_call *call)
{
	return create_index(call, &(struct index_command){"text", "analyzer", read_text});
}

struct error *
tables_create_vector_index(struct data_call *call)
{
	return create_index(call,
			    &(struct index_command){"vector", "metric sourceModel", read_vector});
}

struct error *
tables_drop_index(struct data_call *call)
{
	const char *name;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_DROP_INDEX, name);
	TRY(data_get_boolean(call->arena, call->options, "ifExists", &statement->syntax.if_exists));
	const struct table *table =
		keyspace_table_with_index(schema_keyspace(call->schema, call->keyspace), name);
	if (table != NULL ? table_is_collection(table) : !statement->syntax.if_exists)
		return data_error(call->arena, DATA_CANNOT_DROP_UNKNOWN_INDEX,
				  "No table has an index \"%s\"", name);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

/* Returns the index's type. */
static const char *
put_options(struct buffer *out, const struct table_index *index)
{
	if (index->method == METHOD_VECTORS) {
		json_add_string(out, "metric", data_metric_name(index->vectors.similarity));
		json_add_string(out, "sourceModel",
				option_map_get(index->options, "source_model") ?: "other");
		return "vector";
	}
	const char *analyzer = option_map_get(index->options, "index_analyzer");
	if (analyzer != NULL && analyzer[strspn(analyzer, " \t\r\n")] == '{') {
		json_begin_value(out, "analyzer");
		buffer_put_string(out, analyzer);
	} else if (analyzer != NULL) {
		json_add_string(out, "analyzer", analyzer);
	}
	for (size_t i = 0; i < ARRAY_SIZE(text_options) && analyzer == NULL; i++) {
		const char *value = option_map_get(index->options, text_options[i].in_cql);
		if (value != NULL)
			json_add_boolean(out, text_options[i].name, strcasecmp(value, "true") == 0);
	}
	return analyzer != NULL ? "text" : "regular";
}

static void
put_index(struct buffer *out, const struct table *table, const struct table_index *index)
{
	const char *column = table_column_by_id(table, index->column)->name;
	json_open(out, NULL, '{');
	json_add_string(out, "name", index->name);
	json_open(out, "definition", '{');
	if (index->part == PART_KEYS || index->part == PART_VALUES) {
		json_open(out, "column", '{');
		json_add_string(out, column, index->part == PART_KEYS ? "$keys" : "$values");
		json_close(out, '}');
	} else {
		json_add_string(out, "column", column);
	}
	json_open(out, "options", '{');
	const char *type = put_options(out, index);
	json_close(out, '}');
	json_close(out, '}');
	json_add_string(out, "indexType", type);
	json_close(out, '}');
}

struct error *
tables_list_indexes(struct data_call *call)
{
	bool explains = false;
	TRY(data_get_boolean(call->arena, call->options, "explain", &explains));
	const struct table *table = call->table;
	json_open(&call->status, "indexes", '[');
	for (uint32_t i = 0; i < table->index_count; i++) {
		if (explains)
			put_index(&call->status, table, &table->indexes[i]);
		else
			json_add_string(&call->status, NULL, table->indexes[i].name);
	}
	json_close(&call->status, ']');
	return NULL;
}
