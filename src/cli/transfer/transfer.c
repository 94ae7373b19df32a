/* transfer.c: `manto import` and `manto export`. */
#include "cli/transfer/transfer.h"

#include <malloc.h>
#include <stdio.h>

#include "cli/client/tool_tls.h"
#include "cli/transfer/job/meter.h"
#include "cli/verbs.h"
#include "runtime/host.h"
#include "runtime/time_zone_files.h"

#define HEAP_SLACK_BYTES (8 * MIB)

enum {
	EXIT_FLAWED = 3
};

struct transfer {
	struct arena arena;
	struct transfer_options options;
	bool is_flawed;
	struct error *error;
};

static void
run_in_fiber(void *arg)
{
	struct transfer *transfer = arg;
	const struct transfer_options *options = &transfer->options;
	transfer_fn *run = options->kind == TRANSFER_LOAD   ? load_file
			   : options->kind == TRANSFER_COPY ? copy_cluster
							    : export_table;
	struct crew crew;
	transfer->error = crew_open(&transfer->arena, &options->target,
				    options->source_host ? &options->source : NULL, &crew)
				  ?: run(&transfer->arena, options, &crew, &transfer->is_flawed);
	crew_close(&crew);
}

static struct error *
resolve(struct arena *arena, const char *host, struct endpoint *endpoint)
{
	return tool_resolve(arena, endpoint->client.tls, host, PROTOCOL_PORT, &endpoint->address);
}

static struct error *
run_transfer(struct transfer *transfer)
{
	struct transfer_options *options = &transfer->options;
	TRY(resolve(&transfer->arena, options->host, &options->target));
	if (options->source_host != NULL)
		TRY(resolve(&transfer->arena, options->source_host, &options->source));
	SCOPED(time_zone_files_free) struct time_zone_files time_zones = {0};
	if (options->kind == TRANSFER_LOAD)
		time_zones = time_zone_files_load(getenv("TZDIR") ?: TIME_ZONE_DIRECTORY);
	/* Or each chunk's memory would go back to the kernel, and be faulted in for the next. */
	mallopt(M_MMAP_THRESHOLD, (int)HEAP_SLACK_BYTES / 2);
	mallopt(M_TRIM_THRESHOLD, (int)HEAP_SLACK_BYTES);
	host_run(&(struct host_options){.cores = (unsigned)options->threads,
					.without_io_uring = true,
					.log_level = LOG_LEVEL_WARN,
					.time_zones = &time_zones},
		 run_in_fiber, transfer);
	return transfer->error;
}

int
transfer_main(int argc, char **argv)
{
	struct transfer transfer = {0};
	const char *verb = argv[0];
	int status = EXIT_SUCCESS;
	struct error *error = transfer_options_read(&transfer.arena, argc, argv, &transfer.options);
	if (error != NULL) {
		say("manto %s: %s; see manto %s --help", verb, error->message, verb);
		status = EXIT_BAD_USAGE;
	} else if (transfer.options.wants_help) {
		fputs(transfer_usage(transfer.options.kind), stdout);
	} else if ((error = run_transfer(&transfer)) != NULL) {
		say("manto %s: %s", verb, error->message);
		status = EXIT_FAILURE;
	} else if (transfer.is_flawed) {
		status = EXIT_FLAWED;
	}
	tool_tls_release(&transfer.options.target.client.tls);
	tool_tls_release(&transfer.options.source.client.tls);
	arena_free(&transfer.arena);
	return status;
}
