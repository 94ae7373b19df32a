/* tool.c: the command lines of `manto backup` and `manto restore`. */
#include <getopt.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/backup/job.h"
#include "cli/client/client.h"
#include "cli/client/tool_tls.h"
#include "cli/settings/quantity.h"
#include "cli/verbs.h"
#include "coordinator/plan.h"
#include "http/report.h"
#include "runtime/host.h"
#include "types/calendar.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)

#define COMMON_HELP                                                                                \
	"  -h, --host HOST[:PORT]    any node of the cluster (127.0.0.1:8181)\n"                   \
	"  -p, --port PORT           its HTTP port\n"                                              \
	"  --only NAME,...           only these, each KEYSPACE or KEYSPACE.TABLE, and no roles\n"  \
	"  --partial                 go on though a node is down, or lacks the snapshot\n"

static const char backup_usage[] =
	"usage: manto backup [OPTION]... DIR\n\n"
	"Adds a backup of the whole cluster to DIR, copying only the files that DIR "
	"lacks.\n\n" COMMON_HELP
	"  --snapshot TAG            copy this snapshot, not the tables as they are now\n"
	"  --keep N                  then remove all but the latest N backups\n" LOGIN_USAGE
		TOOL_TLS_HELP;

static const char restore_usage[] =
	"usage: manto restore [OPTION]... DIR\n"
	"       manto restore [OPTION]... --snapshot TAG\n\n"
	"Checks the latest backup in DIR, and restores it into a cluster of any "
	"size.\n\n" COMMON_HELP
	"  --snapshot TAG            the cluster's own snapshot, by way of a copy in $TMPDIR\n"
	"  --backup N                this one in DIR, not the latest\n"
	"  --merge                   add the rows to tables that exist; the later write wins\n"
	"  --revive                  merge though rows that were deleted since may come back\n"
	"  --as TABLE                give the one table this name, and no indexes or views\n"
	"  --consistency LEVEL       wait for fewer replicas than all, such as QUORUM\n"
	"  --list                    only list the backups in DIR\n"
	"  --verify                  only check the backup's files\n" LOGIN_USAGE TOOL_TLS_HELP;

#define COMMON_OPTIONS                                                                             \
	{"host", required_argument, NULL, 'h'}, {"port", required_argument, NULL, 'p'},            \
		{"only", required_argument, NULL, 'O'}, {"partial", no_argument, NULL, 'P'},       \
		{"snapshot", required_argument, NULL, 'S'},                                        \
	{                                                                                          \
		"help", no_argument, NULL, 'H'                                                     \
	}

static const struct option backup_options[] = {
	COMMON_OPTIONS,
	{"keep", required_argument, NULL, 'K'},
	{0},
};

static const struct option restore_options[] = {
	COMMON_OPTIONS,
	{"backup", required_argument, NULL, 'B'},
	{"merge", no_argument, NULL, 'M'},
	{"revive", no_argument, NULL, 'R'},
	{"as", required_argument, NULL, 'A'},
	{"consistency", required_argument, NULL, 'C'},
	{"list", no_argument, NULL, 'L'},
	{"verify", no_argument, NULL, 'V'},
	{0},
};

struct tool {
	struct job job;
	bool restores;
	const char *host;
	uint64_t port;
	uint64_t keep;	 /* 0 for all. */
	uint64_t number; /* 0 for the latest. */
	bool lists;
	bool only_verifies;
	bool wants_help;

	struct event has_ended;
	struct error *error;
};

static struct error *
read_number(struct arena *arena, const char *name, uint64_t max, uint64_t *number)
{
	if (quantity_parse(QUANTITY_COUNT, optarg, number) && *number >= 1 && *number <= max)
		return NULL;
	return error_invalid(arena, "%s takes a number from 1 to %" PRIu64, name, max);
}

static struct error *
read_option(struct tool *tool, int option, const char *word)
{
	struct job *job = &tool->job;
	tool->host = option == 'h' ? optarg : tool->host;
	job->snapshot = option == 'S' ? optarg : job->snapshot;
	job->new_name = option == 'A' ? optarg : job->new_name;
	job->allows_gaps |= option == 'P';
	job->merges |= option == 'M';
	job->revives |= option == 'R';
	tool->lists |= option == 'L';
	tool->only_verifies |= option == 'V';
	tool->wants_help |= option == 'H';
	switch (option) {
	case 'O':
		job->selection = arena_printf(job->arena, "%s%s%s", job->selection,
					      job->selection[0] ? "," : "", optarg);
		return optarg[0] ? NULL : error_invalid(job->arena, "--only needs a name");
	case 'p':
		return read_number(job->arena, "--port", UINT16_MAX, &tool->port);
	case 'K':
		return read_number(job->arena, "--keep", UINT32_MAX, &tool->keep);
	case 'B':
		return read_number(job->arena, "--backup", UINT32_MAX, &tool->number);
	case 'C':
		if (client_parse_consistency(optarg, &job->consistency) &&
		    job->consistency != CONSISTENCY_ANY && !consistency_is_serial(job->consistency))
			return NULL;
		return error_invalid(job->arena,
				     "--consistency takes a level such as ONE or QUORUM");
	case '?':
		return error_invalid(job->arena, "cannot use %s; see --help", word);
	default:
		return NULL;
	}
}

static struct error *
check_restore_options(const struct tool *tool)
{
	const struct job *job = &tool->job;
	if (job->snapshot != NULL && (tool->lists || tool->number != 0))
		return error_invalid(job->arena, "--list and --backup are for a directory");
	if (job->snapshot == NULL && job->allows_gaps)
		return error_invalid(
			job->arena,
			"--partial is for --snapshot; with a node down, give --consistency");
	if (job->revives && !job->merges)
		return error_invalid(job->arena, "--revive is for --merge");
	if ((tool->lists || tool->only_verifies) &&
	    (job->merges || job->new_name[0] != '\0' || job->consistency != CONSISTENCY_COUNT))
		return error_invalid(job->arena, "--list and --verify restore nothing, so they "
						 "take no --merge, --as or --consistency");
	if (tool->lists && (tool->only_verifies || tool->number != 0 || job->selection[0] != '\0'))
		return error_invalid(job->arena, "--list takes no --verify, --backup or --only");
	return NULL;
}

static struct error *
read_arguments(struct tool *tool, int argc, char **argv)
{
	struct job *job = &tool->job;
	TRY(tool_tls_take(job->arena, &argc, argv, "", &job->node.tls));
	TRY(login_take(job->arena, &argc, argv, "", &job->node.login));
	const struct option *options = tool->restores ? restore_options : backup_options;
	optind = opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "h:p:", options, NULL)) != -1;)
		TRY(read_option(tool, option, argv[optind - 1]));
	if (tool->wants_help)
		return NULL;
	bool needs_shelf = !tool->restores || job->snapshot == NULL;
	if (argc - optind != needs_shelf)
		return error_invalid(job->arena, needs_shelf ? "name one directory; see --help"
							     : "--snapshot takes the place of DIR");
	if (tool->restores)
		TRY(check_restore_options(tool));
	job->shelf = argv[optind];
	return tool_resolve(job->arena, job->node.tls, tool->host, (uint16_t)tool->port,
			    &job->node.address);
}

static void
print_backup(struct arena *arena, const struct backup *backup, const char *remark)
{
	struct buffer time = buffer_in(arena);
	timestamp_put_text(&time, backup->plan.began_at * 1000, 'T');
	printf("Backup %" PRIu64 " of %s: %s in %zu files%s\n", backup->number,
	       buffer_string(&time), report_size(arena, (double)backup_bytes(backup)),
	       backup->files.count, remark);
	vec_for_each(gap, &backup->plan.gaps)
		printf("  It may lack rows, as then %s\n", *gap);
}

static struct error *
run_backup(struct tool *tool)
{
	struct job *job = &tool->job;
	struct arena *arena = job->arena;
	TRY(disk_make_directory(arena, job->shelf));
	SCOPED(file_release) struct file *lock = NULL;
	struct error *error = disk_lock(arena, arena_printf(arena, "%s/lock", job->shelf), &lock);
	if (error != NULL && error->os_error == EWOULDBLOCK)
		return error_new(arena, ERROR_SERVER, "another backup to %s is under way",
				 job->shelf);
	TRY(error);
	struct backup backup;
	uint64_t copied;
	TRY(backup_make(job, &backup, &copied));
	job_begin_step(job, NULL, 0);
	print_backup(arena, &backup,
		     arena_printf(arena, ", of which %s were copied",
				  report_size(arena, (double)copied)));
	error = tool->keep > 0 ? shelf_prune(arena, job->shelf, tool->keep) : NULL;
	return error ? error_prefix(arena, error, "the backup is made, but older ones stay") : NULL;
}

static struct error *
list_backups(struct job *job, number_vec numbers)
{
	struct error *failure = NULL;
	vec_for_each(number, &numbers) {
		SCOPED(arena_free) struct arena arena = {0};
		struct backup backup;
		struct error *error = shelf_read(&arena, job->shelf, *number, &backup);
		if (error == NULL)
			print_backup(&arena, &backup, "");
		failure = failure ?: error_copy(job->arena, error);
	}
	return failure;
}

static struct error *
restore_from_shelf(struct tool *tool)
{
	struct job *job = &tool->job;
	number_vec numbers;
	TRY(shelf_list(job->arena, job->shelf, &numbers));
	if (numbers.count == 0)
		return error_new(job->arena, ERROR_SERVER, "%s holds no finished backup",
				 job->shelf);
	if (tool->lists)
		return list_backups(job, numbers);
	struct backup backup;
	struct error *error = shelf_read(job->arena, job->shelf,
					 tool->number ?: numbers.items[numbers.count - 1], &backup)
				      ?: backup_verify(job, &backup);
	if (error != NULL)
		return error_prefix(job->arena, error, "nothing was changed");
	job_begin_step(job, NULL, 0);
	print_backup(job->arena, &backup, ", checked");
	return tool->only_verifies ? NULL : backup_restore(job, &backup);
}

static struct error *
restore_from_snapshot(struct tool *tool)
{
	struct job *job = &tool->job;
	char *shelf = arena_printf(job->arena, "%s/manto-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	if (mkdtemp(shelf) == NULL)
		return error_os(job->arena, errno, "cannot create %s", shelf);
	job->shelf = shelf;
	struct backup backup;
	uint64_t copied;
	struct error *error = backup_make(job, &backup, &copied) ?: restore_from_shelf(tool);
	struct error *failure = disk_remove_tree(job->arena, shelf);
	return error ?: failure;
}

static void
show_progress(void *arg)
{
	struct tool *tool = arg;
	const struct job *job = &tool->job;
	while (!event_wait_until(&tool->has_ended, deadline_after(PROGRESS_INTERVAL))) {
		if (job->step == NULL)
			continue;
		fprintf(stderr, "%.60s", job->step);
		if (job->total_bytes > 0)
			fprintf(stderr, ": %" PRIu64 "%%",
				100 * job->done_bytes / job->total_bytes);
		fputs("\033[K\r", stderr);
	}
}

static void
await_interruption(void *job)
{
	host_wait_for_stop();
	((struct job *)job)->is_interrupted = true;
}

static void
run_in_fiber(void *arg)
{
	struct tool *tool = arg;
	struct wait_group helpers = {0};
	wait_group_spawn(&helpers, FIBER_FOREGROUND, await_interruption, &tool->job);
	tool->job.shows_progress = isatty(STDERR_FILENO);
	if (tool->job.shows_progress)
		wait_group_spawn(&helpers, FIBER_FOREGROUND, show_progress, tool);
	if (!tool->restores)
		tool->error = run_backup(tool);
	else
		tool->error =
			tool->job.snapshot ? restore_from_snapshot(tool) : restore_from_shelf(tool);
	job_begin_step(&tool->job, NULL, 0);
	event_set(&tool->has_ended);
	host_request_stop();
	wait_group_wait(&helpers);
}

static int
run_tool(int argc, char **argv, bool restores)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct tool tool = {
		{&arena, .selection = "", .new_name = "", .consistency = CONSISTENCY_COUNT},
		restores,
		"127.0.0.1",
		HTTP_DEFAULT_PORT};
	struct error *error = read_arguments(&tool, argc, argv);
	/* A backup has all the data, and the hashes of passwords. */
	umask(S_IRWXG | S_IRWXO);
	if (error == NULL && tool.wants_help)
		fputs(restores ? restore_usage : backup_usage, stdout);
	else if (error == NULL)
		host_run(&(struct host_options){.cores = 1,
						.catch_stop_signals = true,
						.log_level = LOG_LEVEL_WARN},
			 run_in_fiber, &tool);
	tls_close(tool.job.node.tls);
	if (error == NULL && tool.error == NULL)
		return EXIT_SUCCESS;
	fprintf(stderr, "manto %s: %s\n", argv[0], (error ?: tool.error)->message);
	return error ? EXIT_BAD_USAGE : EXIT_FAILURE;
}

int
backup_main(int argc, char **argv)
{
	return run_tool(argc, argv, false);
}

int
restore_main(int argc, char **argv)
{
	return run_tool(argc, argv, true);
}
