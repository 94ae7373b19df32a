/* replication_option.h: checks a keyspace's replication and fills in what it leaves out. */
#pragma once
#include "query/ddl/option_values.h"

/** @option is a map. @previous is the keyspace's replication so far, or empty. */
MUST_USE struct error *replication_option_read(struct schema_edit *edit,
					       const struct ast_option *option,
					       struct option_map previous, struct option_map *map);
