#include "types/timeuuid.h"

enum {
	TICKS_PER_MICRO = 10,
	TICKS_PER_MILLI = 10000,
};

struct uuid
timeuuid_from_ticks(uint64_t ticks, uint64_t tail)
{
	struct uuid uuid;
	store_be32(uuid.bytes, (uint32_t)ticks);
	store_be16(uuid.bytes + 4, (uint16_t)(ticks >> 32));
	store_be16(uuid.bytes + 6, (uint16_t)(0x1000 | (ticks >> 48 & 0x0fff)));
	store_be64(uuid.bytes + 8, tail);
	return uuid;
}

struct uuid
timeuuid_from_micros(int64_t micros, uint64_t random)
{
	/* RFC 4122: the variant, and the multicast bit that marks a node id as made up. */
	uint64_t tail = random >> 2 | UINT64_C(0x8000010000000000);
	return timeuuid_from_ticks((uint64_t)micros * TICKS_PER_MICRO + TIMEUUID_UNIX_EPOCH_TICKS,
				   tail);
}

static uint64_t
ticks_of_millis(int64_t millis)
{
	return (uint64_t)millis * TICKS_PER_MILLI + TIMEUUID_UNIX_EPOCH_TICKS;
}

struct uuid
timeuuid_min(int64_t millis)
{
	return timeuuid_from_ticks(ticks_of_millis(millis), TIMEUUID_TAIL_SIGNS);
}

struct uuid
timeuuid_max(int64_t millis)
{
	return timeuuid_from_ticks(ticks_of_millis(millis) + TICKS_PER_MILLI - 1,
				   ~TIMEUUID_TAIL_SIGNS);
}

uint64_t
timeuuid_ticks(struct uuid uuid)
{
	return (uint64_t)(load_be16(uuid.bytes + 6) & 0x0fff) << 48 |
	       (uint64_t)load_be16(uuid.bytes + 4) << 32 | load_be32(uuid.bytes);
}

int64_t
timeuuid_millis(struct uuid uuid)
{
	return (int64_t)timeuuid_ticks(uuid) / TICKS_PER_MILLI -
	       TIMEUUID_UNIX_EPOCH_TICKS / TICKS_PER_MILLI;
}
