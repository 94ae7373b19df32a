/* timeuuid.h: version 1 UUIDs. A tick is 100 ns, counted from 1582-10-15. */
#pragma once
#include "base/bytes.h"
#include "base/uuid.h"

#define TIMEUUID_UNIX_EPOCH_TICKS 0x01B21DD213814000
/** The sign bits of the last eight bytes, which timeuuids compare as signed. */
#define TIMEUUID_TAIL_SIGNS UINT64_C(0x8080808080808080)

/** @tail is the last eight bytes: variant, clock sequence and node. */
struct uuid timeuuid_from_ticks(uint64_t ticks, uint64_t tail);
/** From microseconds since 1970; @random gives the clock sequence and node. */
struct uuid timeuuid_from_micros(int64_t micros, uint64_t random);
/** The first and last, in timeuuid order, of a millisecond since 1970. */
struct uuid timeuuid_min(int64_t millis);
struct uuid timeuuid_max(int64_t millis);

uint64_t timeuuid_ticks(struct uuid uuid);
/** Since 1970. */
int64_t timeuuid_millis(struct uuid uuid);
