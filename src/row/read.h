/* read.h: what a read asks for, what it gets, and how a row stream answers it. */
#pragma once
#include "row/image.h"

/** How far a read has come. It does not depend on shards or nodes. */
struct read_cursor {
	struct slice partition; /* Null before the read has begun. */
	struct slice position;	/* The last one covered; null if the whole partition is. */
	uint32_t rows;		/* Live rows given from that partition so far. */
};

struct purge_limit;

#define READ_NO_LIMIT UINT32_MAX

/** Which tombstones a store leaves out, of those that it knows every replica to have. */
enum omission {
	OMIT_NONE,
	/* Agrees more often than the next, as replicas learn of a repair at different times. */
	OMIT_OLD_OR_MANY,
	OMIT_ALL,
};

struct read_command {
	struct uuid table;
	uint64_t generation;
	int64_t now; /* Unix seconds; decides what has expired. */

	struct slice partition; /* The one to read, or null to read keys. */
	struct key_range keys;
	const struct position_range *ranges; /* Ascending and disjoint, also when reversed. */
	size_t range_count;
	/* Not sent: if not null, the ranges can hold only this row, and no static row is wanted. */
	struct slice only_row;
	bool reversed;
	bool with_static_row;
	/* A live static row with no other live row in range is given, and counts as a row. */
	bool static_row_alone;
	/* Also give tombstones and expired cells, so that results can be merged. */
	bool with_tombstones;
	enum omission omission;
	int64_t omits_below; /* Only those with an earlier timestamp. */
	/* Not sent: the tombstones to leave out, whatever is known of them. May be NULL. */
	const struct purge_limit *omitted;
	uint32_t dead_limit; /* Likewise: if not 0, give up on a partition at so many dead_rows. */

	struct read_cursor after;
	uint32_t row_limit;	      /* Live rows; at least 1. */
	uint32_t partition_row_limit; /* At least 1. */
	uint32_t byte_limit;	      /* Stop once the image has passed this size. */
};

/**
 * Without tombstones, the image holds only live cells of live rows, and a partition with no
 * row but the static one stands for a row. Equal data gives equal bytes.
 */
struct read_result {
	struct slice image;
	uint32_t rows;
	bool more;		 /* It stopped at a limit; there may be nothing after. */
	struct read_cursor last; /* If more: where to go on from. */

	/* The rest is not sent to other nodes. */
	uint32_t dead_rows; /* Rows and range bounds that it passed over. */
	/* The dead things that no index could skip, and one place of many. */
	struct read_waste {
		uint64_t steps;
		struct slice partition;
	} waste;
};

/**
 * Answer @command from @stream, which runs in its direction. If @known is not NULL the stream
 * is complete only that far, and the read stops there. Yields if the stream does.
 */
MUST_USE struct error *read_execute(struct arena *arena, struct row_stream *stream,
				    const struct table *table, const struct read_command *command,
				    const struct read_cursor *known, struct read_result *result);

/** In the order that a read in direction @reversed reaches them. */
int read_cursor_compare(const struct read_cursor *a, const struct read_cursor *b, bool reversed);

/* For messages and paging state. Readers borrow from @in, and fail it if it is malformed. */
void read_cursor_write(struct buffer *out, const struct read_cursor *cursor);
void read_cursor_read(struct reader *in, struct read_cursor *cursor);
void read_command_write(struct buffer *out, const struct read_command *command);
void read_command_read(struct reader *in, struct arena *arena, struct read_command *command);
void read_result_write(struct buffer *out, const struct read_result *result);
void read_result_read(struct reader *in, bool reversed, struct read_result *result);
