/* collection.h: telling the tables that hold the Data API's collections from others. */
#pragma once
#include "schema/table.h"

/** The extension, among its options, that holds a collection's settings. */
#define COLLECTION_EXTENSION "collection"

static inline bool
table_is_collection(const struct table *table)
{
	return option_map_get(table->options.extensions, COLLECTION_EXTENSION) != NULL;
}
