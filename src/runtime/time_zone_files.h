/* time_zone_files.h: the system's time zone database, read once before the cores start. */
#pragma once
#include "base/arena.h"
#include "base/hash_map.h"
#include "runtime/core.h"

#define TIME_ZONE_DIRECTORY "/usr/share/zoneinfo"

/** Immutable, so every core may read it. */
struct time_zone_files {
	struct arena arena;
	struct hash_map by_name; /* To a struct slice. */
};

/** Leaves out what it cannot read. Blocks; needs no running core. */
struct time_zone_files time_zone_files_load(const char *directory);
void time_zone_files_free(struct time_zone_files *files);

/** The running host's file for a zone such as Europe/Paris; null if there is none. */
static inline struct slice
time_zone_file(struct slice name)
{
	const struct time_zone_files *files = running_core ? running_core->time_zones : NULL;
	const struct slice *file = files ? hash_map_get(&files->by_name, name) : NULL;
	return file ? *file : SLICE_NULL;
}
