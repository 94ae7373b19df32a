/* vector_metric.h: the Data API's names for the ways to compare vectors. */
#pragma once
#include "schema/index.h"

/** "cosine", "dot_product" or "euclidean". */
const char *data_metric_name(enum similarity similarity);
/** The one of those that @text spells in either case, or NULL. */
const char *data_metric_find(const char *text);
