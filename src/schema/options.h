/* options.h: what follows WITH in a definition, as it is read back. */
#pragma once
#include "schema/option_map.h"

enum {
	TTL_SECONDS_MAX = 20 * 365 * 24 * 60 * 60
};

/** Checked, and spelled as system_schema.tables shows them, before they get here. */
struct table_options {
	const char *additional_write_policy;
	bool allow_auto_snapshot;
	double bloom_filter_fp_chance;
	struct option_map caching;
	bool cdc;
	const char *comment;
	struct option_map compaction;
	struct option_map compression;
	double crc_check_chance;
	int32_t default_time_to_live;
	struct option_map extensions; /* Values in hexadecimal, without 0x. */
	int32_t gc_grace_seconds;
	bool incremental_backups;
	int32_t max_index_interval;
	const char *memtable;
	int32_t memtable_flush_period_in_ms;
	int32_t min_index_interval;
	const char *read_repair;
	const char *speculative_retry;
};

/** Cassandra's. */
extern const struct table_options table_options_default;

void table_options_write(struct buffer *out, const struct table_options *options);
void table_options_read(struct reader *in, struct arena *arena, struct table_options *options);

enum speculation {
	SPECULATE_NEVER,
	SPECULATE_ALWAYS,
	SPECULATE_PERCENTILE,
	SPECULATE_FIXED,
	SPECULATE_MIN, /* The sooner of the percentile and the delay. */
	SPECULATE_MAX,
};

/** The options that a coordinator acts on, parsed. */
struct coordination_options {
	bool blocking_read_repair;
	enum speculation speculation;
	double speculation_percentile;
	double speculation_delay_ms;
};

struct coordination_options coordination_options_parse(const struct table_options *options);
