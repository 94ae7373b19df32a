/* main.c: the simulator's command line. docs/simulation.md says what it checks. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#include "sim/batch/batch.h"
#include "sim/disks/disks.h"
#include "sim/stories/stories.h"

enum {
	DEFAULT_COUNT = 100,
	JOBS_MAX = 1024,
};

__attribute__((noreturn)) static void
usage(void)
{
	(void)fputs("usage: scripts/simulate node|cluster|consistency|stories|disks [OPTION...]\n"
		    "  --first N    the first seed (1)\n"
		    "  --count N    how many seeds (100, or one for each story or case;\n"
		    "               no limit with --seconds)\n"
		    "  --seconds N  start no seed after this long\n"
		    "  --jobs N     how many to run at once\n"
		    "  --seed N     just this seed\n"
		    "  --log        print statements, faults and the nodes' logs\n"
		    "  --twice      play each seed twice, and compare every step\n",
		    stderr);
	exit(2);
}

static uint64_t
number_up_to(uint64_t most)
{
	char *end;
	uint64_t number = strtoull(optarg, &end, 10);
	if (!isdigit((unsigned char)optarg[0]) || *end != '\0' || number == 0 || number > most)
		usage();
	return number;
}

static struct batch_options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"first", required_argument, NULL, 'f'},   {"count", required_argument, NULL, 'c'},
		{"seconds", required_argument, NULL, 't'}, {"jobs", required_argument, NULL, 'j'},
		{"seed", required_argument, NULL, 's'},	   {"log", no_argument, NULL, 'l'},
		{"twice", no_argument, NULL, '2'},	   {0},
	};
	struct batch_options options = {.first_seed = 1, .jobs = 1};
	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (option == 'f' || option == 's')
			options.first_seed = number_up_to(INT64_MAX);
		if (option == 'c' || option == 's')
			options.count = option == 's' ? 1 : number_up_to(INT64_MAX);
		if (option == 't')
			options.seconds = number_up_to(INT64_MAX);
		if (option == 'j')
			options.jobs = number_up_to(JOBS_MAX);
		if (option == '?')
			usage();
		options.logs |= option == 'l';
		options.twice |= option == '2';
	}
	options.scenario_name = optind == argc - 1 ? argv[optind] : "";
	if (strcmp(options.scenario_name, "cluster") == 0)
		options.scenario = SCENARIO_CLUSTER;
	else if (strcmp(options.scenario_name, "consistency") == 0)
		options.scenario = SCENARIO_CONSISTENCY;
	else if (strcmp(options.scenario_name, "stories") == 0)
		options.scenario = SCENARIO_STORIES;
	else if (strcmp(options.scenario_name, "disks") == 0 && !options.twice)
		options.scenario = SCENARIO_DISKS;
	else if (strcmp(options.scenario_name, "node") != 0)
		usage();
	if (options.scenario == SCENARIO_DISKS) {
		uint64_t cases = disks_prepare();
		options.count = options.count ?: cases;
	}
	uint64_t usual = options.scenario == SCENARIO_STORIES ? stories_count() : DEFAULT_COUNT;
	options.count = options.count ?: options.seconds ? UINT64_MAX : usual;
	options.seconds = options.seconds ?: UINT64_MAX;
	return options;
}

int
main(int argc, char **argv)
{
	struct batch_options options = parse_options(argc, argv);
	struct batch_totals totals = batch_run(&options);
	bool is_covered = batch_report(&options, &totals);
	vec_free(&totals.tallies);
	return totals.failures == 0 && is_covered ? EXIT_SUCCESS : EXIT_FAILURE;
}
