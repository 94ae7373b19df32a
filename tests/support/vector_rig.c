#include "support/vector_rig.h"

#include <math.h>

#include "schema/draft.h"
#include "storage/index/search.h"

enum {
	TAG_COLUMN = 1,
	VECTOR_COLUMN = 2,
	CENTRES = 12,
	QUERIES = 30,
};

struct vector_rig *
vector_rig_new(enum similarity similarity)
{
	struct vector_rig *rig = xcalloc(1, sizeof(*rig));
	rig_init(&rig->store, "enabled=false");
	struct arena *arena = &rig->store.arena;
	struct table_draft draft =
		table_draft_describe(arena, "test", "rows", "k blob key, tag int");
	table_draft_add_column(&draft, "v",
			       type_vector(arena, type_native(TYPE_FLOAT), RIG_DIMENSION),
			       COLUMN_REGULAR);
	vec_push(arena, &draft.indexes,
		 (struct table_index){"by_v", 1, VECTOR_COLUMN, PART_WHOLE, DIALECT_SAI,
				      METHOD_VECTORS, .vectors = {similarity, 12, 32}});
	vec_push(arena, &draft.indexes,
		 (struct table_index){"by_tag", 2, TAG_COLUMN, PART_WHOLE, DIALECT_SAI});
	draft.last_index_id = 2;
	draft.generation = 1;
	draft.options = rig->store.table->options;
	struct table *table = table_build(&draft);
	table_unref(rig->store.table);
	rig->store.table = table;
	return rig;
}

void
vector_rig_free(struct vector_rig **rig)
{
	rig_free(&(*rig)->store);
	free(*rig);
}

static float
between_ones(struct prng *prng)
{
	return (float)(int32_t)prng_next(prng) / (float)INT32_MAX;
}

void
vector_rig_draw(struct vector_rig *rig, float *elements)
{
	struct prng centre = {1000 * (1 + prng_below(&rig->prng, CENTRES))};
	for (int i = 0; i < RIG_DIMENSION; i++)
		elements[i] = between_ones(&centre) + 3 * between_ones(&rig->prng) / (float)(2 + i);
}

void
vector_rig_fill(struct vector_rig *rig, uint32_t first, uint32_t end)
{
	for (uint32_t row = first; row < end; row++) {
		rig->rows[row] = (struct modelled_vector){true, (int)(row % RIG_TAGS)};
		vector_rig_draw(rig, rig->rows[row].elements);
	}
}

static struct slice
words_of(struct arena *arena, const void *words, size_t count)
{
	struct buffer value = buffer_in(arena);
	for (size_t i = 0; i < count; i++)
		buffer_put_be32(&value, load_le32((const uint8_t *)words + 4 * i));
	return buffer_slice(&value);
}

static struct mutation
mutation_of(struct vector_rig *rig, struct arena *arena, uint32_t number)
{
	const struct modelled_vector *row = &rig->rows[number];
	int64_t now = clock_wall_us();
	struct mutation_builder builder =
		mutation_begin(arena, rig->store.table, numbered_partition(arena, number));
	struct cell cells[] = {
		{TAG_COLUMN, CELL_VALUE, now, .value = words_of(arena, &row->tag, 1)},
		{VECTOR_COLUMN, CELL_VALUE, now,
		 .value = words_of(arena, row->elements, RIG_DIMENSION)},
	};
	if (row->is_live)
		mutation_add_row(&builder, POSITION_OF_ONLY_ROW, &ROW_HEADER_EMPTY, cells, 2);
	else
		mutation_delete_partition(&builder, (struct tombstone){now, now / 1000000});
	return mutation_finish(&builder);
}

void
vector_rig_write(struct vector_rig *rig, uint32_t first, uint32_t end)
{
	fiber_sleep(MILLISECOND);
	while (first < end) {
		SCOPED(arena_free) struct arena arena = {0};
		struct mutation mutations[256];
		size_t count = 0;
		while (first < end && count < ARRAY_SIZE(mutations))
			mutations[count++] = mutation_of(rig, &arena, first++);
		assert_ok(store_write(rig->store.store, &arena, mutations, count));
	}
}

void
vector_rig_settle(struct vector_rig *rig)
{
	rig_flush(&rig->store);
	fiber_sleep(60 * SECOND);
}

struct search
vector_rig_search(struct vector_rig *rig, struct arena *arena, const float *query, int tag,
		  uint32_t limit)
{
	const struct table *table = rig->store.table;
	struct position_range *rows = arena_new(arena, struct position_range);
	struct key_range *keys = arena_new(arena, struct key_range);
	*rows = POSITION_RANGE_ALL;
	*keys = KEY_RANGE_ALL;
	struct search search = {
		table,
		.read = {table->id, .now = clock_wall_us() / 1000000, .ranges = rows,
			 .range_count = 1, .row_limit = limit, .byte_limit = MIB},
		.keys = keys,
		.key_count = 1,
		.predicate = tag == ANY_TAG
				     ? predicate_all(arena, NULL, 0)
				     : predicate_compare(
					       arena, term_source_of(table, &table->indexes[1]),
					       SLICE_NULL, COMPARE_EQ, words_of(arena, &tag, 1)),
	};
	assert_ok(nearest_ordering(arena, table, table->indexes,
				   words_of(arena, query, RIG_DIMENSION), limit, &search.ordering));
	return search;
}

static double
distance_of(const struct vector_rig *rig, const float *query, uint32_t row)
{
	double product = 0, apart = 0, length = 0, its_length = 0;
	for (size_t i = 0; i < RIG_DIMENSION; i++) {
		double element = rig->rows[row].elements[i];
		product += element * query[i];
		apart += (element - query[i]) * (element - query[i]);
		length += element * element;
		its_length += (double)query[i] * query[i];
	}
	enum similarity similarity = rig->store.table->indexes->vectors.similarity;
	return similarity == SIMILARITY_EUCLIDEAN ? apart
	       : similarity == SIMILARITY_COSINE  ? 2 - product / sqrt(length * its_length)
						  : -product;
}

static bool
is_match(const struct vector_rig *rig, uint32_t row, int tag)
{
	return rig->rows[row].is_live && (tag == ANY_TAG || rig->rows[row].tag == tag);
}

/* The distance of the last of the nearest. */
static double
expect_rows(struct vector_rig *rig, struct arena *arena, const float *query, int tag,
	    uint32_t limit, size_t *count)
{
	double *nearest = arena_array(arena, double, RIG_VECTORS_MAX + 1);
	*count = 0;
	for (uint32_t row = 0; row < RIG_VECTORS_MAX; row++) {
		if (!is_match(rig, row, tag))
			continue;
		double distance = distance_of(rig, query, row);
		size_t at = *count;
		for (; at > 0 && nearest[at - 1] > distance; at--)
			nearest[at] = nearest[at - 1];
		nearest[at] = distance;
		*count += *count < limit;
	}
	return nearest[*count - 1];
}

static uint32_t
row_of(struct arena *arena, struct slice place)
{
	struct buffer partition = buffer_in(arena);
	row_key_split(entry_parse(place).row, &partition);
	uint32_t low = 0;
	for (uint32_t step = RIG_VECTORS_MAX / 2; step > 0; step /= 2)
		if (slice_compare(numbered_partition(arena, low + step),
				  buffer_slice(&partition)) <= 0)
			low += step;
	return low;
}

double
vector_rig_recall(struct vector_rig *rig, const float *query, int tag, uint32_t limit,
		  uint32_t page_rows)
{
	SCOPED(arena_free) struct arena arena = {0};
	size_t expected, count = 0, found = 0;
	double furthest = expect_rows(rig, &arena, query, tag, limit, &expected),
	       previous = -INFINITY;
	bool *is_given = arena_array(&arena, bool, RIG_VECTORS_MAX);
	struct search search = vector_rig_search(rig, &arena, query, tag, limit);
	do {
		struct search_result result;
		search.read.row_limit = (uint32_t)MIN(page_rows, limit - count);
		assert_ok(
			store_search(rig->store.store, &arena, SEARCH_FOR_HITS, &search, &result));
		struct reader in = reader_of(result.hits);
		for (struct hit hit; hit_read(&in, &hit); count++) {
			uint32_t row = row_of(&arena, hit.place);
			double distance = distance_of(rig, query, row);
			assert_true(is_match(rig, row, tag) && !is_given[row]);
			assert_true(distance >= previous - 1e-12 * fabs(distance));
			is_given[row] = true;
			previous = distance;
			found += distance <= furthest + 1e-12 * fabs(furthest);
		}
		search.after = result.last;
	} while (!slice_is_null(search.after) && count < limit);
	assert_int_equal(count, expected);
	return (double)found / (double)expected;
}

double
vector_rig_mean_recall(struct vector_rig *rig, int tag)
{
	double sum = 0;
	for (size_t i = 0; i < QUERIES; i++) {
		float query[RIG_DIMENSION];
		vector_rig_draw(rig, query);
		sum += vector_rig_recall(rig, query, tag, 10, i % 4 ? 10 : 3);
	}
	return sum / QUERIES;
}
