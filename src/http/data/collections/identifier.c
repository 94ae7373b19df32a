#include "http/data/collections/identifier.h"

#include "http/data/collections/tree.h"
#include "runtime/clock.h"
#include "runtime/random.h"
#include "types/timeuuid.h"

/* Seconds, and then eight random bytes. */
static struct slice
new_object_id(struct arena *arena)
{
	uint8_t bytes[12];
	store_be32(bytes, (uint32_t)(clock_wall_us() / 1000000));
	random_bytes(bytes + 4, sizeof(bytes) - 4);
	struct buffer text = buffer_in(arena);
	buffer_put_hex(&text, slice_of(bytes, sizeof(bytes)));
	return buffer_slice(&text);
}

/* RFC 9562: versions 6 and 7 begin with 60 bits of time, which the version's four interrupt. */
static struct uuid
new_uuid(enum id_type type)
{
	struct uuid uuid = random_uuid();
	if (type != ID_UUID_V6 && type != ID_UUID_V7)
		return uuid;
	uint64_t micros = (uint64_t)clock_wall_us(), version = type == ID_UUID_V6 ? 6 : 7;
	uint64_t time = type == ID_UUID_V6 ? micros * 10 + TIMEUUID_UNIX_EPOCH_TICKS
					   : micros / 1000 << 12 | (micros % 1000 << 12) / 1000;
	store_be64(uuid.bytes, time >> 12 << 16 | version << 12 | (time & 0xFFF));
	return uuid;
}

struct json *
identifier_new(struct arena *arena, enum id_type type)
{
	if (type == ID_OBJECT_ID)
		return json_wrap(arena, "$objectId",
				 json_new(arena, JSON_STRING, new_object_id(arena)));
	const char *text = arena_strdup(arena, uuid_format(new_uuid(type)).text);
	struct json *string = json_new(arena, JSON_STRING, slice_of_string(text));
	return type == ID_STRING ? string : json_wrap(arena, "$uuid", string);
}
