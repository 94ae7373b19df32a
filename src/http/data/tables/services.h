/*
 * services.h: the embedding services that vector columns are declared with. They are kept among the
 * table's extensions and shown again, and nothing ever calls them.
 */
#pragma once
#include "http/data/call.h"

struct column_service {
	const char *column;
	const char *hex; /* Of its JSON. NULL to remove it. */
};

typedef VEC(struct column_service) column_services;

/** Add @service, which may be NULL, for @column. */
MUST_USE struct error *services_add(struct arena *arena, column_services *services,
				    const char *column, const struct json *service);
/** Add those that the descriptors in @columns have. */
MUST_USE struct error *services_add_declared(struct arena *arena, column_services *services,
					     const struct json *columns);
/** Store them in the table of this name. The caller has checked the permission. Yields. */
MUST_USE struct error *services_store(struct data_call *call, const char *table,
				      const column_services *services);
/** Add the member "service" to an open object, if @column has one. */
void service_put(struct arena *arena, struct buffer *out, const struct table *table,
		 const struct column *column);
