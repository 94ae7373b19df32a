/* damage.h: one sector of a stopped node's files goes bad. */
#pragma once
#include "sim/disks/rig.h"

enum damage_kind {
	DAMAGE_FLIPPED,
	DAMAGE_ZEROED,
	DAMAGE_UNREADABLE,
	/* These two strike the whole 4 KiB around the sector. */
	DAMAGE_FROM_SAME_FILE,
	DAMAGE_FROM_LIKE_FILE,
	DAMAGE_KIND_COUNT,
};

struct disk_image {
	VEC(struct stored_file {
		const char *path;
		struct slice bytes;
	}) files;
	/* All that hold anything, and some of those that are zeros. */
	VEC(struct stored_sector {
		size_t file;
		uint64_t offset;
	}) sectors;
};

struct disk_image disk_image_take(struct rig *rig);
void damage_play(struct rig *rig, const struct disk_image *image, enum damage_kind kind,
		 size_t sector);
