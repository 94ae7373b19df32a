#include "http/data/tables/services.h"

#include "cluster/cluster.h"
#include "query/access/audit.h"
#include "query/service.h"
#include "schema/change.h"
#include "types/hex.h"

enum {
	SERVICE_BYTES_MAX = 4096
};

/* By id, so that a column that is dropped and added again has none. */
static const char *
extension_key(struct arena *arena, const struct column *column)
{
	return arena_printf(arena, "vector_service_%u", column->id);
}

struct error *
services_add(struct arena *arena, column_services *services, const char *column,
	     const struct json *service)
{
	struct buffer text = buffer_in(arena), hex = buffer_in(arena);
	if (service != NULL) {
		const struct json *provider;
		if (service->kind != JSON_OBJECT)
			return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
					  "A service must be an object");
		TRY(data_check_members(arena, service, "a service",
				       "provider modelName authentication parameters"));
		TRY(data_require(arena, service, "provider", JSON_STRING, &provider));
		json_put(&text, service);
	}
	if (text.len > SERVICE_BYTES_MAX)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "A service can take at most %d bytes", SERVICE_BYTES_MAX);
	buffer_put_hex(&hex, buffer_slice(&text));
	vec_push(arena, services, {column, service != NULL ? buffer_string(&hex) : NULL});
	return NULL;
}

struct error *
services_add_declared(struct arena *arena, column_services *services, const struct json *columns)
{
	json_for_each(column, columns) {
		const struct json *service =
			column->kind == JSON_OBJECT ? data_member(column, "service") : NULL;
		if (service != NULL)
			TRY(services_add(arena, services, arena_string(arena, column->key),
					 service));
	}
	return NULL;
}

struct storing {
	const char *keyspace;
	const char *table;
	const column_services *services;
};

static struct error *
decide(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	const struct storing *storing = context;
	const struct table *table = schema_table(schema, storing->keyspace, storing->table);
	if (table == NULL)
		return error_invalid(arena, "The table was dropped while the command ran");
	struct table_draft draft = table_draft_of(arena, table);
	vec_for_each(service, storing->services) {
		const struct column *column = table_column(table, service->column);
		if (column != NULL)
			option_map_set(arena, &draft.options.extensions,
				       extension_key(arena, column), service->hex);
	}
	if (!option_map_equal(draft.options.extensions, table->options.extensions))
		schema_put_table(change, &draft);
	return NULL;
}

struct error *
services_store(struct data_call *call, const char *table, const column_services *services)
{
	if (services->count == 0)
		return NULL;
	struct error *error =
		cluster_change_schema(call->service->cluster, call->arena, decide,
				      &(struct storing){call->keyspace, table, services});
	audit_change(call->service->access, call->arena,
		     &(struct audit_event){"ALTER_TABLE", call->request.caller,
					   call->request.client_address, call->keyspace, table,
					   "the services of its vector columns", error});
	return error;
}

void
service_put(struct arena *arena, struct buffer *out, const struct table *table,
	    const struct column *column)
{
	const char *hex = option_map_get(table->options.extensions, extension_key(arena, column));
	struct slice text;
	if (hex == NULL || !hex_parse(arena, slice_of_string(hex), &text))
		return;
	json_begin_value(out, "service");
	buffer_put(out, text);
}
