"""Random table options. Each has values that are likely to be taken, then some that are not."""

STRAYS = ("-1", "0", "1.5", "'x'", "''", "true", "{}", "{'x': 1}", "99999999999")
SIMPLE = {
    "additional_write_policy": ("'99p'", "'NEVER'", "'10ms'", "'always'"),
    "allow_auto_snapshot": ("true", "false", "'false'"),
    "bloom_filter_fp_chance": ("0.1", "1", "0.001", "'0.5'", "1e-9"),
    "caching": ("{'keys': 'NONE'}", "{'rows_per_partition': 10}", "{'rows_per_partition': 'all'}"),
    "cdc": ("false",),
    "comment": ("'it''s'", "$$two\nlines$$", "5"),
    "crc_check_chance": ("0.5", "1", "0"),
    "default_time_to_live": ("0", "100000", "630720000", "630720001"),
    "gc_grace_seconds": ("0", "3600", "'10'"),
    "incremental_backups": ("true", "false"),
    "max_index_interval": ("64", "128", "4096"),
    "memtable": ("'default'",),
    "memtable_flush_period_in_ms": ("0", "3600000"),
    "min_index_interval": ("1", "256", "4096"),
    "read_repair": ("'NONE'", "'blocking'"),
    "speculative_retry": ("'none'", "'95PERCENTILE'", "'99.5p'", "'1.5ms'", "'max(50ms,99p)'"),
}
ANY_STRATEGY = {
    "enabled": ("true", "'false'"),
    "min_threshold": ("2", "6", "40"),
    "max_threshold": ("3", "64"),
    "tombstone_threshold": ("0.3", "'1'"),
    "tombstone_compaction_interval": ("3600",),
    "unchecked_tombstone_compaction": ("true", "'FALSE'"),
    "only_purge_repaired_tombstones": ("true",),
    "provide_overlapping_tombstones": ("'row'", "'CELL'", "'NONE'"),
}
SIZE_TIERS = {"bucket_low": ("0.4", "2"), "bucket_high": ("1.8", "0.2"), "min_sstable_size": ("9",)}
STRATEGIES = {
    "SizeTiered": SIZE_TIERS,
    "Leveled": {"sstable_size_in_mb": ("1", "200"), "fanout_size": ("5",)},
    "TimeWindow": {
        "compaction_window_unit": ("'DAYS'", "'HOURS'", "'hours'", "'SECONDS'"),
        "compaction_window_size": ("1", "7"),
        "timestamp_resolution": ("'MILLISECONDS'", "'DAYS'"),
        "expired_sstable_check_frequency_seconds": ("60",),
    },
    "Unified": {
        "scaling_parameters": ("'T4'", "'L10, N, T8'", "'-2'", "'T1'"),
        "target_sstable_size": ("'1GiB'", "'100MiB'", "'1KiB'"),
        "base_shard_count": ("1", "8"),
        "sstable_growth": ("0.5", "'50%'"),
    },
}
ANY_COMPRESSOR = {
    "chunk_length_in_kb": ("4", "64", "3"),
    "min_compress_ratio": ("0", "1.5", "0.5"),
    "enabled": ("true", "false"),
}
COMPRESSORS = {
    "LZ4": {"lz4_compressor_type": ("'high'", "'fast'"), "lz4_high_compressor_level": ("9", "20")},
    "Zstd": {"compression_level": ("1", "22", "23")},
    "Snappy": {},
    "Deflate": {},
}


def _value(rng, likely):
    return rng.choice(likely if rng.random() < 0.85 else STRAYS)


def _class_and_options(rng, classes, suffix, common):
    name = rng.choice(list(classes))
    choices = common | classes[name if rng.random() < 0.9 else rng.choice(list(classes))]
    entries = [f"'class': '{name}{suffix}'"] * (rng.random() < 0.97)
    for option in rng.sample(list(choices), rng.choice((0, 1, 1, 2))):
        entries.append(f"'{option}': {_value(rng, choices[option])}")
    return "{" + ", ".join(entries) + "}"


def random_option(rng):
    name = rng.choice([*SIMPLE, *["compaction"] * 12, *["compression"] * 6, "missing"])
    if name == "compaction":
        value = _class_and_options(rng, STRATEGIES, "CompactionStrategy", ANY_STRATEGY)
    elif name == "compression":
        value = _class_and_options(rng, COMPRESSORS, "Compressor", ANY_COMPRESSOR)
    else:
        value = _value(rng, SIMPLE.get(name, STRAYS))
    return f"{name} = {value}"
