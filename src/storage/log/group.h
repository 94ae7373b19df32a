/*
 * group.h: the commit log's unit of writing. A segment is a run of groups, each padded to a
 * multiple of DISK_ALIGNMENT, and then whatever the file held before.
 *
 *    0 le32 format version      16 le32 payload bytes     24 le64 first sequence
 *    4 le32 "MLOG"              20 le32 durable offset    32 le64 prior sequence
 *    8 le64 checksum            40 payload = sized(record)*, record = sized(mutation)*
 *
 * The checksum covers all that follows it, and is seeded with the segment's salt and the group's
 * offset, so that nothing left from the file's earlier use passes.
 */
#pragma once
#include "base/reader.h"
#include "runtime/disk.h"

enum {
	LOG_FORMAT_VERSION = 1,
	GROUP_HEADER_BYTES = 40,
	GROUP_PAYLOAD_MAX_BYTES = 256 << 20,
};

struct group_header {
	uint32_t version;
	uint32_t payload_bytes;
	/* The segment was durable up to here when this group was sent to the disk. */
	uint32_t durable_offset;
	uint64_t first_sequence; /* Of its first record; the others count on from it. */
	uint64_t prior_sequence; /* Of the record before it. Failed writes leave gaps. */
};

static inline size_t
group_size(size_t payload_bytes)
{
	return align_up(GROUP_HEADER_BYTES + payload_bytes, DISK_ALIGNMENT);
}

/** Write the header and the padding around the payload in @group. */
void group_seal(uint8_t *group, struct group_header header, uint64_t salt, uint64_t offset);
/** False if the GROUP_HEADER_BYTES at @group cannot be a header. */
bool group_read_header(const uint8_t *group, struct group_header *header);
bool group_is_intact(const uint8_t *group, struct group_header header, uint64_t salt,
		     uint64_t offset);
