#include "storage/index/feed.h"

#include "runtime/fiber.h"

struct error *
index_feed(struct row_stream *stream, row_visit_fn *visit, void *context)
{
	TRY(stream->ops->seek_partition(stream, SLICE_EMPTY));
	while (!slice_is_null(stream->partition)) {
		TRY(stream_rewind(stream));
		for (bool is_first = true; !slice_is_null(stream->fragment.position);) {
			if (!position_is_bound(stream->fragment.position)) {
				TRY(visit(context, stream->partition, stream->fragment, is_first));
				is_first = false;
			}
			TRY(stream->ops->next(stream));
			fiber_maybe_yield();
		}
		TRY(stream->ops->next_partition(stream));
	}
	return NULL;
}
