/* send.c: turning spans into mutations for a peer. */
#include "coordinator/repair/peer.h"

#include "replica/message.h"

/* A parcel leaves between partitions at the first size, and within one at the second. */
#define PARCEL_BYTES MIB
#define PARCEL_MAX_BYTES (4 * MIB)

enum {
	ITEM_OVERHEAD_BYTES = 32
};

struct parcel {
	const struct peer_repair *peer;
	struct arena arena;
	struct mutation_builder builder; /* With a null partition between partitions. */
	VEC(struct mutation) mutations;
	size_t bytes;
};

static void
parcel_free(struct parcel *parcel)
{
	arena_free(&parcel->arena);
}

static void
end_partition(struct parcel *parcel)
{
	if (!slice_is_null(parcel->builder.partition))
		vec_push(&parcel->arena, &parcel->mutations, mutation_finish(&parcel->builder));
	parcel->builder.partition = SLICE_NULL;
}

static struct error *
send_to_shard(struct parcel *parcel, uint16_t shard)
{
	const struct peer_repair *peer = parcel->peer;
	VEC(struct mutation) owned = {0};
	vec_for_each(mutation, &parcel->mutations) {
		if (partition_shard(peer->items->partitioner, mutation->partition,
				    peer->shard_count) == shard)
			vec_push(&parcel->arena, &owned, *mutation);
	}
	if (owned.count == 0)
		return NULL;
	RARE_PATH("repair: rows sent");
	struct buffer request = repair_message_begin(&parcel->arena, peer->items->table);
	mutations_write(&request, owned.items, owned.count);
	peer->totals->sent_bytes += request.len;
	struct slice reply;
	return repair_call(peer->repair, &parcel->arena,
			   (struct destination){peer->node, shard, peer->shard_count},
			   VERB_REPAIR_ROWS, buffer_slice(&request), &reply);
}

static struct error *
dispatch(struct parcel *parcel)
{
	end_partition(parcel);
	struct shard_range shards = overlapping_shards(core_index(), parcel->peer->shard_count);
	for (uint16_t shard = shards.first; shard <= shards.last; shard++)
		TRY(error_copy(parcel->peer->items->arena, send_to_shard(parcel, shard)));
	arena_reset(&parcel->arena);
	memset(&parcel->mutations, 0, sizeof(parcel->mutations));
	parcel->bytes = 0;
	return NULL;
}

/* Get the builder ready for @bytes more of @partition. */
static struct error *
make_room(struct parcel *parcel, struct slice partition, size_t bytes)
{
	bool is_same = slice_equal(parcel->builder.partition, partition);
	if (parcel->bytes > 0 &&
	    parcel->bytes + bytes > (is_same ? PARCEL_MAX_BYTES : PARCEL_BYTES))
		TRY(dispatch(parcel));
	if (!slice_equal(parcel->builder.partition, partition)) {
		end_partition(parcel);
		parcel->builder = mutation_begin(&parcel->arena, parcel->peer->items->table,
						 arena_copy(&parcel->arena, partition));
		parcel->bytes += partition.len;
	}
	parcel->bytes += bytes + ITEM_OVERHEAD_BYTES;
	return NULL;
}

static struct error *
add_row(struct parcel *parcel, struct place place, struct slice body)
{
	TRY(make_room(parcel, place.partition, place.position.len + body.len));
	vec_push(&parcel->arena, &parcel->builder.rows,
		 (struct fragment){arena_copy(&parcel->arena, place.position),
				   arena_copy(&parcel->arena, body)});
	return NULL;
}

/* A collection can grow a row past what one write holds. */
static struct error *
add_row_in_pieces(struct parcel *parcel, struct place place, struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	while (reader_left(&row.in) > 0) {
		SCOPED(arena_free) struct arena scratch = {0};
		VEC(struct cell) cells = {0};
		const uint8_t *start = row.in.at;
		for (struct cell cell;
		     (size_t)(row.in.at - start) < PARCEL_BYTES && row_reader_next(&row, &cell);)
			vec_push(&scratch, &cells, cell);
		struct buffer piece = buffer_in(&scratch);
		row_encode(&piece, &row.header, cells.items, cells.count);
		TRY(add_row(parcel, place, buffer_slice(&piece)));
	}
	return NULL;
}

static struct error *
add_item(struct parcel *parcel, const struct item_stream *items)
{
	if (items->at.position.len == 0) {
		TRY(make_room(parcel, items->at.partition, 0));
		struct reader in = reader_of(items->body);
		mutation_delete_partition(&parcel->builder, tombstone_read(&in));
	} else if (!position_is_bound(items->at.position)) {
		TRY(items->body.len > PARCEL_MAX_BYTES
			    ? add_row_in_pieces(parcel, items->at, items->body)
			    : add_row(parcel, items->at, items->body));
	}
	return NULL;
}

static struct slice
bound_at(struct arena *arena, struct slice position)
{
	return position_is_bound(position) ? arena_copy(arena, position)
					   : position_with_kind(arena, position, POSITION_BEFORE);
}

/* A range tombstone goes as a piece from each item to the next; the pieces join up again. */
static struct error *
add_piece(struct parcel *parcel, const struct item_stream *items, struct slice from)
{
	struct tombstone in_force = items_in_force(items);
	if (!tombstone_is_set(in_force))
		return NULL;
	TRY(make_room(parcel, items->at.partition, from.len + items->at.position.len));
	struct position_range piece = {bound_at(&parcel->arena, from),
				       bound_at(&parcel->arena, items->at.position)};
	mutation_delete_range(&parcel->builder, piece, in_force);
	return NULL;
}

static struct error *
add_span(struct parcel *parcel, struct item_stream *items, const struct span *span,
	 struct buffer *previous)
{
	TRY(items_advance(items, span->start));
	TRY(add_piece(parcel, items, span->start.position));
	while (place_is_before(items->at, span->end)) {
		if (items->body.len > 0)
			TRY(add_item(parcel, items));
		buffer_set(previous, items->at.position);
		TRY(items_next(items));
		TRY(add_piece(parcel, items, buffer_slice(previous)));
	}
	return NULL;
}

static struct error *
send_spans(const struct peer_repair *peer, const span_vec *spans)
{
	SCOPED(parcel_free) struct parcel parcel = {peer};
	struct buffer previous = buffer_in(peer->items->arena);
	if (spans->count > 0)
		TRY(items_seek(peer->items, spans->items[0].start));
	vec_for_each(span, spans)
		TRY(add_span(&parcel, peer->items, span, &previous));
	return dispatch(&parcel);
}

struct error *
peer_send(const struct peer_repair *peer, const span_vec *spans)
{
	/* Values go as they are: this node's clock may be ahead. */
	int64_t now = peer->items->rule.now;
	peer->items->rule.now = 0;
	struct error *error = send_spans(peer, spans);
	peer->items->rule.now = now;
	return error;
}
