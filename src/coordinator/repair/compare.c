/* compare.c: the way down a Merkle tree, a level for each round trip. */
#include "coordinator/repair/peer.h"

#include "replica/message.h"

enum {
	FAN_OUT = 16,
	LEVELS_ABOVE_ITEMS = 3,
	SPAN_COST_BYTES = 256, /* Of seeking one, for the throttle. */
	/* A peer gives up on a span that costs it this much more, and is asked item by item. */
	HEAVIER_FACTOR = 8,
	HEAVIER_SLACK = 16 << 10,
};

struct remote_digest {
	uint64_t hash;
	uint64_t shown;
	bool is_cut_short;
};

/* A shard owns the same fraction of every stretch of the ring. */
struct shard_range
overlapping_shards(unsigned shard, unsigned peer_shard_count)
{
	return (struct shard_range){
		(uint16_t)(shard * peer_shard_count / core_count()),
		(uint16_t)(((shard + 1) * peer_shard_count - 1) / core_count())};
}

static struct slice
request_for(const struct item_stream *items, struct arena *arena, const span_vec *spans)
{
	struct buffer out = repair_message_begin(arena, items->table);
	item_rule_write(&out, &items->rule);
	struct place previous = PLACE_FIRST;
	vec_for_each(span, spans) {
		if (span->differs)
			continue;
		place_write(&out, span->start, previous);
		place_write(&out, span->end, span->start);
		buffer_put_varint(&out, HEAVIER_FACTOR * span->digest.weight + HEAVIER_SLACK);
		previous = span->end;
	}
	return buffer_slice(&out);
}

/* Add up the answers of the peer's shards in @digests, which has a place for each span. */
static struct error *
ask(const struct peer_repair *peer, struct arena *arena, const span_vec *spans,
    struct remote_digest *digests)
{
	struct slice request = request_for(peer->items, arena, spans);
	struct shard_range shards = overlapping_shards(core_index(), peer->shard_count);
	for (uint16_t shard = shards.first; shard <= shards.last; shard++) {
		struct slice reply;
		TRY(repair_call(peer->repair, arena,
				(struct destination){peer->node, shard, peer->shard_count},
				VERB_REPAIR_DIGESTS, request, &reply));
		peer->totals->sent_bytes += request.len + reply.len;
		struct reader in = reader_of(reply);
		for (size_t i = 0; i < spans->count; i++) {
			if (spans->items[i].differs)
				continue;
			digests[i].hash += reader_le64(&in);
			uint64_t count = reader_varint(&in);
			digests[i].shown += count / 2;
			digests[i].is_cut_short |= count % 2;
		}
		if (!reader_finished(&in))
			return message_malformed(arena);
	}
	return NULL;
}

static bool
digests_match(struct digest own, struct remote_digest theirs)
{
	return !theirs.is_cut_short && theirs.hash == own.hash && theirs.shown == own.shown;
}

struct error *
peer_matches(const struct peer_repair *peer, struct span span, bool *matches)
{
	struct remote_digest theirs = {0};
	TRY(ask(peer, peer->items->arena, &(span_vec){.items = &span, .count = 1}, &theirs));
	*matches = digests_match(span.digest, theirs);
	return NULL;
}

/* Append what to ask or send next for @span, which the peer has as @theirs. */
static struct error *
descend(struct item_stream *items, struct span span, struct remote_digest theirs, unsigned level,
	span_vec *below)
{
	uint64_t shown = span.digest.shown;
	if (!span.differs && digests_match(span.digest, theirs))
		return NULL;
	if (span.differs || shown == 1 || level > LEVELS_ABOVE_ITEMS ||
	    (theirs.shown == 0 && !theirs.is_cut_short)) {
		span.differs = true;
		vec_push(items->arena, below, span);
		return NULL;
	}
	RARE_PATH("repair: span split");
	bool is_far_off = theirs.is_cut_short ||
			  MAX(shown, theirs.shown) - MIN(shown, theirs.shown) > shown / FAN_OUT;
	bool by_item = is_far_off || shown <= FAN_OUT || level == LEVELS_ABOVE_ITEMS;
	return spans_split(items, &span, by_item ? 0 : span.digest.weight / FAN_OUT, below);
}

static bool
has_unasked(const span_vec *spans)
{
	vec_for_each(span, spans) {
		if (!span->differs)
			return true;
	}
	return false;
}

struct error *
peer_find_differences(const struct peer_repair *peer, const span_vec *spans, span_vec *differences)
{
	struct item_stream *items = peer->items;
	*differences = *spans;
	for (unsigned level = 0; has_unasked(differences); level++) {
		SCOPED(arena_free) struct arena scratch = {0};
		span_vec above = *differences;
		struct remote_digest *theirs =
			arena_array(&scratch, struct remote_digest, above.count);
		vec_for_each(span, &above) {
			if (level > 0 && !span->differs)
				peer->totals->compared_bytes +=
					span->digest.weight + SPAN_COST_BYTES;
		}
		TRY(error_copy(items->arena, ask(peer, &scratch, &above, theirs)));
		*differences = (span_vec){0};
		TRY(items_seek(items, above.items[0].start));
		for (size_t i = 0; i < above.count; i++)
			TRY(descend(items, above.items[i], theirs[i], level, differences));
	}
	return NULL;
}
