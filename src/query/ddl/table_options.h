/* table_options.h: checks a table's options, and spells them as Cassandra reads them back. */
#pragma once
#include "query/ddl/option_values.h"

/* Cassandra checks options in three steps, with other checks between them. */

/** Refuse a value of the wrong form, whether or not the table exists. */
MUST_USE struct error *edit_check_option_forms(struct schema_edit *edit, const ast_options *given);
/** Set @draft's options from those of a CREATE or an ALTER, and check the whole. */
MUST_USE struct error *edit_table_options(struct schema_edit *edit, const ast_options *given,
					  struct table_draft *draft);
/** Set @draft's id if the statement gives one, which only a CREATE may. */
MUST_USE struct error *edit_table_id(struct schema_edit *edit, const ast_options *given,
				     struct table_draft *draft);

/* The maps that have rules of their own. @option is a map. */
MUST_USE struct error *compaction_option_read_class(struct arena *arena,
						    const struct ast_option *option,
						    struct option_map *map);
MUST_USE struct error *compaction_option_read(struct arena *arena, const struct ast_option *option,
					      struct option_map *map);
MUST_USE struct error *compression_option_read(struct arena *arena, const struct ast_option *option,
					       struct option_map *map);
/** For speculative_retry and additional_write_policy. */
MUST_USE struct error *speculation_option_read(struct arena *arena, const struct ast_option *option,
					       const char **policy);

#define COMPACTION_PACKAGE "org.apache.cassandra.db.compaction."
