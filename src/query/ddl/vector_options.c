#include "query/ddl/vector_options.h"

#include <strings.h>

#include "query/ddl/option_values.h"
#include "types/type_name.h"

enum {
	CONNECTIONS_USUAL = 16,
	BUILD_BEAM_USUAL = 64,
};

static struct error *
take_count(struct arena *arena, struct option_map *options, const char *key, uint32_t most,
	   uint32_t *count)
{
	const char *value = option_map_take(arena, options, key);
	if (value == NULL)
		return NULL;
	int64_t number;
	if (!text_to_integer_within(value, 1, most, &number))
		return error_invalid(arena, "%s must be a whole number from 1 to %u, not '%s'", key,
				     most, value);
	*count = (uint32_t)number;
	return NULL;
}

/* The first of the @words, which end with NULL, is the default. */
static struct error *
take_word(struct arena *arena, struct option_map *options, const char *key,
	  const char *const *words, unsigned *choice)
{
	const char *value = option_map_take(arena, options, key) ?: words[0];
	struct buffer valid = buffer_in(arena);
	for (*choice = 0; words[*choice] != NULL; ++*choice) {
		if (strcasecmp(value, words[*choice]) == 0)
			return NULL;
		buffer_put_listed(&valid, words[*choice]);
	}
	return error_invalid(arena, "%s '%s' was not recognized. Valid values are: %s", key, value,
			     buffer_string(&valid));
}

static struct error *
take_rules(struct arena *arena, struct option_map *options, struct vector_rules *rules)
{
	static const char *const similarities[] = {"COSINE", "DOT_PRODUCT", "EUCLIDEAN", NULL};
	static const char *const goals[] = {"LATENCY", "RECALL", NULL};
	unsigned similarity, goal;
	TRY(take_word(arena, options, "similarity_function", similarities, &similarity));
	TRY(take_word(arena, options, "optimize_for", goals, &goal));
	*rules = (struct vector_rules){similarity, CONNECTIONS_USUAL, BUILD_BEAM_USUAL, goal == 1};
	option_map_take(arena, options, "source_model");
	TRY(take_count(arena, options, "maximum_node_connections", VECTOR_CONNECTIONS_MAX,
		       &rules->connections));
	return take_count(arena, options, "construction_beam_width", VECTOR_BUILD_BEAM_MAX,
			  &rules->build_beam);
}

struct error *
vector_options_take(struct arena *arena, struct option_map *options, const struct type *type,
		    struct table_index *index)
{
	size_t option_count = options->count;
	struct vector_rules rules;
	TRY(take_rules(arena, options, &rules));
	if (type->kind != TYPE_VECTOR || index->part != PART_WHOLE)
		return options->count == option_count
			       ? NULL
			       : error_invalid(arena, "CQL type %s cannot have vector options",
					       index->part == PART_WHOLE ? type_name(arena, type)
									 : "of a collection");
	if (type->parameters[0]->kind != TYPE_FLOAT)
		return error_invalid(
			arena,
			"SAI ANN indexes are only allowed on vector columns with float elements");
	if (type->dimension == 1 && rules.similarity == SIMILARITY_COSINE)
		return error_invalid(
			arena, "Cosine similarity is not supported for single-dimension vectors");
	if (type->dimension > VECTOR_DIMENSION_MAX)
		return error_invalid(arena, "An indexed vector can have at most %d dimensions",
				     VECTOR_DIMENSION_MAX);
	index->method = METHOD_VECTORS;
	index->vectors = rules;
	return NULL;
}
