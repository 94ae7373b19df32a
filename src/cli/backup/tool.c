/* tool.c: `manto backup` and `manto restore`, from the command to the exit status. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/backup/arguments.h"
#include "cli/verbs.h"
#include "http/report.h"
#include "runtime/host.h"
#include "types/calendar.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)

struct tool {
	struct backup_command command;
	struct event has_ended;
	struct error *error;
};

static void
print_backup(struct arena *arena, const struct backup *backup, const char *remark)
{
	struct buffer time = buffer_in(arena);
	timestamp_put_text(&time, backup->plan.began_at * 1000, 'T');
	printf("Backup %" PRIu64 " of %s: %s in %zu files%s\n", backup->number,
	       buffer_string(&time), report_size(arena, (double)backup_bytes(backup)),
	       backup->files.count, remark);
	vec_for_each(gap, &backup->plan.gaps)
		printf("  It may lack rows. When it was made: %s\n", *gap);
}

static struct error *
run_backup(struct backup_command *command)
{
	struct job *job = &command->job;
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
	error = command->keep > 0 ? shelf_prune(arena, job->shelf, command->keep) : NULL;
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
restore_from_shelf(struct backup_command *command)
{
	struct job *job = &command->job;
	number_vec numbers;
	TRY(shelf_list(job->arena, job->shelf, &numbers));
	if (numbers.count == 0)
		return error_new(job->arena, ERROR_SERVER, "%s holds no finished backup",
				 job->shelf);
	if (command->lists)
		return list_backups(job, numbers);
	struct backup backup;
	struct error *error =
		shelf_read(job->arena, job->shelf,
			   command->number ?: numbers.items[numbers.count - 1], &backup)
			?: backup_verify(job, &backup);
	if (error != NULL)
		return error_prefix(job->arena, error, "nothing was changed");
	job_begin_step(job, NULL, 0);
	print_backup(job->arena, &backup, ", checked");
	return command->only_verifies ? NULL : backup_restore(job, &backup);
}

static struct error *
restore_from_snapshot(struct backup_command *command)
{
	struct job *job = &command->job;
	char *shelf = arena_printf(job->arena, "%s/manto-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	if (mkdtemp(shelf) == NULL)
		return error_os(job->arena, errno, "cannot create %s", shelf);
	job->shelf = shelf;
	struct backup backup;
	uint64_t copied;
	struct error *error = backup_make(job, &backup, &copied) ?: restore_from_shelf(command);
	struct error *failure = disk_remove_tree(job->arena, shelf);
	return error ?: failure;
}

static struct error *
run_command(struct backup_command *command)
{
	if (!command->restores)
		return run_backup(command);
	return command->job.snapshot ? restore_from_snapshot(command) : restore_from_shelf(command);
}

static void
show_progress(void *arg)
{
	struct tool *tool = arg;
	const struct job *job = &tool->command.job;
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
	struct job *job = &tool->command.job;
	struct wait_group helpers = {0};
	wait_group_spawn(&helpers, FIBER_FOREGROUND, await_interruption, job);
	job->shows_progress = isatty(STDERR_FILENO);
	if (job->shows_progress)
		wait_group_spawn(&helpers, FIBER_FOREGROUND, show_progress, tool);
	tool->error = run_command(&tool->command);
	job_begin_step(job, NULL, 0);
	event_set(&tool->has_ended);
	host_request_stop();
	wait_group_wait(&helpers);
}

static int
run_tool(int argc, char **argv, bool restores)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct tool tool = {0};
	struct error *error = backup_command_read(&arena, restores, argc, argv, &tool.command);
	/* A backup has all the data, and the hashes of passwords. */
	umask(S_IRWXG | S_IRWXO);
	if (error == NULL && tool.command.wants_help)
		backup_command_print_help(&tool.command);
	else if (error == NULL)
		host_run(&(struct host_options){.cores = 1,
						.catch_stop_signals = true,
						.log_level = LOG_LEVEL_WARN},
			 run_in_fiber, &tool);
	tls_close(tool.command.job.node.tls);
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
