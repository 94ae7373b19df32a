/* indexes.h: the indexes that a sort needs. */
#pragma once
#include "schema/table.h"

/** "cosine", "dot_product" or "euclidean"; NULL if @column has no vector index. */
const char *column_vector_metric(const struct table *table, const struct column *column);
/** Whether an index splits @column into words. */
bool column_has_text_index(const struct table *table, const struct column *column);
