#include "http/metrics/exposition.h"

#include <inttypes.h>

/* Bounds are these powers of two in nanoseconds, where a distribution's own buckets end. */
enum {
	FIRST_POWER = 12,
	LAST_POWER = 34,
};

void
metric_declare(struct buffer *out, const char *name, const char *type, const char *help)
{
	if (help != NULL)
		buffer_printf(out, "# HELP manto_%s %s\n", name, help);
	buffer_printf(out, "# TYPE manto_%s %s\n", name, type);
}

const char *
metric_label(struct arena *arena, const char *labels, const char *name, const char *value)
{
	struct buffer out = buffer_in(arena);
	buffer_printf(&out, "%s%s%s=\"", labels, labels[0] != '\0' ? "," : "", name);
	for (const char *at = value; *at != '\0'; at++) {
		if (*at == '"' || *at == '\\' || *at == '\n')
			buffer_put_u8(&out, '\\');
		buffer_put_u8(&out, *at == '\n' ? 'n' : (uint8_t)*at);
	}
	buffer_put_u8(&out, '"');
	return buffer_string(&out);
}

void
metric_put(struct buffer *out, const char *name, const char *labels, uint64_t value)
{
	buffer_printf(out,
		      labels[0] != '\0' ? "manto_%s{%s} %" PRIu64 "\n" : "manto_%s%s %" PRIu64 "\n",
		      name, labels, value);
}

void
metric_put_durations(struct buffer *out, const char *name, const char *labels,
		     const struct distribution *nanoseconds, unsigned doublings)
{
	uint64_t below = 0;
	size_t bucket = 0;
	for (unsigned power = FIRST_POWER; power <= LAST_POWER; power += doublings) {
		for (; distribution_bucket_max(bucket) < UINT64_C(1) << power; bucket++)
			below += nanoseconds->buckets[bucket];
		buffer_printf(out, "manto_%s_bucket{%s,le=\"%.11g\"} %" PRIu64 "\n", name, labels,
			      (double)(UINT64_C(1) << power) / 1e9, below);
	}
	buffer_printf(out,
		      "manto_%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n"
		      "manto_%s_sum{%s} %.9f\n"
		      "manto_%s_count{%s} %" PRIu64 "\n",
		      name, labels, nanoseconds->count, name, labels,
		      (double)nanoseconds->sum / 1e9, name, labels, nanoseconds->count);
}
