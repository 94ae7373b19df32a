#include "cli/backup/arguments.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/client/client.h"
#include "cli/client/tool_tls.h"
#include "cli/settings/quantity.h"
#include "coordinator/plan.h"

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

static struct error *
read_number(struct arena *arena, const char *name, uint64_t max, uint64_t *number)
{
	if (quantity_parse(QUANTITY_COUNT, optarg, number) && *number >= 1 && *number <= max)
		return NULL;
	return error_invalid(arena, "%s takes a number from 1 to %" PRIu64, name, max);
}

static struct error *
read_option(struct backup_command *command, int option, const char *word)
{
	struct job *job = &command->job;
	switch (option) {
	case 'h':
		command->host = optarg;
		return NULL;
	case 'S':
		job->snapshot = optarg;
		return NULL;
	case 'A':
		job->new_name = optarg;
		return NULL;
	case 'P':
		job->allows_gaps = true;
		return NULL;
	case 'M':
		job->merges = true;
		return NULL;
	case 'R':
		job->revives = true;
		return NULL;
	case 'L':
		command->lists = true;
		return NULL;
	case 'V':
		command->only_verifies = true;
		return NULL;
	case 'H':
		command->wants_help = true;
		return NULL;
	case 'O':
		job->selection = arena_printf(job->arena, "%s%s%s", job->selection,
					      job->selection[0] ? "," : "", optarg);
		return optarg[0] ? NULL : error_invalid(job->arena, "--only needs a name");
	case 'p':
		return read_number(job->arena, "--port", UINT16_MAX, &command->port);
	case 'K':
		return read_number(job->arena, "--keep", UINT32_MAX, &command->keep);
	case 'B':
		return read_number(job->arena, "--backup", UINT32_MAX, &command->number);
	case 'C':
		if (client_parse_consistency(optarg, &job->consistency) &&
		    job->consistency != CONSISTENCY_ANY && !consistency_is_serial(job->consistency))
			return NULL;
		return error_invalid(job->arena,
				     "--consistency takes a level such as ONE or QUORUM");
	default:
		return error_invalid(job->arena, "cannot use %s; see --help", word);
	}
}

static struct error *
check_restore_options(const struct backup_command *command)
{
	const struct job *job = &command->job;
	if (job->snapshot != NULL && (command->lists || command->number != 0))
		return error_invalid(job->arena, "--list and --backup are for a directory");
	if (job->snapshot == NULL && job->allows_gaps)
		return error_invalid(
			job->arena,
			"--partial is for --snapshot; with a node down, give --consistency");
	if (job->revives && !job->merges)
		return error_invalid(job->arena, "--revive is for --merge");
	if ((command->lists || command->only_verifies) &&
	    (job->merges || job->new_name[0] != '\0' || job->consistency != CONSISTENCY_COUNT))
		return error_invalid(job->arena, "--list and --verify restore nothing, so they "
						 "take no --merge, --as or --consistency");
	if (command->lists &&
	    (command->only_verifies || command->number != 0 || job->selection[0] != '\0'))
		return error_invalid(job->arena, "--list takes no --verify, --backup or --only");
	return NULL;
}

struct error *
backup_command_read(struct arena *arena, bool restores, int argc, char **argv,
		    struct backup_command *command)
{
	*command = (struct backup_command){
		.job = {arena, .selection = "", .new_name = "", .consistency = CONSISTENCY_COUNT},
		.restores = restores,
		.host = "127.0.0.1",
		.port = HTTP_DEFAULT_PORT,
	};
	struct job *job = &command->job;
	TRY(tool_tls_take(arena, &argc, argv, "", &job->node.tls));
	TRY(login_take(arena, &argc, argv, "", &job->node.login));
	const struct option *options = restores ? restore_options : backup_options;
	optind = opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "h:p:", options, NULL)) != -1;)
		TRY(read_option(command, option, argv[optind - 1]));
	if (command->wants_help)
		return NULL;
	bool needs_shelf = !restores || job->snapshot == NULL;
	if (argc - optind != needs_shelf)
		return error_invalid(arena, needs_shelf ? "name one directory; see --help"
							: "--snapshot takes the place of DIR");
	if (restores)
		TRY(check_restore_options(command));
	job->shelf = argv[optind];
	return tool_resolve(arena, job->node.tls, command->host, (uint16_t)command->port,
			    &job->node.address);
}

void
backup_command_print_help(const struct backup_command *command)
{
	fputs(command->restores ? restore_usage : backup_usage, stdout);
}
