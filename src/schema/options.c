#include "schema/options.h"

#include <strings.h>

#include "base/text_codec.h"

static const struct option_entry default_caching[] = {
	{"keys", "ALL"},
	{"rows_per_partition", "NONE"},
};

static const struct option_entry default_compaction[] = {
	{"class", "org.apache.cassandra.db.compaction.SizeTieredCompactionStrategy"},
	{"max_threshold", "32"},
	{"min_threshold", "4"},
};

static const struct option_entry default_compression[] = {
	{"chunk_length_in_kb", "16"},
	{"class", "org.apache.cassandra.io.compress.LZ4Compressor"},
};

const struct table_options table_options_default = {
	.additional_write_policy = "99p",
	.allow_auto_snapshot = true,
	.bloom_filter_fp_chance = 0.01,
	.caching = {default_caching, ARRAY_SIZE(default_caching)},
	.comment = "",
	.compaction = {default_compaction, ARRAY_SIZE(default_compaction)},
	.compression = {default_compression, ARRAY_SIZE(default_compression)},
	.crc_check_chance = 1.0,
	.gc_grace_seconds = 864000,
	.incremental_backups = true,
	.max_index_interval = 2048,
	.memtable = "default",
	.min_index_interval = 128,
	.read_repair = "BLOCKING",
	.speculative_retry = "99p",
};

void
table_options_write(struct buffer *out, const struct table_options *options)
{
	buffer_put_text(out, options->additional_write_policy);
	buffer_put_u8(out, options->allow_auto_snapshot);
	buffer_put_double(out, options->bloom_filter_fp_chance);
	option_map_write(out, options->caching);
	buffer_put_u8(out, options->cdc);
	buffer_put_text(out, options->comment);
	option_map_write(out, options->compaction);
	option_map_write(out, options->compression);
	buffer_put_double(out, options->crc_check_chance);
	buffer_put_le32(out, (uint32_t)options->default_time_to_live);
	option_map_write(out, options->extensions);
	buffer_put_le32(out, (uint32_t)options->gc_grace_seconds);
	buffer_put_u8(out, options->incremental_backups);
	buffer_put_le32(out, (uint32_t)options->max_index_interval);
	buffer_put_text(out, options->memtable);
	buffer_put_le32(out, (uint32_t)options->memtable_flush_period_in_ms);
	buffer_put_le32(out, (uint32_t)options->min_index_interval);
	buffer_put_text(out, options->read_repair);
	buffer_put_text(out, options->speculative_retry);
}

void
table_options_read(struct reader *in, struct arena *arena, struct table_options *options)
{
	options->additional_write_policy = reader_text(in, arena);
	options->allow_auto_snapshot = reader_u8(in);
	options->bloom_filter_fp_chance = reader_double(in);
	options->caching = option_map_read(in, arena);
	options->cdc = reader_u8(in);
	options->comment = reader_text(in, arena);
	options->compaction = option_map_read(in, arena);
	options->compression = option_map_read(in, arena);
	options->crc_check_chance = reader_double(in);
	options->default_time_to_live = (int32_t)reader_le32(in);
	options->extensions = option_map_read(in, arena);
	options->gc_grace_seconds = (int32_t)reader_le32(in);
	options->incremental_backups = reader_u8(in);
	options->max_index_interval = (int32_t)reader_le32(in);
	options->memtable = reader_text(in, arena);
	options->memtable_flush_period_in_ms = (int32_t)reader_le32(in);
	options->min_index_interval = (int32_t)reader_le32(in);
	options->read_repair = reader_text(in, arena);
	options->speculative_retry = reader_text(in, arena);
}

/* Takes "99p" or "10ms", and returns what follows it. */
static const char *
parse_threshold(const char *text, struct coordination_options *parsed)
{
	char *unit;
	double number = strtod(text, &unit);
	if (*unit == 'm' || *unit == 'M') {
		parsed->speculation = SPECULATE_FIXED;
		parsed->speculation_delay_ms = number;
	} else {
		parsed->speculation = SPECULATE_PERCENTILE;
		parsed->speculation_percentile = number;
	}
	return unit + strcspn(unit, ",");
}

struct coordination_options
coordination_options_parse(const struct table_options *options)
{
	struct coordination_options parsed = {
		.blocking_read_repair = strcasecmp(options->read_repair, "NONE") != 0,
	};
	const char *text = options->speculative_retry;
	if (strcasecmp(text, "NEVER") == 0 || strcasecmp(text, "NONE") == 0) {
		parsed.speculation = SPECULATE_NEVER;
	} else if (strcasecmp(text, "ALWAYS") == 0) {
		parsed.speculation = SPECULATE_ALWAYS;
	} else if (strncasecmp(text, "MIN(", 4) == 0 || strncasecmp(text, "MAX(", 4) == 0) {
		const char *rest = parse_threshold(text + 4, &parsed);
		if (*rest == ',')
			parse_threshold(rest + 1, &parsed);
		parsed.speculation =
			strncasecmp(text, "MIN", 3) == 0 ? SPECULATE_MIN : SPECULATE_MAX;
	} else {
		parse_threshold(text, &parsed);
	}
	return parsed;
}
