/*
 * segments.h: the commit log's files. They are reused, because a durable write over blocks that
 * were written before needs no journal commit. A background fiber keeps the next one ready.
 */
#pragma once
#include "runtime/runtime.h"
#include "storage/log/roster.h"

/** Named "ID-SALT.log", both in hexadecimal. Segments are written in the order of their ids. */
struct segment {
	uint64_t id;
	uint64_t salt;
	uint64_t last_sequence; /* Of a finished one. */
};

typedef VEC(struct segment) segment_vec;

struct segments {
	char *directory;
	size_t segment_bytes;
	size_t count_max; /* Spares are kept only while there are no more files than this. */
	struct core_hook *on_change; /* Armed when a spare is ready, or none can be made. */

	segment_vec finished; /* Oldest first. */
	segment_vec stale;    /* Hold nothing needed, and must be renamed before use. */
	segment_vec spares;
	struct file *next_file; /* Open on the first spare. */
	bool has_taken;
	uint64_t taken_id;
	struct roster roster;
	uint64_t next_id;
	uint64_t released_sequence;
	bool wants_spare;
	bool is_awaited;
	bool failed;
	struct arena failure_arena;
	struct error *failure;

	bool stopping;
	struct event work;
	struct wait_group keeper;
};

const char *segment_path(const struct segments *segments, struct arena *arena,
			 struct segment segment);

/**
 * Find the files in the directory, which is made if missing, and order them by id. Fails if one
 * that the roster names is not there. Yields.
 */
MUST_USE struct error *segments_list(struct segments *segments, struct arena *arena,
				     segment_vec *found);
/** Once finished and stale are filled in. */
void segments_start(struct segments *segments);
/** Also frees. Yields. */
void segments_stop(struct segments *segments);

/** Get a spare ready ahead of need, at leisure. */
void segments_want_spare(struct segments *segments);
/**
 * The next segment and its open file. If there is none yet, *@file is NULL and on_change will
 * run; an error (valid until the caller yields) says that the last attempt to make one failed.
 */
MUST_USE struct error *segments_take(struct segments *segments, struct segment *segment,
				     struct file **file);
/** Give back a taken segment that was written up to its last_sequence, or 0 if not at all. */
void segments_finish(struct segments *segments, struct segment segment);
/** Records up to @sequence are no longer needed. */
void segments_release(struct segments *segments, uint64_t sequence);
