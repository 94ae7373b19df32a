#include "http/console/console.h"
#include "http/json_writer.h"
#include "query/monitor/survey.h"
#include "runtime/counter_totals.h"

/* Each bucket that is not empty, as its highest value and its count. */
static void
add_buckets(struct buffer *out, const char *key, const struct distribution *distribution)
{
	json_open(out, key, '[');
	for (size_t bucket = 0; bucket < DISTRIBUTION_BUCKETS; bucket++) {
		if (distribution->buckets[bucket] == 0)
			continue;
		json_open(out, NULL, '[');
		json_add_count(out, NULL, distribution_bucket_max(bucket));
		json_add_count(out, NULL, distribution->buckets[bucket]);
		json_close(out, ']');
	}
	json_close(out, ']');
}

struct error *
console_serve_pulse(struct admin_call *call)
{
	struct buffer *out = call->out;
	counter_totals totals = counter_totals_gather(call->arena);
	struct latencies latencies;
	survey_latencies(call->target->services, NULL, &latencies);
	json_open(out, NULL, '{');
	json_add_count(out, "uptime_microseconds",
		       (clock_monotonic_ns() - call->target->started_at) / MICROSECOND);
	json_open(out, "counters", '{');
	vec_for_each(total, &totals)
		json_add_count(out, total->name, total->sum);
	json_close(out, '}');
	json_open(out, "nanoseconds", '{');
	for (size_t kind = 0; kind < REQUEST_KINDS; kind++)
		add_buckets(out, request_kind_name(kind), &latencies.nanoseconds[kind]);
	json_close(out, '}');
	json_close(out, '}');
	return NULL;
}
