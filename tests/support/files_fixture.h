/* files_fixture.h: a shard's files with one table, and a plain model of what is written to it. */
#pragma once
#include "row/mutation.h"
#include "storage/files/files.h"
#include "storage/store.h"
#include "support/simulate.h"

#define FIXTURE_DIRECTORY "/shard"

/** Make it with fixture_init(), change the table or the config, then open it. */
struct files_fixture {
	struct arena arena;
	struct table *table;
	struct files_config config;
	struct purge_facts facts;
	struct shard_files *shard;
	struct table_files *files;
};

/** Automatic compaction is off, and nothing may be purged. */
void fixture_init(struct files_fixture *fixture);
void fixture_free(struct files_fixture *fixture);
MUST_USE struct error *fixture_open(struct files_fixture *fixture);
void fixture_close(struct files_fixture *fixture);

/** As the next sequence. */
MUST_USE struct error *fixture_flush(struct files_fixture *fixture, struct slice image);
/** All of the table's runs, merged. */
struct row_stream *fixture_stream(struct files_fixture *fixture, struct arena *arena,
				  struct stream_scope scope);
/** Everything that is stored, dead or alive. */
MUST_USE struct error *fixture_dump(struct files_fixture *fixture, struct slice *image);
struct table_statistics fixture_statistics(const struct files_fixture *fixture);
/** The paths in its directory that end with @suffix. */
disk_listing fixture_paths(struct files_fixture *fixture, const char *suffix);

/* These ascend with their numbers. */
struct slice numbered_partition(struct arena *arena, uint32_t number);
struct slice numbered_position(struct arena *arena, uint32_t number, enum position_kind kind);
/** Append a row with one cell to an image. */
void image_add_numbered_row(struct buffer *image, uint32_t number, int64_t timestamp,
			    struct slice value);

enum {
	HISTORY_PARTITIONS = 48,
	HISTORY_ROWS = 12,
};

/** Batches of random writes and deletes, whose timestamps overlap those of their neighbours. */
struct history {
	size_t count;
	struct history_batch {
		struct slice image;
		int64_t min_timestamp_from_here;
		/* After this batch: the timestamp of each row's live value, or 0. */
		int64_t visible[HISTORY_PARTITIONS][HISTORY_ROWS];
	} * batches;
};

struct history history_generate(struct files_fixture *fixture, uint64_t seed, size_t count);
/** Flush the next batch. The fixture's facts say that the later ones are in memtables. */
MUST_USE struct error *history_flush(struct files_fixture *fixture, const struct history *history);
/** Assert that a scan and point reads show just the batches that the table says it has. */
void history_check(struct files_fixture *fixture, const struct history *history);
