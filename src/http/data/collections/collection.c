#include "http/data/collections/collection.h"

#include "query/ddl/index_options.h"
#include "row/search/nearest.h"
#include "schema/collection.h"
#include "types/hex.h"

enum {
	SETTINGS_BYTES_MAX = 64 << 10
};

static const struct {
	const char *name;
	enum type_kind kind;
} layout[] = {
	[COLUMN_OF_DOCUMENT] = {"document", TYPE_TEXT},
	[COLUMN_OF_EXTRAS] = {"extras", TYPE_TEXT},
	[COLUMN_OF_FIELDS] = {"fields", TYPE_SET},
	[COLUMN_OF_LEXICAL] = {"lexical", TYPE_TEXT},
	[COLUMN_OF_VECTOR] = {"vector", TYPE_VECTOR},
};

static struct error *
refuse_altered(struct arena *arena, const struct table *table, const char *what)
{
	return error_new(arena, ERROR_SERVER,
			 "The table of the collection %s.%s has been changed through CQL: %s",
			 table->keyspace, table->name, what);
}

static bool
is_blob(const struct type *type)
{
	return type->kind == TYPE_BLOB;
}

struct error *
collection_open(struct data_call *call, struct collection *collection)
{
	const struct table *table = call->table;
	*collection = (struct collection){call, table, .all_rows = POSITION_RANGE_ALL};
	const struct column **columns = collection->columns;
	bool fits = table->partition_key_count == 1 && table->clustering_count == 0 &&
		    is_blob(table->columns[0].type);
	for (size_t i = 0; i < COLLECTION_COLUMN_COUNT; i++) {
		columns[i] = table_column(table, layout[i].name);
		fits &= columns[i] == NULL ? i >= COLUMN_OF_LEXICAL
					   : columns[i]->type->kind == layout[i].kind &&
						     !type_is_multi_cell(columns[i]->type);
	}
	if (!fits || !is_blob(columns[COLUMN_OF_FIELDS]->type->parameters[0]))
		return refuse_altered(call->arena, table, "a column is missing or of another type");

	collection->fields =
		term_source_choose(table, columns[COLUMN_OF_FIELDS], PART_VALUES, false);
	fits = collection->fields.index != NULL;
	collection->partitioner = fits ? collection->fields.index->partitioner : 0;
	if (columns[COLUMN_OF_LEXICAL] != NULL) {
		collection->lexical =
			term_source_choose(table, columns[COLUMN_OF_LEXICAL], PART_WHOLE, true);
		fits &= collection->lexical.index != NULL;
	}
	if (columns[COLUMN_OF_VECTOR] != NULL) {
		collection->vector =
			(struct term_source){columns[COLUMN_OF_VECTOR], PART_WHOLE,
					     nearest_index_of(table, columns[COLUMN_OF_VECTOR])};
		fits &= collection->vector.index != NULL;
	}
	return fits ? NULL : refuse_altered(call->arena, table, "an index is missing");
}

struct error *
collection_settings_of(struct arena *arena, const struct table *table,
		       struct collection_settings *settings)
{
	const char *digits = option_map_get(table->options.extensions, COLLECTION_EXTENSION);
	struct slice text;
	const struct json *options;
	if (!hex_parse(arena, slice_of_string(digits), &text) ||
	    json_parse(arena, text, &options) != NULL ||
	    collection_settings_read(arena, options, settings) != NULL)
		return refuse_altered(arena, table, "its settings cannot be read");
	return NULL;
}

struct error *
collection_load_settings(struct collection *collection)
{
	if (collection->settings != NULL)
		return NULL;
	struct arena *arena = collection->call->arena;
	struct collection_settings *settings = arena_new(arena, struct collection_settings);
	TRY(collection_settings_of(arena, collection->table, settings));
	collection->settings = settings;
	return NULL;
}

struct error *
collection_require_lexical(const struct collection *collection, struct arena *arena)
{
	if (collection->lexical.column != NULL)
		return NULL;
	return data_error(arena, DATA_LEXICAL_NOT_ENABLED_FOR_COLLECTION,
			  "$lexical needs a collection that was created with \"lexical\" enabled");
}

struct error *
collection_require_vectors(const struct collection *collection, struct arena *arena)
{
	if (collection->vector.column != NULL)
		return NULL;
	return data_error(arena, DATA_VECTOR_SEARCH_NOT_SUPPORTED,
			  "$vector needs a collection that was created with the option \"vector\"");
}

struct drafting {
	struct table_draft *draft;
	const struct keyspace *keyspace;
	enum partitioner partitioner;
};

static const struct column *
add_column(struct table_draft *draft, enum collection_column which, const struct type *type)
{
	return table_draft_add_column(draft, layout[which].name, type, COLUMN_REGULAR);
}

/* @option has no key if there is none. */
static struct error *
add_indexed_column(const struct drafting *drafting, enum collection_column which,
		   const struct type *type, struct ast_option_entry option)
{
	struct table_draft *draft = drafting->draft;
	struct arena *arena = draft->arena;
	const struct column *column = add_column(draft, which, type);
	struct table_index index = {
		.name = arena_printf(arena, "%s_%s_idx", draft->name, column->name),
		.id = ++draft->last_index_id,
		.column = column->id,
		.part = which == COLUMN_OF_FIELDS ? PART_VALUES : PART_WHOLE,
		.partitioner = drafting->partitioner,
	};
	while (keyspace_table_with_index(drafting->keyspace, index.name) != NULL)
		index.name = arena_printf(arena, "%s_", index.name);
	struct ast_option options = {"options", .entries = {&option, option.key != NULL}};
	struct ast_create_index syntax = {.class_name = "sai", .options = {&options, 1}};
	struct error *error = index_options_apply(
		arena, &syntax, term_source_type(&(struct term_source){column, index.part}),
		&index);
	if (error != NULL)
		return data_error(arena, DATA_INVALID_CREATE_COLLECTION_OPTIONS, "%s",
				  error->message);
	if (which == COLUMN_OF_LEXICAL && !index_is_tokenized(&index))
		return data_error(arena, DATA_INVALID_CREATE_COLLECTION_OPTIONS,
				  "The analyzer of \"lexical\" must split text into words");
	vec_push(arena, &draft->indexes, index);
	return NULL;
}

struct error *
collection_draft(struct table_draft *draft, const struct keyspace *keyspace,
		 enum partitioner partitioner, const struct collection_settings *settings)
{
	struct arena *arena = draft->arena;
	struct buffer shown = buffer_in(arena), digits = buffer_in(arena);
	doc_put_json(&shown, settings->shown);
	if (shown.len > SETTINGS_BYTES_MAX)
		return data_error(arena, DATA_INVALID_CREATE_COLLECTION_OPTIONS,
				  "The options can take at most %d bytes", SETTINGS_BYTES_MAX);
	buffer_put_hex(&digits, buffer_slice(&shown));
	option_map_set(arena, &draft->options.extensions, COLLECTION_EXTENSION,
		       buffer_string(&digits));

	const struct type *text = type_native(TYPE_TEXT), *blob = type_native(TYPE_BLOB);
	const struct drafting drafting = {draft, keyspace, partitioner};
	table_draft_add_column(draft, "id", blob, COLUMN_PARTITION_KEY);
	add_column(draft, COLUMN_OF_DOCUMENT, text);
	add_column(draft, COLUMN_OF_EXTRAS, text);
	TRY(add_indexed_column(&drafting, COLUMN_OF_FIELDS, type_set(arena, blob, true),
			       (struct ast_option_entry){0}));
	if (settings->analyzer != NULL)
		TRY(add_indexed_column(
			&drafting, COLUMN_OF_LEXICAL, text,
			(struct ast_option_entry){"index_analyzer", settings->analyzer}));
	if (settings->dimension > 0)
		TRY(add_indexed_column(
			&drafting, COLUMN_OF_VECTOR,
			type_vector(arena, type_native(TYPE_FLOAT), settings->dimension),
			(struct ast_option_entry){"similarity_function", settings->metric}));
	return NULL;
}
