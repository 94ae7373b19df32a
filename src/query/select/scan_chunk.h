/* scan_chunk.h: a scan's reads: how large each is, and its turn among the shard's large reads. */
#pragma once
#include "query/select/scan.h"

struct scan_memory {
	struct arena chunk;
	struct arena row;
	/* The cursor's bytes, once the chunk that held them is gone. */
	struct buffer partition;
	struct buffer position;
};

/** Made when it is first needed. */
static inline struct scan_memory *
scan_memory(struct scan *scan)
{
	if (scan->memory == NULL) {
		struct arena *arena = scan->request->arena;
		scan->memory = arena_new(arena, struct scan_memory);
		scan->memory->partition = scan->memory->position = buffer_in(arena);
	}
	return scan->memory;
}

static inline bool
cursor_ends_partition(const struct read_cursor *cursor)
{
	return cursor->position.len == 0;
}

/** Read on from the scan's progress, for a caller that may take @wanted more rows. Yields. */
MUST_USE struct error *scan_read_chunk(struct scan *scan, uint32_t wanted);
/** If it has one. */
void scan_give_up_place(struct scan *scan);
