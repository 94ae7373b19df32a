#include "replica/repair/place.h"

enum place_form {
	PLACE_WHOLE,
	PLACE_IN_SAME_PARTITION,
	PLACE_JUST_AFTER,
	PLACE_LAST,
};

struct place
place_copy(struct arena *arena, struct place place)
{
	return (struct place){arena_copy(arena, place.partition),
			      arena_copy(arena, place.position)};
}

static struct slice
successor(struct arena *arena, struct slice bytes)
{
	return slice_of(arena_string(arena, bytes), bytes.len + 1);
}

struct place
place_after(struct arena *arena, struct place place)
{
	return (struct place){arena_copy(arena, place.partition), successor(arena, place.position)};
}

struct place
place_after_partition(struct arena *arena, struct place place)
{
	return place_of_key(successor(arena, place.partition));
}

void
place_write(struct buffer *out, struct place place, struct place previous)
{
	struct slice position = place.position;
	if (slice_is_null(place.partition)) {
		buffer_put_u8(out, PLACE_LAST);
	} else if (!slice_equal(place.partition, previous.partition)) {
		buffer_put_u8(out, PLACE_WHOLE);
		buffer_put_sized(out, place.partition);
		buffer_put_sized(out, position);
	} else if (position.len == previous.position.len + 1 &&
		   position.ptr[position.len - 1] == 0 &&
		   slice_starts_with(position, previous.position)) {
		buffer_put_u8(out, PLACE_JUST_AFTER);
	} else {
		buffer_put_u8(out, PLACE_IN_SAME_PARTITION);
		buffer_put_sized(out, position);
	}
}

struct place
place_read(struct reader *in, struct arena *arena, struct place previous)
{
	enum place_form form = reader_u8(in);
	if (form == PLACE_LAST)
		return place_of_key(SLICE_NULL);
	if (form == PLACE_JUST_AFTER)
		return (struct place){previous.partition, successor(arena, previous.position)};
	struct slice partition = form == PLACE_WHOLE ? reader_sized(in) : previous.partition;
	return (struct place){partition, reader_sized(in)};
}
