/* arguments.h: the command lines of `manto backup` and `manto restore`. */
#pragma once
#include "cli/backup/job.h"

struct backup_command {
	struct job job;
	bool restores;
	const char *host;
	uint64_t port;
	uint64_t keep;	 /* 0 for all. */
	uint64_t number; /* 0 for the latest. */
	bool lists;
	bool only_verifies;
	bool wants_help;
};

/** @argv[0] is the verb. Close the job's TLS after an error too. */
MUST_USE struct error *backup_command_read(struct arena *arena, bool restores, int argc,
					   char **argv, struct backup_command *command);
void backup_command_print_help(const struct backup_command *command);
