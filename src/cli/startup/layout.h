/* layout.h: the data directory's folders, and the file that says which there are. */
#pragma once
#include "runtime/disk.h"

struct layout {
	unsigned shards; /* The folders shard-0 and on. */

	/* While the number of shards changes; see startup_reshard(). */
	unsigned old_count; /* The folders old-0 and on. */
	bool is_renaming;   /* The shards' folders are becoming the next old ones. */
	uint64_t sequence;  /* Above that of any write so far. */
};

const char *layout_path(struct arena *arena, const char *directory);
const char *layout_shard_path(struct arena *arena, const char *directory, unsigned shard);
const char *layout_old_path(struct arena *arena, const char *directory, unsigned old);

/** False if @text is not what that file holds. */
bool layout_parse(struct slice text, struct layout *layout);
/** Durably. Yields. */
MUST_USE struct error *layout_write(struct arena *arena, const char *directory,
				    struct layout layout);
/** A directory with neither the file nor any data gets one for this many cores. Yields. */
MUST_USE struct error *layout_open(struct arena *arena, const char *directory,
				   struct layout *layout);
/** For a node whose metadata log, at @log_path, has no entry yet. Yields. */
MUST_USE struct error *layout_prepare_new(struct arena *arena, const char *directory,
					  const char *log_path, struct layout *layout);
/** For any other: fails if a folder is missing. Yields. */
MUST_USE struct error *layout_check(struct arena *arena, const char *directory,
				    struct layout layout);
