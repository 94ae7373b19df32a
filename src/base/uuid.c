#include "base/uuid.h"

#include "base/bytes.h"
#include "base/hex_digit.h"
#include "base/md5.h"

static struct uuid
with_version(struct uuid uuid, uint8_t version)
{
	uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | version << 4;
	uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
	return uuid;
}

struct uuid
uuid_from_random(uint64_t high, uint64_t low)
{
	struct uuid uuid;
	store_be64(uuid.bytes, high);
	store_be64(uuid.bytes + 8, low);
	return with_version(uuid, 4);
}

struct uuid
uuid_from_name(struct slice name)
{
	struct uuid uuid;
	md5(name, uuid.bytes);
	return with_version(uuid, 3);
}

static bool
dash_precedes(size_t byte)
{
	return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

bool
uuid_parse(struct slice text, struct uuid *uuid)
{
	if (text.len != sizeof(struct uuid_text) - 1)
		return false;
	const uint8_t *at = text.ptr;
#pragma GCC unroll 16
	for (size_t i = 0; i < sizeof(uuid->bytes); i++, at += 2) {
		if (dash_precedes(i) && *at++ != '-')
			return false;
		unsigned byte = hex_pair_value(at);
		if (byte > UINT8_MAX)
			return false;
		uuid->bytes[i] = (uint8_t)byte;
	}
	return true;
}

struct uuid_text
uuid_format(struct uuid uuid)
{
	struct uuid_text result;
	char *at = result.text;
	static const char digits[] = "0123456789abcdef";
	for (size_t i = 0; i < sizeof(uuid.bytes); i++) {
		if (dash_precedes(i))
			*at++ = '-';
		*at++ = digits[uuid.bytes[i] >> 4];
		*at++ = digits[uuid.bytes[i] & 0x0f];
	}
	*at = '\0';
	return result;
}
