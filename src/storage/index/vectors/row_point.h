/* row_point.h: what a vector index keeps of a row. */
#pragma once
#include <xxhash.h>

#include "storage/index/vectors/section.h"

/** It lies in @maker until that is next used. */
static inline struct row_point
row_point_of(struct term_maker *maker, const struct table *table, const struct table_index *index,
	     const struct keyed_row *row)
{
	struct term_source source = term_source_of(table, index);
	struct slice vector =
		keyed_row_value(&maker->scratch, table, index->partitioner, source.column, row);
	if (!nearest_admits(&source, vector))
		return (struct row_point){0};
	maker->bytes.len = maker->value.len = 0;
	float *point = (float *)buffer_reserve(
		&maker->value, code_bytes_of(source.column->type->dimension) * sizeof(float));
	point_of_vector(index->vectors.similarity, vector, point);
	row_key_put(&maker->bytes, row->partition, row->fragment.position);
	return (struct row_point){point, weight_of_vector(index->vectors.similarity, vector),
				  (uint32_t)XXH3_64bits(vector.ptr, vector.len),
				  buffer_slice(&maker->bytes)};
}
