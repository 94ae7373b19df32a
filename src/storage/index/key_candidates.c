/* key_candidates.c: a key stream as the candidates of a search that is ordered by key. */
#include "storage/index/key_stream.h"

struct key_candidates {
	struct candidates base;
	struct key_stream *stream;
	const struct search *search;
	struct buffer target;
	struct buffer partition;
	struct buffer place;
	bool is_in_last_keys; /* The target is within a range of keys that has no end. */
};

/* Whether the search's keys have the stream's. If not, the target is the next that they have. */
static bool
enter_keys(struct key_candidates *self, bool *has_ended)
{
	const struct search *search = self->search;
	row_key_split(self->stream->key, &self->partition);
	size_t at = search_find_keys(search, buffer_slice(&self->partition));
	*has_ended = at == search->key_count;
	if (*has_ended)
		return false;
	self->is_in_last_keys = slice_is_null(search->keys[at].end);
	if (slice_compare(buffer_slice(&self->partition), search->keys[at].start) >= 0)
		return true;
	self->target.len = 0;
	row_key_put_bound(&self->target, search->keys[at].start);
	return false;
}

static struct error *
next_candidate(struct candidates *base, struct slice *place)
{
	struct key_candidates *self = container_of(base, struct key_candidates, base);
	struct key_stream *stream = self->stream;
	struct buffer *target = &self->target;
	*place = SLICE_NULL;
	for (bool has_ended = false;;) {
		TRY(key_stream_seek(stream, buffer_slice(target)));
		if (slice_is_null(stream->key))
			return NULL;
		if (self->is_in_last_keys || enter_keys(self, &has_ended))
			break;
		if (has_ended)
			return NULL;
	}
	if (stream->is_open) {
		row_key_split(stream->key, &self->partition);
		struct slice partition = buffer_slice(&self->partition);
		target->len = 0;
		row_key_put_bound(target, partition);
		buffer_put_be16(target, 1);
		*place = place_set(&self->place, SLICE_EMPTY, partition, POSITION_OF_STATIC_ROW);
		return NULL;
	}
	buffer_set(target, stream->key);
	target->data[target->len - 1]++;
	self->place.len = 0;
	entry_put(&self->place, (struct entry){SLICE_EMPTY, stream->key});
	*place = buffer_slice(&self->place);
	return NULL;
}

static void
close_candidates(__attribute__((unused)) struct candidates *base)
{
}

struct candidates *
key_stream_candidates(struct arena *arena, struct key_stream *stream, const struct search *search)
{
	struct key_candidates *self = arena_alloc(arena, sizeof(*self));
	*self = (struct key_candidates){
		.base = {next_candidate, close_candidates},
		.stream = stream,
		.search = search,
		.target = buffer_in(arena),
		.partition = buffer_in(arena),
		.place = buffer_in(arena),
	};
	if (!slice_is_null(search->after))
		buffer_put(&self->target, entry_parse(search->after).row);
	else if (search->key_count > 0)
		row_key_put_bound(&self->target, search->keys[0].start);
	return &self->base;
}
