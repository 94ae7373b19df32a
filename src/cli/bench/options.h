/* options.h: the command line of `manto bench`. */
#pragma once
#include "cli/client/client.h"

struct bench_options {
	VEC(struct address) hosts;
	VEC(const struct workload *) workloads;
	struct client_options client;
	const char *keyspace;
	const char *vectors; /* A directory. */
	uint64_t neighbours;
	const char *index_options; /* A map in CQL, or empty. */
	enum consistency consistency;
	uint64_t replication;
	uint64_t rows;
	uint64_t value_bytes;
	uint64_t series;
	uint64_t connections;
	uint64_t depth;
	uint64_t rate;	      /* 0 for a closed loop. */
	uint64_t deadline_ns; /* If not 0, the rate is meant to be more than the server can take. */
	uint64_t requests;    /* 0 to go by duration. */
	uint64_t duration_ns;
	uint64_t warm_up_ns;
	uint64_t seed;
	bool json;
	bool help;
};

/** Close client.tls afterwards, even after an error. */
MUST_USE struct error *bench_options_parse(struct arena *arena, int argc, char **argv,
					   struct bench_options *options);
void bench_print_usage(void);
