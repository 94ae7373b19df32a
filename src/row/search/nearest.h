/*
 * nearest.h: ordering rows by how near their vectors are to a given one, which is the argument.
 *
 * A row's term is its distance: |a - b|², 2 - 2 cos(a, b) or -2 a·b. Every machine works out the
 * same bits. Vectors are in wire form.
 */
#pragma once
#include "row/mutation.h"
#include "row/search/search.h"

/** NULL if @column has no vector index. */
const struct table_index *nearest_index_of(const struct table *table, const struct column *column);

/**
 * The ordering from @vector (borrowed) outwards, or why @index cannot compare with it. @depth is
 * how many rows all pages together will take: it decides how widely graphs are searched. With
 * READ_NO_LIMIT every vector is compared.
 */
MUST_USE struct error *nearest_ordering(struct arena *arena, const struct table *table,
					const struct table_index *index, struct slice vector,
					uint32_t depth, struct ordering *ordering);
/** What the similarity_ function of CQL gives, but for rounding, for the hit at @place. */
float nearest_similarity(const struct ordering *ordering, struct slice place);

/** Whether @value, which may be null, has the right size, is finite and can be compared. */
bool nearest_admits(const struct term_source *source, struct slice value);
/** Refuse any other, with the cause. */
MUST_USE struct error *nearest_check_vector(struct arena *arena, const struct term_source *source,
					    struct slice value);
/** The same for each vector that @mutation would give to an index. */
MUST_USE struct error *nearest_check_mutation(struct arena *arena, const struct table *table,
					      const struct mutation *mutation);

/** A number that orders as @distance does. A term is its eight bytes, big-endian. */
static inline uint64_t
nearest_rank(double distance)
{
	uint64_t bits;
	distance += 0.0; /* There is no -0 among ranks. */
	memcpy(&bits, &distance, sizeof(bits));
	return bits ^ ((uint64_t)((int64_t)bits >> 63) | (uint64_t)1 << 63);
}

static inline double
nearest_distance(uint64_t rank)
{
	uint64_t bits = rank >> 63 ? rank ^ (uint64_t)1 << 63 : ~rank;
	double distance;
	memcpy(&distance, &bits, sizeof(distance));
	return distance;
}
