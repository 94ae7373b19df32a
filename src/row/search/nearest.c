#include "row/search/nearest.h"

#include <math.h>

#include "row/kernels/kernels.h"
#include "row/search/ranking.h"

const struct table_index *
nearest_index_of(const struct table *table, const struct column *column)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (table->indexes[i].column == column->id &&
		    table->indexes[i].method == METHOD_VECTORS)
			return &table->indexes[i];
	return NULL;
}

static bool
has_right_size(const struct term_source *source, struct slice value)
{
	return value.len == source->column->type->dimension * sizeof(float);
}

static bool
is_comparable(const struct term_source *source, double squared_length)
{
	return isfinite(squared_length) &&
	       (squared_length > 0 || source->index->vectors.similarity != SIMILARITY_COSINE);
}

bool
nearest_admits(const struct term_source *source, struct slice value)
{
	return has_right_size(source, value) &&
	       is_comparable(source, vector_sums_of(kernels_fastest(), value, value).aa);
}

struct error *
nearest_check_vector(struct arena *arena, const struct term_source *source, struct slice value)
{
	if (nearest_admits(source, value))
		return NULL;
	const struct column *column = source->column;
	if (!has_right_size(source, value))
		return error_invalid(arena, "Column %s takes vectors of %zu floats, not of %g",
				     column->name, column->type->dimension,
				     (double)value.len / sizeof(float));
	for (size_t i = 0; i < column->type->dimension; i++) {
		float element = vector_element(value.ptr, i);
		if (!isfinite(element))
			return error_invalid(
				arena,
				"Index %s cannot take the non-finite value at vector[%zu]=%s",
				source->index->name, i,
				isnan(element) ? "NaN"
				: element < 0  ? "-Infinity"
					       : "Infinity");
	}
	return error_invalid(arena,
			     "Zero vectors cannot be indexed or queried with cosine similarity, "
			     "which index %s uses",
			     source->index->name);
}

static bool
has_live_data(struct slice body)
{
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, body);
	return summary.live_until > 0;
}

/* A row whose key has such a vector, from before the index, can still be deleted. */
static struct error *
check_column(struct arena *arena, const struct table *table, struct term_source source,
	     const struct mutation *mutation)
{
	SCOPED(arena_free) struct arena scratch = {0};
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		if (position_is_bound(fragment.position))
			continue;
		struct keyed_row row = {image.partition, fragment.body, fragment};
		struct slice value = keyed_row_value(&scratch, table, source.index->partitioner,
						     source.column, &row);
		if (value.len > 0 && has_live_data(fragment.body))
			TRY(nearest_check_vector(arena, &source, value));
	}
	return NULL;
}

struct error *
nearest_check_mutation(struct arena *arena, const struct table *table,
		       const struct mutation *mutation)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (table->indexes[i].method == METHOD_VECTORS)
			TRY(check_column(arena, table, term_source_of(table, &table->indexes[i]),
					 mutation));
	return NULL;
}

struct error *
nearest_ordering(struct arena *arena, const struct table *table, const struct table_index *index,
		 struct slice vector, uint32_t depth, struct ordering *ordering)
{
	*ordering = (struct ordering){ORDER_BY_ANN, term_source_of(table, index),
				      .argument = vector, .depth = depth};
	return nearest_check_vector(arena, &ordering->source, vector);
}

float
nearest_similarity(const struct ordering *ordering, struct slice place)
{
	struct reader term = reader_of(entry_parse(place).term);
	double distance = nearest_distance(reader_be64(&term));
	enum similarity similarity = ordering->source.index->vectors.similarity;
	if (similarity == SIMILARITY_EUCLIDEAN)
		return (float)(1 / (1 + distance));
	return (float)((similarity == SIMILARITY_COSINE ? 1 : 0.5) - distance / 4);
}

static void
score_row(struct matcher *matcher, struct buffer *term)
{
	const struct search *search = matcher->search;
	const struct term_source *source = &search->ordering.source;
	struct slice value = keyed_row_value(&matcher->maker.scratch, search->table,
					     search->partitioner, source->column, matcher->row);
	if (!has_right_size(source, value))
		return;
	struct vector_sums sums =
		vector_sums_of(kernels_fastest(), search->ordering.argument, value);
	if (!is_comparable(source, sums.bb))
		return;
	enum similarity similarity = source->index->vectors.similarity;
	double distance = similarity == SIMILARITY_EUCLIDEAN ? sums.apart
			  : similarity == SIMILARITY_DOT_PRODUCT
				  ? -2 * sums.ab
				  : 2 - 2 * sums.ab / sqrt(sums.aa * sums.bb);
	buffer_put_be64(term, nearest_rank(distance));
}

const struct ranking ranking_nearest = {score_row, .proposes_bounds = true};
