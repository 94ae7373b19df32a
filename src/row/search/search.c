#include "row/search/search.h"

enum {
	SHARE_MARGIN_ROWS = 16
};

static int
compare_starts(const void *a, const void *b)
{
	return slice_compare(((const struct key_range *)a)->start,
			     ((const struct key_range *)b)->start);
}

void
search_name_partitions(struct arena *arena, struct search *search, const struct slice *partitions,
		       size_t count)
{
	struct key_range *keys = arena_array(arena, struct key_range, count);
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct key_range){
			partitions[i],
			slice_of(arena_string(arena, partitions[i]), partitions[i].len + 1)};
	qsort(keys, count, sizeof(*keys), compare_starts);
	search->keys = keys;
	search->key_count = count;
	search->names_partitions = true;
}

size_t
search_find_keys(const struct search *search, struct slice partition)
{
	size_t low = 0;
	for (size_t high = search->key_count; low < high;) {
		size_t middle = (low + high) / 2;
		struct slice end = search->keys[middle].end;
		if (!slice_is_null(end) && slice_compare(end, partition) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
ranges_hold(const struct read_command *command, struct slice position)
{
	for (size_t low = 0, high = command->range_count; low < high;) {
		size_t middle = (low + high) / 2;
		if (slice_compare(position, command->ranges[middle].start) < 0)
			high = middle;
		else if (slice_compare(position, command->ranges[middle].end) > 0)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

bool
search_covers(const struct search *search, struct slice partition, struct slice position)
{
	size_t at = search_find_keys(search, partition);
	return at < search->key_count && slice_compare(partition, search->keys[at].start) >= 0 &&
	       (row_key_is_wide(position) || ranges_hold(&search->read, position));
}

struct part_reader {
	struct reader in;
	struct hit hit; /* Its place is null at the end. */
};

static void
advance(struct part_reader *part)
{
	if (!hit_read(&part->in, &part->hit))
		part->hit.place = SLICE_NULL;
}

static bool
precedes(const struct search *search, struct slice place, struct slice other)
{
	return !slice_is_null(place) &&
	       (slice_is_null(other) || search_compare(search, place, other) < 0);
}

static struct slice
end_of_place(struct arena *arena, const struct search *search, struct slice place)
{
	struct entry entry = entry_parse(place);
	if (!row_key_is_wide(entry.row))
		return place;
	struct buffer partition = buffer_in(arena), end = buffer_in(arena);
	row_key_split(entry.row, &partition);
	return place_set(&end, entry.term, buffer_slice(&partition), search_partition_end(search));
}

struct search_result
search_results_merge(struct arena *arena, const struct search *search,
		     const struct search_result *parts, size_t count)
{
	if (count == 1)
		return parts[0];
	struct search_result merged = {0};
	struct part_reader *readers = arena_array(arena, struct part_reader, count + 1);
	for (size_t i = 0; i < count; i++) {
		readers[i].in = reader_of(parts[i].hits);
		advance(&readers[i]);
		if (precedes(search, parts[i].last, merged.last))
			merged.last = parts[i].last;
	}
	struct buffer hits = buffer_in(arena);
	for (struct slice previous = SLICE_NULL;;) {
		struct part_reader *first = readers;
		for (size_t i = 1; i < count; i++)
			if (precedes(search, readers[i].hit.place, first->hit.place))
				first = &readers[i];
		struct slice place = first->hit.place;
		if (slice_is_null(place) || precedes(search, merged.last, place))
			break;
		if (!slice_equal(place, previous)) {
			if (merged.count >= search->read.row_limit ||
			    hits.len > search->read.byte_limit) {
				merged.last = end_of_place(arena, search, previous);
				break;
			}
			hit_write(&hits, first->hit);
			merged.count++;
		}
		previous = place;
		advance(first);
	}
	merged.hits = buffer_slice(&hits);
	return merged;
}

uint32_t
search_share_of_limit(const struct search *search, size_t count)
{
	uint64_t limit = search->read.row_limit;
	return (uint32_t)MIN(limit, (limit + limit / 4) / MAX(count, 1U) + SHARE_MARGIN_ROWS);
}

struct error *
search_outdated(struct arena *arena)
{
	return error_invalid(arena, "An index or a column was dropped while the statement ran");
}
