#include "query/describe/elements.h"

#include <strings.h>

#include "types/type.h"

static int
compare_names(const void *left, const void *right)
{
	const struct schema_element *a = left, *b = right;
	return strcasecmp(a->name, b->name) ?: strcmp(a->name, b->name);
}

static void
sort_since(struct element_search *search, size_t start)
{
	if (search->found.count > start)
		qsort(search->found.items + start, search->found.count - start,
		      sizeof(struct schema_element), compare_names);
}

static void
add_keyspace(struct element_search *search, const struct keyspace *keyspace)
{
	vec_push(search->arena, &search->found,
		 (struct schema_element){keyspace, .name = keyspace->name});
}

static void
add_type(struct element_search *search, const struct keyspace *keyspace, const struct type *type)
{
	vec_push(search->arena, &search->found,
		 (struct schema_element){keyspace, .type = type, .name = type->name});
}

static void
add_table(struct element_search *search, const struct keyspace *keyspace, const struct table *table)
{
	vec_push(search->arena, &search->found,
		 (struct schema_element){keyspace, .table = table, .name = table->name});
}

/* system_auth's tables are in the one schema, and its options in the other. */
static const struct keyspace *
with_its_tables(const struct element_search *search, const struct keyspace *keyspace)
{
	return schema_keyspace(search->system_schema, keyspace->name) ?: keyspace;
}

static void
add_tables(struct element_search *search, const struct keyspace *keyspace)
{
	keyspace = with_its_tables(search, keyspace);
	size_t start = search->found.count;
	for (size_t i = 0; i < keyspace->table_count; i++)
		if (keyspace->tables[i]->view == NULL)
			add_table(search, keyspace, keyspace->tables[i]);
	sort_since(search, start);
}

static void
add_index(struct element_search *search, const struct keyspace *keyspace, const struct table *table,
	  const struct table_index *index)
{
	vec_push(search->arena, &search->found,
		 (struct schema_element){keyspace, .table = table, .index = index,
					 .name = index->name});
}

static void
add_view(struct element_search *search, const struct keyspace *keyspace, const struct table *view)
{
	const struct table *base = schema_table_by_id(search->schema, view->view->base);
	vec_push(
		search->arena, &search->found,
		(struct schema_element){keyspace, .table = base, .view = view, .name = view->name});
}

static void
add_whole_table(struct element_search *search, const struct keyspace *keyspace,
		const struct table *table)
{
	add_table(search, keyspace, table);
	size_t start = search->found.count;
	for (uint32_t i = 0; i < table->index_count; i++)
		add_index(search, keyspace, table, &table->indexes[i]);
	sort_since(search, start);
	start = search->found.count;
	for (size_t i = 0; i < search->schema->view_count; i++)
		if (table_is_view_of(search->schema->views[i], table))
			add_view(search, keyspace, search->schema->views[i]);
	sort_since(search, start);
}

static void
add_types_by_name(struct element_search *search, const struct keyspace *keyspace)
{
	size_t start = search->found.count;
	for (size_t i = 0; i < keyspace->type_count; i++)
		add_type(search, keyspace, keyspace->types[i]);
	sort_since(search, start);
}

/** Add the UDTs in @type, innermost first, but for those in @added. */
static void
add_types_within(struct element_search *search, const struct keyspace *keyspace,
		 const struct type *type, struct hash_map *added)
{
	bool is_udt = type->kind == TYPE_UDT;
	if (is_udt && hash_map_put(added, slice_of_string(type->name), search))
		return;
	for (size_t i = 0; i < type->parameter_count; i++)
		add_types_within(search, keyspace, type->parameters[i], added);
	/* A use of a type may be frozen, and its fields with it; its definition is not. */
	if (is_udt)
		add_type(search, keyspace, keyspace_type(keyspace, type->name));
}

static void
add_whole_keyspace(struct element_search *search, const struct keyspace *keyspace)
{
	add_keyspace(search, keyspace);
	struct hash_map added = {0};
	for (size_t i = 0; i < keyspace->type_count; i++)
		add_types_within(search, keyspace, keyspace->types[i], &added);
	hash_map_free(&added);
	struct element_search tables = {.arena = search->arena,
					.system_schema = search->system_schema};
	add_tables(&tables, keyspace);
	vec_for_each(element, &tables.found)
		add_whole_table(search, keyspace, element->table);
}

static void
add_keyspace_contents(struct element_search *search, const struct keyspace *keyspace,
		      const struct ast_describe *describe)
{
	if (describe->subject == AST_DESCRIBE_KEYSPACES)
		add_keyspace(search, keyspace);
	else if (describe->subject == AST_DESCRIBE_TABLES)
		add_tables(search, keyspace);
	else if (describe->subject == AST_DESCRIBE_TYPES)
		add_types_by_name(search, keyspace);
	else if (describe->subject == AST_DESCRIBE_SCHEMA &&
		 (describe->full || !keyspace_is_system(keyspace->name)))
		add_whole_keyspace(search, keyspace);
}

static void
search_everywhere(struct element_search *search, const struct ast_describe *describe)
{
	struct element_search all = {.arena = search->arena};
	for (size_t i = 0; i < search->schema->keyspace_count; i++)
		add_keyspace(&all, search->schema->keyspaces[i]);
	for (size_t i = 0; i < search->system_schema->keyspace_count; i++)
		if (!schema_keyspace(search->schema, search->system_schema->keyspaces[i]->name))
			add_keyspace(&all, search->system_schema->keyspaces[i]);
	sort_since(&all, 0);
	vec_for_each(element, &all.found)
		add_keyspace_contents(search, element->keyspace, describe);
}

static const struct keyspace *
find_keyspace(const struct element_search *search, const char *name)
{
	return schema_keyspace(search->schema, name)
		       ?: schema_keyspace(search->system_schema, name);
}

/** The current one if @name is NULL. */
static struct error *
require_keyspace(const struct element_search *search, const char *name,
		 const struct keyspace **keyspace)
{
	name = name ?: search->current_keyspace;
	if (name == NULL)
		return error_invalid(search->arena,
				     "No keyspace specified and no current keyspace");
	*keyspace = find_keyspace(search, name);
	return *keyspace ? NULL : error_invalid(search->arena, "'%s' not found in keyspaces", name);
}

static struct error *
search_member(struct element_search *search, enum ast_describe_subject subject,
	      struct ast_name name)
{
	static const char *const nouns[] = {
		[AST_DESCRIBE_TABLE] = "Table ",
		[AST_DESCRIBE_INDEX] = "Table for existing index ",
		[AST_DESCRIBE_VIEW] = "Materialized view ",
		[AST_DESCRIBE_TYPE] = "User defined type ",
		[AST_DESCRIBE_FUNCTION] = "User defined function ",
		[AST_DESCRIBE_AGGREGATE] = "User defined aggregate ",
		[AST_DESCRIBE_NAME] = "",
	};
	const struct keyspace *keyspace;
	TRY(require_keyspace(search, name.keyspace, &keyspace));
	bool wants_table = subject == AST_DESCRIBE_TABLE || subject == AST_DESCRIBE_NAME;
	const struct table *table = keyspace_table(with_its_tables(search, keyspace), name.name);
	const struct type *type = keyspace_type(keyspace, name.name);
	const struct table *indexed = keyspace_table_with_index(keyspace, name.name);
	if (wants_table && table && !table->view)
		add_whole_table(search, keyspace, table);
	else if ((subject == AST_DESCRIBE_VIEW || subject == AST_DESCRIBE_NAME) && table &&
		 table->view)
		add_view(search, keyspace, table);
	else if ((subject == AST_DESCRIBE_INDEX || subject == AST_DESCRIBE_NAME) && indexed)
		add_index(search, keyspace, indexed, table_index_named(indexed, name.name));
	else if (subject == AST_DESCRIBE_TYPE && type)
		add_type(search, keyspace, type);
	else
		return error_invalid(search->arena, "%s'%s' not found in %s'%s'", nouns[subject],
				     name.name, wants_table ? "keyspace " : "", keyspace->name);
	return NULL;
}

static struct error *
search_keyspace(struct element_search *search, const char *name, bool only)
{
	const struct keyspace *keyspace;
	TRY(require_keyspace(search, name, &keyspace));
	if (only)
		add_keyspace(search, keyspace);
	else
		add_whole_keyspace(search, keyspace);
	return NULL;
}

/** The names of one kind, in the current keyspace if there is one. */
static struct error *
search_listing(struct element_search *search, const struct ast_describe *describe)
{
	if (search->current_keyspace == NULL) {
		search_everywhere(search, describe);
		return NULL;
	}
	const struct keyspace *keyspace;
	TRY(require_keyspace(search, NULL, &keyspace));
	add_keyspace_contents(search, keyspace, describe);
	return NULL;
}

struct error *
element_search_run(struct element_search *search, const struct ast_statement *syntax)
{
	const struct ast_describe *describe = &syntax->describe;
	struct ast_name name = syntax->name;
	switch (describe->subject) {
	case AST_DESCRIBE_SCHEMA:
	case AST_DESCRIBE_KEYSPACES:
		search_everywhere(search, describe);
		return NULL;
	case AST_DESCRIBE_TABLES:
	case AST_DESCRIBE_TYPES:
	case AST_DESCRIBE_FUNCTIONS:
	case AST_DESCRIBE_AGGREGATES:
		return search_listing(search, describe);
	case AST_DESCRIBE_KEYSPACE:
		return search_keyspace(search, name.name, describe->only);
	case AST_DESCRIBE_NAME:
		if (!name.keyspace &&
		    (!search->current_keyspace || find_keyspace(search, name.name)))
			return search_keyspace(search, name.name, false);
		return search_member(search, describe->subject, name);
	default:
		return search_member(search, describe->subject, name);
	}
}
