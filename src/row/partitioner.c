#include "row/partitioner.h"

#include <ctype.h>

#include "base/md5.h"
#include "row/murmur3.h"

#define CLASS_PREFIX "org.apache.cassandra.dht."
#define SIGN_BIT ((uint64_t)1 << 63)
#define LARGEST_RANDOM_TOKEN ((uint128)1 << 127)

enum {
	SHARD_IGNORED_BITS = 12
};

#define ROUND ((uint64_t)1 << (64 - SHARD_IGNORED_BITS))

typedef unsigned __int128 uint128;

static const char *const class_names[] = {
	[PARTITIONER_MURMUR3] = CLASS_PREFIX "Murmur3Partitioner",
	[PARTITIONER_RANDOM] = CLASS_PREFIX "RandomPartitioner",
	[PARTITIONER_BYTE_ORDERED] = CLASS_PREFIX "ByteOrderedPartitioner",
};

const char *
partitioner_name(enum partitioner partitioner)
{
	return class_names[partitioner];
}

bool
partitioner_parse(const char *name, enum partitioner *partitioner)
{
	for (size_t i = 0; i < ARRAY_SIZE(class_names); i++) {
		if (!strcmp(name, class_names[i]) ||
		    !strcmp(name, class_names[i] + strlen(CLASS_PREFIX))) {
			*partitioner = i;
			return true;
		}
	}
	return false;
}

static uint128
load_be128(const uint8_t *at)
{
	return (uint128)load_be64(at) << 64 | load_be64(at + 8);
}

static void
store_be128(uint8_t *at, uint128 value)
{
	store_be64(at, (uint64_t)(value >> 64));
	store_be64(at + 8, (uint64_t)value);
}

void
partition_store_token(enum partitioner partitioner, uint8_t *partition, size_t len)
{
	struct slice key =
		slice_skip(slice_of(partition, len), partitioner_prefix_size(partitioner));
	if (partitioner == PARTITIONER_MURMUR3) {
		/* The least token belongs to the empty key alone. */
		int64_t hash = murmur3_hash(key);
		int64_t token = key.len == 0 ? INT64_MIN : hash == INT64_MIN ? INT64_MAX : hash;
		store_be64(partition, (uint64_t)token ^ SIGN_BIT);
	} else if (partitioner == PARTITIONER_RANDOM) {
		md5(key, partition);
		if (partition[0] & 0x80)
			store_be128(partition, -load_be128(partition));
	}
}

static unsigned
prefix_shard(uint64_t prefix, unsigned shards)
{
	return (unsigned)((uint128)(prefix << SHARD_IGNORED_BITS) * shards >> 64);
}

unsigned
partition_shard(enum partitioner partitioner, struct slice partition, unsigned shards)
{
	return prefix_shard(key_prefix(partition_token(partitioner, partition)), shards);
}

struct slice
partition_shard_end(enum partitioner partitioner, struct arena *arena, struct slice key,
		    unsigned shards)
{
	uint64_t prefix = key_prefix(key);
	uint64_t within_round = stripe_of_shard(prefix_shard(prefix, shards), shards).end;
	uint64_t end;
	if (shards == 1 || __builtin_add_overflow(prefix & ~(ROUND - 1), within_round, &end))
		return SLICE_NULL;

	size_t len = MAX(partitioner_prefix_size(partitioner), 8);
	uint8_t *bytes = arena_calloc(arena, len, 1);
	store_be64(bytes, end);
	/* A short key counts as padded with zeros, so it belongs after the boundary. */
	while (partitioner == PARTITIONER_BYTE_ORDERED && bytes[len - 1] == 0)
		len--;
	return slice_of(bytes, len);
}

struct stripe
stripe_of_shard(unsigned shard, unsigned shards)
{
	return (struct stripe){(ROUND * shard + shards - 1) / shards,
			       (ROUND * (shard + 1) + shards - 1) / shards};
}

unsigned
stripe_shard(struct stripe stripe, unsigned shards)
{
	return prefix_shard(stripe.start, shards);
}

bool
stripe_has(struct stripe stripe, struct slice partition)
{
	uint64_t offset = key_prefix(partition) % ROUND;
	return offset >= stripe.start && offset < stripe.end;
}

struct slice
stripe_next_key(struct stripe stripe, struct arena *arena, struct slice key)
{
	uint64_t prefix = key_prefix(key), next = prefix - prefix % ROUND + stripe.start;
	if (next <= prefix && __builtin_add_overflow(next, ROUND, &next))
		return SLICE_NULL;
	uint8_t *bytes = arena_alloc(arena, sizeof(next));
	store_be64(bytes, next);
	/* Without its trailing zeros, which a short key counts as having. */
	return slice_of(bytes, sizeof(next) - (size_t)__builtin_ctzll(next) / 8);
}

struct slice
token_successor(enum partitioner partitioner, struct arena *arena, struct slice token)
{
	uint8_t *next = (uint8_t *)arena_string(arena, token);
	if (partitioner == PARTITIONER_BYTE_ORDERED)
		return slice_of(next, token.len + 1);
	for (size_t i = token.len; i-- > 0;)
		if (++next[i] != 0)
			return slice_of(next, token.len);
	return SLICE_NULL;
}

static struct slice
murmur3_token(struct arena *arena, int64_t value)
{
	uint8_t *token = arena_alloc(arena, 8);
	store_be64(token, (uint64_t)value ^ SIGN_BIT);
	return slice_of(token, 8);
}

static struct slice
random_token(struct arena *arena, uint128 value)
{
	uint8_t *token = arena_alloc(arena, 16);
	store_be128(token, MIN(value, LARGEST_RANDOM_TOKEN));
	return slice_of(token, 16);
}

struct slice
token_to_value(enum partitioner partitioner, struct arena *arena, struct slice token)
{
	if (partitioner == PARTITIONER_BYTE_ORDERED)
		return token;
	if (partitioner == PARTITIONER_MURMUR3)
		return murmur3_token(arena, (int64_t)key_prefix(token));
	uint8_t *padded = arena_calloc(arena, 17, 1);
	slice_store(padded + 1, partition_token(partitioner, token));
	struct slice value = slice_of(padded, 17);
	while (value.len > 1 && value.ptr[0] == 0 && value.ptr[1] < 0x80)
		value = slice_skip(value, 1);
	return value;
}

struct slice
token_from_value(enum partitioner partitioner, struct arena *arena, struct slice value)
{
	if (partitioner == PARTITIONER_BYTE_ORDERED)
		return value;
	if (partitioner == PARTITIONER_MURMUR3)
		return murmur3_token(arena, value.len ? (int64_t)key_prefix(value) : INT64_MIN);
	uint128 number = 0;
	for (size_t i = 0; i < value.len && value.ptr[0] < 0x80; i++)
		number = number >> 120 ? LARGEST_RANDOM_TOKEN : number << 8 | value.ptr[i];
	return random_token(arena, number);
}

const char *
token_format(enum partitioner partitioner, struct arena *arena, struct slice token)
{
	if (partitioner == PARTITIONER_MURMUR3)
		return arena_printf(arena, "%lld", (long long)(key_prefix(token) ^ SIGN_BIT));
	if (partitioner == PARTITIONER_BYTE_ORDERED) {
		struct buffer text = buffer_in(arena);
		buffer_put_hex(&text, token);
		return buffer_string(&text);
	}
	ASSERT(token.len >= 16);
	char *digits = (char *)arena_calloc(arena, 40, 1) + 39;
	uint128 number = load_be128(token.ptr);
	do
		*--digits = (char)('0' + (int)(number % 10));
	while ((number /= 10) != 0);
	return digits;
}

static bool
parse_decimal(const char *text, uint128 largest, uint128 *number)
{
	*number = 0;
	for (const char *at = text; *at != '\0'; at++) {
		if (!isdigit((uint8_t)*at) || *number > largest / 10)
			return false;
		*number = *number * 10 + (unsigned)(*at - '0');
	}
	return *text != '\0' && *number <= largest;
}

static bool
parse_hex(struct arena *arena, const char *text, struct slice *bytes)
{
	size_t digits = strlen(text);
	if (digits % 2 != 0 || strspn(text, "0123456789abcdefABCDEF") != digits)
		return false;
	uint8_t *out = arena_alloc(arena, digits / 2);
	for (size_t i = 0; i < digits; i += 2)
		out[i / 2] = (uint8_t)strtoul((char[]){text[i], text[i + 1], '\0'}, NULL, 16);
	*bytes = slice_of(out, digits / 2);
	return true;
}

bool
token_parse(enum partitioner partitioner, struct arena *arena, const char *text,
	    struct slice *token)
{
	if (partitioner == PARTITIONER_BYTE_ORDERED)
		return parse_hex(arena, text, token);
	uint128 number;
	if (partitioner == PARTITIONER_RANDOM) {
		if (!parse_decimal(text, LARGEST_RANDOM_TOKEN, &number))
			return false;
		*token = random_token(arena, number);
		return true;
	}
	bool negative = *text == '-';
	if (!parse_decimal(text + negative, (uint128)INT64_MAX + negative, &number))
		return false;
	*token = murmur3_token(arena, (int64_t)(uint64_t)(negative ? -number : number));
	return true;
}
