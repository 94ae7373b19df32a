#include "query/select/sorter.h"

#include "types/ordered.h"

struct sorted_row {
	size_t key_size;
	size_t size;
	uint8_t bytes[]; /* The key, then the row. */
};

static void
keep_first(struct sorter *sorter, size_t count)
{
	while (sorter->rows.count > count) {
		struct sorted_row *row = sorter->rows.items[--sorter->rows.count];
		sorter->bytes -= sizeof(*row) + row->size;
		free(row);
	}
}

void
sorter_free(struct sorter *sorter)
{
	keep_first(sorter, 0);
	vec_free(&sorter->rows);
}

static int
compare_rows(const void *a, const void *b)
{
	const struct sorted_row *left = *(struct sorted_row *const *)a;
	const struct sorted_row *right = *(struct sorted_row *const *)b;
	return slice_compare(slice_of(left->bytes, left->key_size),
			     slice_of(right->bytes, right->key_size));
}

static void
sort_and_trim(struct sorter *sorter)
{
	if (sorter->rows.count > 1)
		qsort((void *)sorter->rows.items, sorter->rows.count, sizeof(*sorter->rows.items),
		      compare_rows);
	keep_first(sorter, sorter->limit);
}

struct error *
sorter_add(struct sorter *sorter, const struct select *select, const struct expr_context *row,
	   struct slice encoded)
{
	struct buffer key = buffer_in(row->arena);
	vec_for_each(column, &select->sort_columns) {
		struct slice value;
		TRY(expr_evaluate(column->selector, row, &value));
		/* A static row that stands alone comes first in clustering order. */
		buffer_put_u8(&key, slice_is_null(value) == select->command.reversed);
		ordered_encode(&key, column->selector->type, value, column->descending);
	}
	buffer_put_be64(&key, sorter->arrivals++);

	struct sorted_row *copy = xmalloc(sizeof(*copy) + key.len + encoded.len);
	*copy = (struct sorted_row){key.len, key.len + encoded.len};
	slice_store(slice_store(copy->bytes, buffer_slice(&key)), encoded);
	vec_push(NULL, &sorter->rows, copy);
	sorter->bytes += sizeof(*copy) + copy->size;
	if (sorter->rows.count / 2 >= sorter->limit)
		sort_and_trim(sorter);
	return NULL;
}

uint32_t
sorter_finish(struct sorter *sorter, struct buffer *out)
{
	sort_and_trim(sorter);
	buffer_reserve(out, sorter->bytes);
	vec_for_each(row, &sorter->rows)
		buffer_put(out,
			   slice_skip(slice_of((*row)->bytes, (*row)->size), (*row)->key_size));
	return (uint32_t)sorter->rows.count;
}
