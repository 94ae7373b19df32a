/* column_order.h: the orders in which Cassandra lists a table's columns, hidden ones included. */
#pragma once
#include "schema/table.h"

/** As DESCRIBE does. Both return table->column_count columns, those of the key first. */
const struct column **columns_in_declared_order(struct arena *arena, const struct table *table);
/** As SELECT * does. */
const struct column **columns_in_star_order(struct arena *arena, const struct table *table);
