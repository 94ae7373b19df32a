#include "storage/statistics/census.h"

#include "runtime/runtime.h"

#define STEP_BYTES MIB

static void
count_fragment(struct partition_measure *measure, struct fragment fragment, int64_t now)
{
	measure->bytes += fragment.position.len + fragment.body.len;
	if (position_is_bound(fragment.position)) {
		measure->tombstones += tombstone_is_set(bound_read(fragment.body).above);
		return;
	}
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, fragment.body);
	measure->rows++;
	measure->tombstones += summary.live_until <= now;
}

/* Sets the position if the step ends within the partition. */
static struct error *
measure_partition(struct census *census, struct row_stream *stream, size_t *step_bytes)
{
	struct partition_measure *measure = &census->measure;
	if (census->position.len > 0 &&
	    slice_equal(stream->partition, buffer_slice(&census->partition))) {
		TRY(stream->ops->seek(stream, buffer_slice(&census->position)));
	} else {
		*measure = (struct partition_measure){
			.bytes = stream->partition.len,
			.tombstones = tombstone_is_set(stream->partition_tombstone)};
		*step_bytes += stream->partition.len;
		TRY(stream_rewind(stream));
	}
	census->position.len = 0;
	int64_t now = clock_wall_us() / 1000000;
	for (size_t bytes = 0; !slice_is_null(stream->fragment.position);) {
		if (bytes >= STEP_BYTES) {
			buffer_set(&census->position, stream->fragment.position);
			return NULL;
		}
		size_t size = stream->fragment.position.len + stream->fragment.body.len;
		bytes += size;
		*step_bytes += size;
		count_fragment(measure, stream->fragment, now);
		fiber_maybe_yield();
		TRY(stream->ops->next(stream));
	}
	measure->partition = stream->partition;
	census->visit(census, measure);
	return NULL;
}

struct error *
census_step(struct census *census, struct arena *arena)
{
	SCOPED(stream_close) struct row_stream *stream = NULL;
	TRY(store_stream(census->store, arena, census->table, (struct stream_scope){0}, &stream));
	TRY(stream->ops->seek_partition(stream,
					arena_copy(arena, buffer_slice(&census->partition))));
	for (size_t bytes = 0; !slice_is_null(stream->partition) && bytes < STEP_BYTES;) {
		TRY(measure_partition(census, stream, &bytes));
		if (census->position.len > 0)
			break;
		fiber_maybe_yield();
		TRY(stream->ops->next_partition(stream));
	}
	census->is_finished = slice_is_null(stream->partition);
	if (!census->is_finished)
		buffer_set(&census->partition, stream->partition);
	return NULL;
}

void
census_free(struct census *census)
{
	buffer_free(&census->partition);
	buffer_free(&census->position);
}
