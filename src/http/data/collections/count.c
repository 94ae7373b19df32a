/* count.c: countDocuments and estimatedDocumentCount. */
#include <math.h>

#include "http/data/collections/commands.h"
#include "http/data/collections/cursor.h"

enum {
	COUNT_MAX = 1000000,
	SAMPLE_SIZE = 4096,
	BATCH_SIZE = 1024,
};

/* Counts up to @limit. @reached is the start of the last one's token. */
static struct error *
count_up_to(struct doc_cursor *cursor, size_t limit, size_t *count, uint64_t *reached)
{
	for (*count = 0; *count < limit && !cursor->has_ended;) {
		SCOPED(arena_free) struct arena batch = {0};
		found_list found;
		TRY(error_copy(
			cursor->collection.call->arena,
			doc_cursor_next(cursor, &batch, MIN(limit - *count, BATCH_SIZE), &found)));
		data_call_hold_little(cursor->collection.call);
		*count += found.count;
		if (found.count > 0)
			*reached = key_prefix(found.items[found.count - 1].stored.partition);
	}
	return NULL;
}

struct error *
documents_count(struct data_call *call)
{
	struct doc_cursor cursor;
	size_t count;
	uint64_t reached;
	TRY(doc_cursor_open(call, 0, &cursor));
	TRY(count_up_to(&cursor, COUNT_MAX + 1, &count, &reached));
	json_add_count(&call->status, "count", MIN(count, COUNT_MAX));
	if (count > COUNT_MAX)
		json_add_boolean(&call->status, "moreData", true);
	return NULL;
}

/* Tokens are uniform, so the part of the ring that the first documents take tells how many follow.
 */
struct error *
documents_estimate_count(struct data_call *call)
{
	struct doc_cursor cursor;
	size_t count;
	uint64_t reached = 0;
	TRY(doc_cursor_open(call, 0, &cursor));
	enum partitioner partitioner = cursor.collection.partitioner;
	TRY(count_up_to(&cursor, partitioner == PARTITIONER_BYTE_ORDERED ? SIZE_MAX : SAMPLE_SIZE,
			&count, &reached));
	double ring = partitioner == PARTITIONER_RANDOM ? 0x1p63 : 0x1p64;
	double estimate = (double)count * ring / (double)MAX(reached, SAMPLE_SIZE * 4U);
	json_add_count(&call->status, "count",
		       cursor.has_ended ? count : (uint64_t)round(estimate));
	return NULL;
}
