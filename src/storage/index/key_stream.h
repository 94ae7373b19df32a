/*
 * key_stream.h: the rows that indexes propose for a predicate, in key order. Each test is the union
 * over all memtables and files before tests are intersected, as a row's cells may lie in several.
 */
#pragma once
#include "storage/index/snapshot.h"

struct key_stream {
	struct slice key; /* A row key (row/search/entry.h); null past the end. */
	bool is_open;	  /* Every later row of that partition is proposed too. */
};

/** Indexes serve each test of @predicate, which has no NOT. Close it even on failure. Yields. */
MUST_USE struct error *key_stream_open(struct index_snapshot *snapshot, struct arena *arena,
				       const struct search *search,
				       const struct predicate *predicate,
				       struct key_stream **stream);
/** For SCOPED(); it may be NULL. */
void key_stream_close(struct key_stream **stream);

/** To the least key from @target on that is proposed. Targets ascend. Yields. */
MUST_USE struct error *key_stream_seek(struct key_stream *stream, struct slice target);
/** Let targets begin anew. */
void key_stream_rewind(struct key_stream *stream);

/** What @stream proposes within the keys of @search and beyond its cursor. Borrows both. */
struct candidates *key_stream_candidates(struct arena *arena, struct key_stream *stream,
					 const struct search *search);
