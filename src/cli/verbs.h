/* verbs.h: the verbs that are not nodetool's. @argv[0] is the verb, and they return the exit
 * status. */
#pragma once

enum {
	EXIT_BAD_USAGE = 2
};

int serve_main(int argc, char **argv);
int local_cluster_main(int argc, char **argv);
int backup_main(int argc, char **argv);
int restore_main(int argc, char **argv);
int sstabledump_main(int argc, char **argv);
/** Both import and export. */
int transfer_main(int argc, char **argv);
