#include "cli/bench/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/bench/pattern.h"
#include "cli/bench/workload.h"
#include "cli/client/tool_tls.h"

enum option_kind {
	OPTION_COUNT,
	OPTION_SECONDS,
	OPTION_HOSTS,
	OPTION_TEXT,
	OPTION_CONSISTENCY,
	OPTION_PROTOCOL,
	OPTION_COMPRESSION,
	OPTION_SWITCH,
};

#define FIELD(name) offsetof(struct bench_options, name)
#define TRILLION 1000000000000

static const struct bench_option {
	const char *name;
	const char *initial;
	const char *help;
	enum option_kind kind;
	size_t field;
	uint64_t min;
	uint64_t max;
} all_options[] = {
	{"host", "127.0.0.1", "servers, with commas; connections take them in turn", OPTION_HOSTS},
	{"rows", "1000000", "rows in each table", OPTION_COUNT, FIELD(rows), 1, 1000000000},
	{"value-bytes", "200", "size of a key's value", OPTION_COUNT, FIELD(value_bytes),
	 PATTERN_BYTES_MIN, 8 * MIB},
	{"series", "1000", "time series that share the rows", OPTION_COUNT, FIELD(series), 1,
	 1000000000},
	{"vectors", "vectors", "the directory of the vector workloads' files", OPTION_TEXT,
	 FIELD(vectors)},
	{"neighbours", "10", "their LIMIT; recall is of the first 10", OPTION_COUNT,
	 FIELD(neighbours), 10, 1000},
	{"index-options", "", "for the first index of a new table, as a CQL map", OPTION_TEXT,
	 FIELD(index_options)},
	{"connections", "8", "connections in all", OPTION_COUNT, FIELD(connections), 1, 12000},
	{"depth", "32", "requests in flight on each", OPTION_COUNT, FIELD(depth), 1, 32767},
	{"duration", "10", "seconds to measure a timed workload", OPTION_SECONDS,
	 FIELD(duration_ns), MILLISECOND},
	{"warm-up", "0", "seconds to run it before that", OPTION_SECONDS, FIELD(warm_up_ns)},
	{"requests", "0", "if not 0, send this many instead of going by time", OPTION_COUNT,
	 FIELD(requests), 0, TRILLION},
	{"rate", "0", "if not 0, requests a second; latency counts from when each was due",
	 OPTION_COUNT, FIELD(rate), 0, 1000000000},
	{"deadline", "0",
	 "if not 0, overload at --rate: count answers within these seconds, and "
	 "the late, Overloaded and unsent apart",
	 OPTION_SECONDS, FIELD(deadline_ns)},
	{"consistency", "ONE", "consistency level", OPTION_CONSISTENCY},
	{"keyspace", "bench", "made if it is missing, as are its tables", OPTION_TEXT,
	 FIELD(keyspace)},
	{"replication", "1", "replication factor of a new keyspace", OPTION_COUNT,
	 FIELD(replication), 1, 100},
	{"protocol", "4", "3, 4 or 5", OPTION_PROTOCOL, 0, PROTOCOL_VERSION_MIN,
	 PROTOCOL_VERSION_MAX},
	{"compression", "none", "none, lz4 or snappy", OPTION_COMPRESSION},
	{"timeout", "60", "seconds to wait for a silent server", OPTION_SECONDS,
	 FIELD(client.timeout_ns), MILLISECOND},
	{"seed", "0", "for the choice of keys; 0 picks one", OPTION_COUNT, FIELD(seed), 0,
	 INT64_MAX},
	{"json", NULL, "print a JSON object for each workload", OPTION_SWITCH, FIELD(json)},
	{"help", NULL, "print this", OPTION_SWITCH, FIELD(help)},
};

void
bench_print_usage(void)
{
	puts("usage: manto bench [OPTION]... WORKLOAD...\n\n"
	     "Runs the workloads in turn on any CQL server, and checks every answer.\n"
	     "Exits with 1 after any error or wrong answer. Try: manto bench load "
	     "read\n\nWorkloads:");
	for (const struct workload *const *workload = all_workloads; *workload; workload++)
		printf("  %-15s %s\n", (*workload)->name, (*workload)->help);
	puts("\nOptions:");
	for (size_t i = 0; i < ARRAY_SIZE(all_options); i++) {
		const struct bench_option *option = &all_options[i];
		printf("  --%-13s %s", option->name, option->help);
		if (option->initial != NULL && option->initial[0] != '\0')
			printf(" (%s)", option->initial);
		putchar('\n');
	}
	fputs(LOGIN_USAGE, stdout);
	fputs(TOOL_TLS_HELP, stdout);
}

static struct error *
parse_count(struct arena *arena, const struct bench_option *option, const char *text,
	    uint64_t *count)
{
	char *end;
	*count = strtoull(text, &end, 10);
	if (end == text || *end != '\0' || *count < option->min || *count > option->max)
		return error_invalid(arena, "expected a whole number from %" PRIu64 " to %" PRIu64,
				     option->min, option->max);
	return NULL;
}

static struct error *
parse_seconds(struct arena *arena, const struct bench_option *option, const char *text,
	      uint64_t *duration_ns)
{
	char *end;
	double seconds = strtod(text, &end);
	double min = (double)option->min / SECOND;
	if (end == text || *end != '\0' || !(seconds >= min && seconds <= 1e6))
		return error_invalid(arena, "expected seconds from %g to 1000000", min);
	*duration_ns = (uint64_t)(seconds * SECOND);
	return NULL;
}

static struct error *
parse_hosts(struct arena *arena, const char *text, struct bench_options *options)
{
	options->hosts.count = 0;
	for (char *rest = arena_strdup(arena, text); rest != NULL;) {
		struct address address;
		TRY(tool_resolve(arena, options->client.tls, strsep(&rest, ","), PROTOCOL_PORT,
				 &address));
		vec_push(arena, &options->hosts, address);
	}
	return NULL;
}

static struct error *
parse_compression(struct arena *arena, const char *text, enum wire_compression *compression)
{
	static const char *const names[] = {"none", "lz4", "snappy"};
	for (*compression = 0; *compression < ARRAY_SIZE(names); ++*compression)
		if (strcmp(text, names[*compression]) == 0)
			return NULL;
	return error_invalid(arena, "expected none, lz4 or snappy");
}

static struct error *
apply(struct arena *arena, const struct bench_option *option, const char *text,
      struct bench_options *options)
{
	void *field = (char *)options + option->field;
	uint64_t version;
	switch (option->kind) {
	case OPTION_COUNT:
		return parse_count(arena, option, text, field);
	case OPTION_SECONDS:
		return parse_seconds(arena, option, text, field);
	case OPTION_HOSTS:
		return parse_hosts(arena, text, options);
	case OPTION_COMPRESSION:
		return parse_compression(arena, text, &options->client.compression);
	case OPTION_CONSISTENCY:
		if (!client_parse_consistency(text, &options->consistency))
			return error_invalid(arena, "expected a level such as ONE, QUORUM or ALL");
		break;
	case OPTION_PROTOCOL:
		TRY(parse_count(arena, option, text, &version));
		options->client.version = (uint8_t)version;
		break;
	case OPTION_TEXT:
		*(const char **)field = text;
		break;
	case OPTION_SWITCH:
		*(bool *)field = text != NULL;
		break;
	}
	return NULL;
}

static struct error *
add_workload(struct arena *arena, const char *name, struct bench_options *options)
{
	const struct workload *const *workload = all_workloads;
	while (*workload != NULL && strcmp((*workload)->name, name) != 0)
		workload++;
	if (*workload == NULL)
		return error_invalid(arena, "no workload is named %s", name);
	vec_push(arena, &options->workloads, *workload);
	return NULL;
}

struct error *
bench_options_parse(struct arena *arena, int argc, char **argv, struct bench_options *options)
{
	*options = (struct bench_options){0};
	TRY(tool_tls_take(arena, &argc, argv, "", &options->client.tls));
	TRY(login_take(arena, &argc, argv, "", &options->client.login));
	struct option names[ARRAY_SIZE(all_options) + 1] = {0};
	for (size_t i = 0; i < ARRAY_SIZE(all_options); i++) {
		const struct bench_option *option = &all_options[i];
		names[i] = (struct option){option->name, option->initial != NULL, NULL, (int)i};
		TRY(apply(arena, option, option->initial, options));
	}
	optind = opterr = 0;
	for (int found; (found = getopt_long(argc, argv, ":h:", names, NULL)) != -1;) {
		if (found == '?' || found == ':')
			return error_invalid(arena, "%s %s", argv[optind - 1],
					     found == '?' ? "is not an option" : "needs a value");
		const struct bench_option *option = &all_options[found == 'h' ? 0 : found];
		struct error *error = apply(arena, option, optarg ? optarg : "", options);
		if (error != NULL)
			return error_prefix(arena, error, "--%s %s", option->name, optarg);
	}
	for (int i = optind; i < argc; i++)
		TRY(add_workload(arena, argv[i], options));
	if (options->workloads.count == 0 && !options->help)
		return error_invalid(arena, "name a workload, as in: manto bench load read");
	if (options->deadline_ns > 0 && options->rate == 0)
		return error_invalid(arena, "--deadline needs --rate");
	if (options->requests > 0 && options->warm_up_ns > 0)
		return error_invalid(arena,
				     "--warm-up goes by time, so it does not fit --requests");
	return NULL;
}
