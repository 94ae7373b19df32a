/* planner.c: finding what a statement names. */
#include "query/statement.h"
#include "query/system/system_tables.h"
#include "schema/compact.h"
#include "types/type_name.h"

struct error *
planner_keyspace(struct planner *planner, const char *keyspace, const char **name)
{
	planner->uses_default_keyspace |= keyspace == NULL;
	*name = keyspace ? keyspace : planner->keyspace;
	if (*name == NULL)
		return error_invalid(planner->arena,
				     "No keyspace has been specified. USE a keyspace, "
				     "or explicitly specify keyspace.tablename");
	return NULL;
}

struct error *
planner_table(struct planner *planner, const char *keyspace, const char *name,
	      const struct table **table)
{
	TRY(planner_keyspace(planner, keyspace, &keyspace));
	const struct schema *system = system_tables_schema(planner->service->system_tables);
	const struct keyspace *found =
		schema_keyspace(system, keyspace) ?: schema_keyspace(planner->schema, keyspace);
	if (found == NULL)
		return error_invalid(planner->arena, "keyspace %s does not exist", keyspace);
	*table = keyspace_table(found, name);
	if (*table == NULL)
		return error_invalid(planner->arena, "table %s does not exist", name);

	vec_for_each(used, &planner->uses)
		if (*used == *table)
			return NULL;
	vec_push(planner->arena, &planner->uses, *table);
	return NULL;
}

struct error *
planner_column(struct planner *planner, const struct table *table, const char *name,
	       const struct column **column)
{
	struct arena *arena = planner->arena;
	*column = table_visible_column(table, name);
	if (*column == NULL)
		return error_invalid(arena, "Undefined column name %s in table %s.%s",
				     identifier_quote(arena, name),
				     identifier_quote(arena, table->keyspace),
				     identifier_quote(arena, table->name));
	return NULL;
}
