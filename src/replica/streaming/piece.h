/*
 * piece.h: a part of a table, described so that nodes with any numbers of shards mean the same by
 * it, and read in blocks of bounded size.
 */
#pragma once
#include "replica/message.h"

struct intake;
struct replica;

/** A place between two cells. A piece can be cut within a partition, and within a large row. */
struct piece_cursor {
	struct slice partition; /* Any key; null for the end of the ring. */
	struct slice
		position;  /* Empty for the partition's start; a bound; or, with a cell, a row. */
	struct slice cell; /* The big-endian column id, then the path. */
};

struct piece {
	struct uuid table;
	uint64_t generation;
	bool is_paxos; /* The table's Paxos state, not its rows. */
	struct stripe stripe;
	struct piece_cursor from;
	struct piece_cursor to;
};

/** The start of a piece. Replicas that hold the same have the same bytes, and none is shadowed. */
struct piece_block {
	bool is_last;
	struct piece_cursor next; /* Unless it is the last. */
	size_t size;		  /* Of the image. */
	uint8_t digest[DIGEST_BYTES];
	struct slice image;  /* Either of these may be null. */
	struct slice packed; /* The image under LZ4. */
};

/*
 * Both wait for the requests of earlier placements, so call them with the present one held. They
 * run as background work, and yield.
 */

/**
 * This shard's first @bytes or so of @piece; at most four times that, plus a cell. All of it is
 * durable, since another node may delete its own copy on the strength of the digest.
 */
MUST_USE struct error *piece_read(struct replica *replica, struct arena *arena,
				  const struct piece *piece, size_t bytes, uint64_t deadline,
				  struct piece_block *block);
/** Durably merge a valid @image into @piece's table, but for what @intake, if not NULL, takes. */
MUST_USE struct error *piece_write(struct replica *replica, struct arena *arena,
				   const struct piece *piece, struct slice image,
				   struct intake *intake, uint64_t deadline);

/** piece_read() from any ascending @stream of @table. Sets no digest. Yields if the stream does. */
MUST_USE struct error *piece_cut(struct arena *arena, const struct table *table,
				 struct row_stream *stream, const struct piece *piece, size_t bytes,
				 struct piece_block *block);

/** For piece_read() and piece_write(): drain, and find the table that stores @piece. Takes a
 * reference. Yields. */
MUST_USE struct error *piece_open(struct replica *replica, struct arena *arena,
				  const struct piece *piece, uint64_t deadline,
				  const struct table **table);
