/* storage_options.h: the table options that storage acts on, parsed. */
#pragma once
#include "schema/options.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_LZ4,
	COMPRESSION_ZSTD,
	COMPRESSION_SNAPPY,
	COMPRESSION_DEFLATE,
};

enum compaction_strategy {
	STRATEGY_SIZE_TIERED,
	STRATEGY_LEVELED,
	STRATEGY_UNIFIED,
	STRATEGY_TIME_WINDOW,
};

enum {
	UNIFIED_LEVELS = 32
};

struct leveled_options {
	uint64_t file_bytes;
	uint32_t fanout;
	bool moves_files; /* Up a level without rewriting them, where they overlap nothing. */
};

struct unified_options {
	int32_t scaling[UNIFIED_LEVELS]; /* T4 is 2, N is 0 and L10 is -8. */
	uint64_t flush_bytes;		 /* 0 to go by the flushes seen. */
	uint64_t target_file_bytes;
	uint64_t min_file_bytes;
	uint32_t base_file_count;
	double growth;
};

struct time_window_options {
	int64_t seconds;
	int64_t timestamps_per_second;
};

struct storage_options {
	int32_t gc_grace_seconds;
	int32_t default_time_to_live;
	double bloom_filter_fp_chance;

	enum compression compression;
	int compression_level; /* 0 for the codec's usual one. LZ4 has levels in its high mode. */
	uint32_t chunk_bytes;
	double min_compress_ratio;

	enum compaction_strategy strategy;
	bool compaction_enabled;
	bool logs_compactions;
	double tombstone_threshold;
	int64_t tombstone_compaction_interval;
	uint32_t min_threshold;
	uint32_t max_threshold;
	double bucket_low;
	double bucket_high;
	uint64_t min_sstable_size;
	struct leveled_options leveled;
	struct unified_options unified;
	struct time_window_options time_window;
};

struct storage_options storage_options_parse(const struct table_options *options);
