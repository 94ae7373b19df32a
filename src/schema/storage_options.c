#include "schema/storage_options.h"

#include <strings.h>

#include "schema/option_numbers.h"

#define BYTES_MAX 0x1p62
#define BASE_FILES_MAX 256 /* Every file stays open. */

/* Clamped, so that the caller's conversion to an integer is defined. */
static double
number_or(struct option_map map, const char *key, double absent, double min, double max)
{
	const char *text = option_map_get(map, key);
	double number = text ? strtod(text, NULL) : absent;
	return number >= min ? MIN(number, max) : absent;
}

static uint64_t
bytes_or(struct option_map map, const char *key, uint64_t absent)
{
	const char *text = option_map_get(map, key);
	double bytes;
	return text && text_to_bytes(text, &bytes) && bytes >= 0 ? (uint64_t)MIN(bytes, BYTES_MAX)
								 : absent;
}

static bool
has_word(struct option_map map, const char *key, const char *word)
{
	return strcasecmp(option_map_get(map, key) ?: "", word) == 0;
}

static bool
has_class(struct option_map map, const char *part)
{
	return strstr(option_map_get(map, "class") ?: "", part) != NULL;
}

static void
parse_compression(struct option_map map, struct storage_options *parsed)
{
	parsed->chunk_bytes = (uint32_t)(number_or(map, "chunk_length_in_kb", 16, 1, MIB) * KIB);
	parsed->min_compress_ratio = number_or(map, "min_compress_ratio", 1, 1, INT32_MAX);
	if (has_word(map, "enabled", "false"))
		return;
	if (has_class(map, "Zstd")) {
		parsed->compression = COMPRESSION_ZSTD;
		parsed->compression_level =
			(int)number_or(map, "compression_level", 0, INT32_MIN, INT32_MAX);
	} else if (has_class(map, "LZ4")) {
		parsed->compression = COMPRESSION_LZ4;
		if (has_word(map, "lz4_compressor_type", "high"))
			parsed->compression_level =
				(int)number_or(map, "lz4_high_compressor_level", 9, 1, INT32_MAX);
	} else if (has_class(map, "Snappy")) {
		parsed->compression = COMPRESSION_SNAPPY;
	} else if (has_class(map, "Deflate")) {
		parsed->compression = COMPRESSION_DEFLATE;
	}
}

static struct leveled_options
parse_leveled(struct option_map map)
{
	return (struct leveled_options){
		.file_bytes =
			(uint64_t)number_or(map, "sstable_size_in_mb", 160, 1, INT32_MAX) * MIB,
		.fanout = (uint32_t)number_or(map, "fanout_size", 10, 1, INT32_MAX),
		.moves_files = !has_word(map, "single_sstable_uplevel", "false"),
	};
}

/* The last of the list holds for all higher levels. */
static void
parse_scaling(const char *text, int32_t scaling[UNIFIED_LEVELS])
{
	for (size_t level = 0; level < UNIFIED_LEVELS; level++) {
		text += strspn(text, " ");
		if (*text == 'T' || *text == 'L')
			scaling[level] =
				(int32_t)(strtol(text + 1, NULL, 10) - 2) * (*text == 'T' ? 1 : -1);
		else
			scaling[level] = (int32_t)strtol(text, NULL, 10);
		const char *comma = strchr(text, ',');
		text = comma ? comma + 1 : text;
	}
}

static struct unified_options
parse_unified(struct option_map map)
{
	struct unified_options parsed = {
		.flush_bytes = bytes_or(map, "flush_size_override", 0),
		.target_file_bytes = bytes_or(map, "target_sstable_size", GIB),
		.min_file_bytes = bytes_or(map, "min_sstable_size", 100 * MIB),
		.base_file_count =
			(uint32_t)number_or(map, "base_shard_count", 4, 1, BASE_FILES_MAX),
		.growth = number_or(map, "sstable_growth", 0.333, 0, 100),
	};
	if (strchr(option_map_get(map, "sstable_growth") ?: "", '%') != NULL)
		parsed.growth /= 100;
	parse_scaling(option_map_get(map, "scaling_parameters") ?: "T4", parsed.scaling);
	return parsed;
}

static struct time_window_options
parse_time_window(struct option_map map)
{
	static const char unit[] = "compaction_window_unit", resolution[] = "timestamp_resolution";
	int64_t size = (int64_t)number_or(map, "compaction_window_size", 1, 1, INT32_MAX);
	return (struct time_window_options){
		.seconds = size * (has_word(map, unit, "MINUTES") ? 60
				   : has_word(map, unit, "HOURS") ? 3600
								  : 86400),
		.timestamps_per_second = has_word(map, resolution, "SECONDS")	     ? 1
					 : has_word(map, resolution, "MILLISECONDS") ? 1000
					 : has_word(map, resolution, "NANOSECONDS")  ? 1000000000
										     : 1000000,
	};
}

static void
parse_compaction(struct option_map map, struct storage_options *parsed)
{
	parsed->compaction_enabled = !has_word(map, "enabled", "false");
	parsed->logs_compactions = has_word(map, "log_all", "true");
	parsed->tombstone_threshold = number_or(map, "tombstone_threshold", 0.2, 0, INT32_MAX);
	parsed->tombstone_compaction_interval =
		(int64_t)number_or(map, "tombstone_compaction_interval", 86400, 0, INT32_MAX);
	parsed->min_threshold = (uint32_t)number_or(map, "min_threshold", 4, 2, INT32_MAX);
	parsed->max_threshold = (uint32_t)number_or(map, "max_threshold", 32, 2, INT32_MAX);
	parsed->bucket_low = number_or(map, "bucket_low", 0.5, 0, INT32_MAX);
	parsed->bucket_high = number_or(map, "bucket_high", 1.5, 0, INT32_MAX);
	parsed->min_sstable_size =
		(uint64_t)number_or(map, "min_sstable_size", 50 * MIB, 0, BYTES_MAX);
	if (has_class(map, "Leveled")) {
		parsed->strategy = STRATEGY_LEVELED;
		parsed->leveled = parse_leveled(map);
	} else if (has_class(map, "Unified")) {
		parsed->strategy = STRATEGY_UNIFIED;
		parsed->unified = parse_unified(map);
		parsed->max_threshold = (uint32_t)number_or(map, "max_sstables_to_compact",
							    INT32_MAX, 1, INT32_MAX);
	} else if (has_class(map, "TimeWindow")) {
		parsed->strategy = STRATEGY_TIME_WINDOW;
		parsed->time_window = parse_time_window(map);
	}
}

struct storage_options
storage_options_parse(const struct table_options *options)
{
	struct storage_options parsed = {
		.gc_grace_seconds = options->gc_grace_seconds,
		.default_time_to_live = options->default_time_to_live,
		.bloom_filter_fp_chance = options->bloom_filter_fp_chance,
	};
	parse_compression(options->compression, &parsed);
	parse_compaction(options->compaction, &parsed);
	return parsed;
}
