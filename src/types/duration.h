/* duration.h: the duration type. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

/** No two parts have opposite signs. */
struct duration {
	int32_t months;
	int32_t days;
	int64_t nanoseconds;
};

/** Reads 1h30m, P1DT2H, P2W and P0001-02-03T04:05:06, each with an optional minus sign. */
MUST_USE struct error *duration_parse(struct arena *arena, struct slice text,
				      struct duration *duration);
void duration_put_text(struct buffer *out, struct duration duration);

struct slice value_of_duration(struct arena *arena, struct duration duration);
MUST_USE struct error *duration_validate(struct arena *arena, struct slice value);
/** @value is valid. */
struct duration value_as_duration(struct slice value);

static inline bool
duration_is_negative(struct duration duration)
{
	return duration.months < 0 || duration.days < 0 || duration.nanoseconds < 0;
}
