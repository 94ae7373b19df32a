#include "http/data/vector_metric.h"

#include <strings.h>

static const char *const names[] = {
	[SIMILARITY_COSINE] = "cosine",
	[SIMILARITY_DOT_PRODUCT] = "dot_product",
	[SIMILARITY_EUCLIDEAN] = "euclidean",
};

const char *
data_metric_name(enum similarity similarity)
{
	return names[similarity];
}

const char *
data_metric_find(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(text, names[i]) == 0)
			return names[i];
	return NULL;
}
