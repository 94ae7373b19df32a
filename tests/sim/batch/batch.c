#include "sim/batch/batch.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sim/disks/disks.h"
#include "sim/stories/stories.h"

enum {
	FAILURES_MAX = 5,
	TALLIES_MAX = 512,
	/* Hundreds of times what a seed needs, so only an endless loop meets it. */
	SEED_CPU_SECONDS_MAX = 300,
};

/* Shared with the child. The names are literals, which lie at the same addresses in both. */
struct job {
	pid_t pid;
	uint64_t seed;
	uint64_t operations;
	uint64_t simulated_ns;
	size_t tally_count;
	struct sim_tally tallies[TALLIES_MAX];
};

uint64_t *
batch_tally(struct batch_totals *totals, const char *name)
{
	vec_for_each(tally, &totals->tallies)
		if (strcmp(tally->name, name) == 0)
			return &tally->count;
	vec_push(NULL, &totals->tallies, (struct sim_tally){name});
	return &totals->tallies.items[totals->tallies.count - 1].count;
}

static void
play(struct run *run, enum scenario scenario)
{
	if (scenario == SCENARIO_DISKS)
		disks_play(run);
	else if (scenario == SCENARIO_STORIES)
		stories_play(run);
	else
		scenario_play(run, scenario);
}

__attribute__((noreturn)) static void
play_in_child(const struct batch_options *options, struct job *job)
{
	setrlimit(RLIMIT_CPU, &(struct rlimit){SEED_CPU_SECONDS_MAX, SEED_CPU_SECONDS_MAX});
	struct run run = {job->seed, options->logs};
	play(&run, options->scenario);
	if (options->twice) {
		/* The first run's memory is still there, so the second has other addresses. */
		struct run again = {job->seed};
		play(&again, options->scenario);
		if (sim_digest(again.sim) != sim_digest(run.sim))
			fail(&run, "the seed took other steps the second time");
	}
	job->operations = run.operations;
	job->simulated_ns = now(&run);
	const struct sim_tally *tallies = sim_tallies(run.sim, &job->tally_count);
	ASSERT(job->tally_count <= TALLIES_MAX);
	memcpy(job->tallies, tallies, job->tally_count * sizeof(*tallies));
	_exit(EXIT_SUCCESS);
}

static void
start_job(const struct batch_options *options, struct job *jobs, uint64_t seed)
{
	struct job *job = jobs;
	while (job->pid != 0)
		job++;
	job->seed = seed;
	(void)fflush(stdout);
	pid_t pid = fork();
	ASSERT(pid >= 0);
	if (pid == 0)
		play_in_child(options, job);
	job->pid = pid;
}

static double
seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void
finish_job(const struct batch_options *options, struct job *jobs, struct batch_totals *totals)
{
	int status;
	struct rusage usage;
	pid_t pid = wait4(-1, &status, 0, &usage);
	ASSERT(pid > 0);
	struct job *job = jobs;
	while (job->pid != pid)
		job++;
	job->pid = 0;
	totals->seeds++;
	totals->cpu_seconds += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
	if (status != 0) {
		totals->failures++;
		printf("FAILED (%s); replay with: scripts/simulate %s --seed %" PRIu64 "%s --log\n",
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a check",
		       options->scenario_name, job->seed, options->twice ? " --twice" : "");
		return;
	}
	totals->operations += job->operations;
	totals->simulated_ns += job->simulated_ns;
	for (size_t i = 0; i < job->tally_count; i++)
		*batch_tally(totals, job->tallies[i].name) += job->tallies[i].count;
}

static double
wall_clock(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct batch_totals
batch_run(const struct batch_options *options)
{
	size_t bytes = options->jobs * sizeof(struct job);
	struct job *jobs =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT(jobs != MAP_FAILED);
	struct batch_totals totals = {0};
	double start = wall_clock();
	for (uint64_t started = 0;;) {
		totals.wall_seconds = wall_clock() - start;
		bool wants_more = started < options->count && totals.failures < FAILURES_MAX &&
				  totals.wall_seconds < (double)options->seconds;
		if (wants_more && started - totals.seeds < options->jobs)
			start_job(options, jobs, options->first_seed + started++);
		else if (started > totals.seeds)
			finish_job(options, jobs, &totals);
		else
			break;
	}
	munmap(jobs, bytes);
	return totals;
}
