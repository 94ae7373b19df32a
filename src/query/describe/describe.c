#include "query/describe/describe.h"

#include "query/describe/cluster_row.h"
#include "query/describe/create_text.h"
#include "query/describe/elements.h"
#include "query/system/system_tables.h"
#include "types/type_name.h"

struct describe_statement {
	struct statement base;
	const struct ast_statement *syntax;
	const char *keyspace; /* The current one; NULL if none. */
};

/* A mere listing lacks the last. */
static const struct column_spec element_columns[] = {
	{"system", "describe", "keyspace_name", type_native(TYPE_TEXT)},
	{"system", "describe", "type", type_native(TYPE_TEXT)},
	{"system", "describe", "name", type_native(TYPE_TEXT)},
	{"system", "describe", "create_statement", type_native(TYPE_TEXT)},
};

static bool
is_listing(enum ast_describe_subject subject)
{
	return subject == AST_DESCRIBE_KEYSPACES || subject == AST_DESCRIBE_TABLES ||
	       subject == AST_DESCRIBE_TYPES || subject == AST_DESCRIBE_FUNCTIONS ||
	       subject == AST_DESCRIBE_AGGREGATES;
}

static void
put_element(struct buffer *rows, const struct schema_element *element,
	    const struct ast_describe *describe)
{
	const char *kind = element->view    ? "materialized_view"
			   : element->index ? "index"
			   : element->table ? "table"
			   : element->type  ? "type"
					    : "keyspace";
	result_put_value(rows,
			 slice_of_string(identifier_quote(rows->arena, element->keyspace->name)));
	result_put_value(rows, slice_of_string(kind));
	result_put_value(rows, slice_of_string(identifier_quote(rows->arena, element->name)));
	if (is_listing(describe->subject))
		return;
	struct buffer text = {0};
	if (element->view)
		create_text_view(&text, element->view, element->table, describe->with_internals);
	else if (element->index)
		create_text_index(&text, element->table, element->index);
	else if (element->table)
		create_text_table(&text, element->table, describe->with_internals);
	else if (element->type)
		create_text_type(&text, element->type);
	else
		create_text_keyspace(&text, element->keyspace);
	result_put_value(rows, buffer_slice(&text));
	buffer_free(&text);
}

/* The paging state is the schema's version and the number of rows already given. */

static struct slice
write_paging_state(struct arena *arena, const struct schema *schema, size_t offset)
{
	struct buffer state = buffer_in(arena);
	buffer_put(&state, uuid_slice(&schema->version));
	buffer_put_be64(&state, offset);
	return buffer_slice(&state);
}

static struct error *
read_paging_state(const struct request *request, const struct schema *schema, size_t *offset)
{
	*offset = 0;
	if (slice_is_null(request->paging_state))
		return NULL;
	struct reader reader = reader_of(request->paging_state);
	struct uuid version = uuid_of_slice(reader_bytes(&reader, sizeof(version.bytes)));
	*offset = reader_be64(&reader);
	if (!reader_finished(&reader))
		return error_invalid(request->arena, "Invalid paging state.");
	if (!uuid_equal(version, schema->version))
		return error_invalid(
			request->arena,
			"The schema has changed since the previous page of the DESCRIBE "
			"statement result. Please retry the DESCRIBE statement.");
	return NULL;
}

static struct error *
execute_elements(const struct statement *base, struct query_service *service,
		 struct request *request, struct result *result)
{
	const struct describe_statement *statement =
		container_of(base, struct describe_statement, base);
	struct element_search search = {
		.arena = request->arena,
		.schema = service->cluster->state->schema,
		.system_schema = system_tables_schema(service->system_tables),
		.current_keyspace = statement->keyspace,
	};
	size_t start;
	TRY(read_paging_state(request, search.schema, &start));
	TRY(element_search_run(&search, statement->syntax));

	*result = (struct result){.kind = RESULT_ROWS, .columns = base->result_columns};
	size_t end = search.found.count;
	if (start < end && request->page_size > 0 && end - start > (size_t)request->page_size) {
		end = start + (size_t)request->page_size;
		result->paging_state = write_paging_state(request->arena, search.schema, end);
	}
	struct buffer rows = buffer_in(request->arena);
	for (size_t i = start; i < end; i++, result->row_count++)
		put_element(&rows, &search.found.items[i], &statement->syntax->describe);
	result->rows = buffer_slice(&rows);
	return NULL;
}

static struct error *
execute_cluster(const struct statement *base, struct query_service *service,
		struct request *request, struct result *result)
{
	struct buffer rows = buffer_in(request->arena);
	TRY(cluster_row_put(&rows, request->arena, service->cluster,
			    container_of(base, struct describe_statement, base)->keyspace));
	*result = (struct result){
		.kind = RESULT_ROWS,
		.columns = base->result_columns,
		.row_count = 1,
		.rows = buffer_slice(&rows),
	};
	return NULL;
}

struct error *
describe_plan(struct planner *planner, const struct ast_statement *syntax,
	      struct statement **statement)
{
	struct describe_statement *plan = arena_new(planner->arena, struct describe_statement);
	enum ast_describe_subject subject = syntax->describe.subject;
	plan->syntax = syntax;
	plan->keyspace = planner->keyspace ? arena_strdup(planner->arena, planner->keyspace) : NULL;
	if (subject == AST_DESCRIBE_CLUSTER)
		plan->base = (struct statement){
			execute_cluster, cluster_row_columns(planner->arena, plan->keyspace)};
	else
		plan->base = (struct statement){
			execute_elements,
			{element_columns, ARRAY_SIZE(element_columns) - is_listing(subject)},
		};
	*statement = &plan->base;
	return NULL;
}
