/*
 * row.h: cells, tombstones and the encoded row, or "body".
 *
 * Mutations, the log, memtables, files and messages all hold the same bytes, and equal rows
 * have equal bytes. Timestamps are the client's, usually microseconds; times are Unix seconds.
 */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

#define NO_TIMESTAMP INT64_MIN

/** Shadows whatever has its timestamp or an earlier one. */
struct tombstone {
	int64_t timestamp;
	int64_t deleted_at;
};

#define NO_TOMBSTONE ((struct tombstone){NO_TIMESTAMP, 0})

static inline bool
tombstone_is_set(struct tombstone tombstone)
{
	return tombstone.timestamp != NO_TIMESTAMP;
}

static inline bool
tombstone_equal(struct tombstone a, struct tombstone b)
{
	return a.timestamp == b.timestamp && a.deleted_at == b.deleted_at;
}

static inline struct tombstone
tombstone_max(struct tombstone a, struct tombstone b)
{
	return (a.timestamp != b.timestamp ? a.timestamp > b.timestamp
					   : a.deleted_at > b.deleted_at)
		       ? a
		       : b;
}

/** One byte if it is not set. */
void tombstone_write(struct buffer *out, struct tombstone tombstone);

static inline struct tombstone
tombstone_read(struct reader *in)
{
	uint64_t time = reader_varint(in);
	return time ? (struct tombstone){(int64_t)reader_le64(in), (int64_t)(time - 1)}
		    : NO_TOMBSTONE;
}

enum cell_kind {
	CELL_VALUE,
	CELL_TOMBSTONE,	       /* With a TTL, it is what is left of an expired value. */
	CELL_COLUMN_TOMBSTONE, /* Has no path, and shadows the cells of a multi-cell column. */
	CELL_COUNTER,	       /* The path is a writer's id and the value a counter_share. */
};

/**
 * A multi-cell column has a cell for each element. Its path is the order-preserving form of the
 * set element, the map key or the list's time UUID, or a big-endian 16-bit field number. Where
 * that form is lossy, the value begins with the original, as buffer_put_sized() writes it.
 */
struct cell {
	uint32_t column; /* Its id. */
	enum cell_kind kind;
	int64_t timestamp;
	int64_t time;	   /* When it expires, or when it was deleted. Else 0. */
	uint32_t ttl;	   /* 0 if it does not expire. */
	struct slice path; /* Empty in a single-cell column. */
	struct slice value;
};

/** One writer's part of a counter, which adds total - baseline_total to its value. */
struct counter_share {
	uint64_t clock;
	int64_t total;
	uint64_t baseline_clock; /* What the latest delete saw. Each pair merges by its clock. */
	int64_t baseline_total;
};

enum {
	COUNTER_SHARE_MAX_BYTES = 4 * VARINT_MAX_BYTES
};

/** Returns the address after it. */
uint8_t *counter_share_store(uint8_t *at, struct counter_share share);
struct slice counter_share_encode(struct arena *arena, struct counter_share share);
struct counter_share counter_share_decode(struct slice value);

/** What INSERT leaves, so that a row lives with no cells. */
struct liveness {
	int64_t timestamp;
	int64_t expires_at;
	uint32_t ttl;
	/*
	 * The row is a view's, and this stands for the base cell that is in its key. The row lives
	 * only while this does, and a later version or view deletion replaces all of it. Otherwise
	 * a key that came back could show cells whose tombstones the base has purged since.
	 */
	bool is_version;
};

struct row_header {
	struct liveness liveness;
	struct tombstone deletion;
	/* Hides a view's whole row until a later liveness overrides it. */
	struct tombstone view_deletion;
	struct slice original_key; /* See position_original(). */
};

#define ROW_HEADER_EMPTY                                                                           \
	((struct row_header){{NO_TIMESTAMP, 0, 0}, NO_TOMBSTONE, NO_TOMBSTONE, SLICE_NULL})

/** Append a row whose @cells are distinct and in cell_compare() order. Nothing if it is empty. */
void row_encode(struct buffer *out, const struct row_header *header, const struct cell *cells,
		size_t count);

/** By column, then path. */
static inline int
cell_compare(const struct cell *a, const struct cell *b)
{
	return a->column != b->column ? COMPARE(a->column, b->column)
				      : slice_compare(a->path, b->path);
}

/** Walks a body, which may be empty. Safe on any bytes: it stops, and in.failed says so. */
struct row_reader {
	struct row_header header;
	struct reader in;
	int64_t base_timestamp;
};

void row_reader_open(struct row_reader *row, struct slice body);
/** False after the last cell. */
bool row_reader_next(struct row_reader *row, struct cell *cell);

#define NOT_PICKED UINT32_MAX

/** Which single-cell columns a reader wants: for each id, an index in its values or NOT_PICKED. */
struct value_picks {
	const uint32_t *by_id;
	uint32_t id_count;
};

/**
 * Set the picked @values that a live @body has, and stop once it has given @wanted. Returns its
 * original key. Quicker than a row_reader.
 */
struct slice row_pick_values(struct slice body, const struct value_picks *picks, size_t wanted,
			     struct slice *values);

/** The least timestamp in a valid @body. */
static inline int64_t
row_min_timestamp(struct slice body)
{
	return (int64_t)load_le64(body.ptr + 1);
}

/** Whether @body has only values, which all expire with its liveness or never. */
bool row_is_plain(struct slice body);

/** Whether @body is well formed, with its cells in order. */
bool row_is_valid(struct slice body);

/** What a file's index keeps about its rows. Start from ROW_SUMMARY_EMPTY. */
struct row_summary {
	int64_t min_timestamp;
	int64_t max_timestamp;
	int64_t live_until;   /* Latest expiry of live data: INT64_MAX if never, 0 if none. */
	int64_t min_deletion; /* Earliest deletion or expiry time: INT64_MAX if there is none. */
};

#define ROW_SUMMARY_EMPTY ((struct row_summary){INT64_MAX, INT64_MIN, 0, INT64_MAX})

void row_summary_add(struct row_summary *summary, struct slice body);
void row_summary_add_tombstone(struct row_summary *summary, struct tombstone tombstone);
