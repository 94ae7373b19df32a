#include "storage/log/group.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	MAGIC = 0x474f4c4d,
	CHECKED_FROM = 16
};

static uint64_t
checksum(const uint8_t *group, struct group_header header, uint64_t salt, uint64_t offset)
{
	return XXH3_64bits_withSeed(group + CHECKED_FROM,
				    GROUP_HEADER_BYTES - CHECKED_FROM + header.payload_bytes,
				    (salt + offset) ^ (uint64_t)header.version << 32);
}

void
group_seal(uint8_t *group, struct group_header header, uint64_t salt, uint64_t offset)
{
	size_t used = GROUP_HEADER_BYTES + header.payload_bytes;
	memset(group + used, 0, group_size(header.payload_bytes) - used);
	store_le32(group, header.version);
	store_le32(group + 4, MAGIC);
	store_le32(group + 16, header.payload_bytes);
	store_le32(group + 20, header.durable_offset);
	store_le64(group + 24, header.first_sequence);
	store_le64(group + 32, header.prior_sequence);
	store_le64(group + 8, checksum(group, header, salt, offset));
}

bool
group_read_header(const uint8_t *group, struct group_header *header)
{
	*header = (struct group_header){
		.version = load_le32(group),
		.payload_bytes = load_le32(group + 16),
		.durable_offset = load_le32(group + 20),
		.first_sequence = load_le64(group + 24),
		.prior_sequence = load_le64(group + 32),
	};
	return load_le32(group + 4) == MAGIC && header->payload_bytes <= GROUP_PAYLOAD_MAX_BYTES;
}

bool
group_is_intact(const uint8_t *group, struct group_header header, uint64_t salt, uint64_t offset)
{
	return load_le64(group + 8) == checksum(group, header, salt, offset);
}
