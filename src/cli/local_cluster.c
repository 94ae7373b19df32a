/* local_cluster.c: `manto cluster`, several `manto serve` processes on loopback addresses. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/vec.h"
#include "cli/settings/quantity.h"
#include "cli/verbs.h"
#include "runtime/host.h"

enum {
	NODES_MAX = 64
};

static const char usage[] =
	"usage: manto cluster [--nodes N | --nodes DC:N,DC:N...] [--data DIR] [--listen ADDR]\n"
	"                     [serve options]\n\n"
	"Runs a cluster on this machine, in the foreground. Ctrl-C stops it; run it again with "
	"the\n"
	"same options to carry on. A node that is killed stays down while the others go on.\n\n"
	"  --nodes    how many, or how many in each data centre: us-east:3,us-west:2 [3]\n"
	"  --data     holds each node's directory and log [./cluster-data]\n"
	"  --listen   the first node's address; the others take those after it [127.0.0.1]\n\n"
	"Each node gets one shard and an even share of half the RAM, unless told otherwise.\n";

struct local_node {
	const char *datacenter;
	const char *address;
	const char *directory;
	const char *log_path;
	pid_t process; /* 0 unless it runs. */
};

struct local_cluster {
	struct arena *arena;
	const char *layout;
	const char *directory;
	const char *first_address;
	VEC(const char *) serve_options;
	VEC(struct local_node) nodes;
	sigset_t original_signals;
	int signals;
	bool stop_requested;
};

/** Whether @argv starts with @flag, in either form; if so it is moved to the value. */
static bool
take_option(char ***argv, const char *flag, const char **value)
{
	size_t length = strlen(flag);
	if (strncmp(**argv, flag, length) != 0)
		return false;
	if ((**argv)[length] == '=')
		*value = **argv + length + 1;
	else if ((**argv)[length] == '\0')
		*value = (*argv)[1] != NULL ? *++*argv : "";
	else
		return false;
	return true;
}

static struct error *
read_arguments(struct local_cluster *cluster, char **argv)
{
	for (const char *unused; *argv != NULL; argv++) {
		if (take_option(&argv, "--seeds", &unused) || take_option(&argv, "--dc", &unused))
			return error_invalid(
				cluster->arena,
				"--seeds and --dc follow from --nodes; leave them out");
		if (!take_option(&argv, "--nodes", &cluster->layout) &&
		    !take_option(&argv, "--data", &cluster->directory) &&
		    !take_option(&argv, "--listen", &cluster->first_address))
			vec_push(cluster->arena, &cluster->serve_options, *argv);
	}
	return NULL;
}

static struct error *
plan_nodes(struct local_cluster *cluster)
{
	struct arena *arena = cluster->arena;
	struct address address;
	if (!address_parse(slice_of_string(cluster->first_address), 0, &address) ||
	    address.length != 4 || address.port != 0 || !address_is_loopback(address))
		return error_invalid(arena, "--listen: '%s' is not of the form 127.x.y.z",
				     cluster->first_address);
	char *rest = arena_strdup(arena, cluster->layout);
	for (char *count_text; (count_text = strsep(&rest, ",")) != NULL;) {
		const char *datacenter = strchr(count_text, ':') ? strsep(&count_text, ":") : NULL;
		uint64_t count;
		if (!quantity_parse(QUANTITY_COUNT, count_text, &count) || count == 0 ||
		    count > NODES_MAX - cluster->nodes.count)
			return error_invalid(arena,
					     "--nodes: '%s' is not N or DC:N,... for 1 to %d nodes",
					     cluster->layout, NODES_MAX);
		for (; count > 0; count--, address.bytes[3]++) {
			if (address.bytes[3] == UINT8_MAX)
				return error_invalid(arena,
						     "--listen: the addresses would pass .254");
			const char *directory = arena_printf(
				arena, "%s/node%zu", cluster->directory, cluster->nodes.count + 1);
			vec_push(arena, &cluster->nodes,
				 (struct local_node){
					 .datacenter = datacenter ?: "datacenter1",
					 .address = arena_strdup(arena,
								 address_format_host(address).text),
					 .directory = directory,
					 .log_path = arena_printf(arena, "%s.log", directory),
				 });
		}
	}
	return NULL;
}

static char *const *
serve_command(const struct local_cluster *cluster, const struct local_node *node)
{
	struct arena *arena = cluster->arena;
	const struct local_node *first = cluster->nodes.items;
	uint64_t memory = host_memory_bytes() / 2 / cluster->nodes.count / MIB * MIB;
	const char *words[] = {
		"manto",
		"serve",
		"--shards=1",
		arena_printf(arena, "--memory=%s", quantity_format(arena, QUANTITY_BYTES, memory)),
		arena_printf(arena, "--data=%s", node->directory),
		arena_printf(arena, "--listen=%s", node->address),
		arena_printf(arena, "--dc=%s", node->datacenter),
		arena_printf(arena, "--seeds=%s", node == first ? "" : first->address),
	};
	size_t count = ARRAY_SIZE(words);
	const char **command =
		arena_array(arena, const char *, count + cluster->serve_options.count + 1);
	memcpy((void *)command, (const void *)words, sizeof(words));
	vec_for_each(option, &cluster->serve_options)
		command[count++] = *option;
	return (char *const *)command;
}

__attribute__((noreturn)) static void
become_node(const struct local_cluster *cluster, char *const *command, int output, int log)
{
	/*
	 * Out of the terminal's reach: a node that got Ctrl-C and our signal too would die at once.
	 */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigprocmask(SIG_SETMASK, &cluster->original_signals, NULL);
	dup2(output, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	execv("/proc/self/exe", command);
	perror("cannot run manto");
	_exit(EXIT_FAILURE);
}

/** Wait for one signal, and note what it means. */
static void
take_signal(struct local_cluster *cluster)
{
	struct signalfd_siginfo signal;
	if (read(cluster->signals, &signal, sizeof(signal)) < 0 || signal.ssi_signo != SIGCHLD) {
		cluster->stop_requested = true;
		return;
	}
	vec_for_each(node, &cluster->nodes) {
		if (node->process != 0 && waitpid(node->process, NULL, WNOHANG) > 0) {
			printf("%s has ended; its log is %s\n", node->address, node->log_path);
			node->process = 0;
		}
	}
}

/** A node's first output says that it is ready. */
static bool
wait_until_ready(struct local_cluster *cluster, int output)
{
	struct pollfd sources[] = {{output, POLLIN}, {cluster->signals, POLLIN}};
	while (!cluster->stop_requested) {
		if (poll(sources, ARRAY_SIZE(sources), -1) < 0)
			continue;
		if (sources[0].revents != 0)
			return sources[0].revents & POLLIN;
		take_signal(cluster);
	}
	return false;
}

static struct error *
failure_to_start(struct local_cluster *cluster, const struct local_node *node, int log, off_t from)
{
	size_t capacity = 4 * KIB;
	char *text = arena_alloc(cluster->arena, capacity);
	off_t end = lseek(log, 0, SEEK_END);
	ssize_t length = pread(log, text, capacity, MAX(from, end - (off_t)capacity));
	return error_new(cluster->arena, ERROR_SERVER, "%s did not start:\n%.*s", node->address,
			 (int)MAX(length - 1, 0), text);
}

static struct error *
start_node(struct local_cluster *cluster, struct local_node *node)
{
	char *const *command = serve_command(cluster, node);
	int log = open(node->log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0640);
	if (log < 0)
		return error_os(cluster->arena, errno, "cannot create %s", node->log_path);
	off_t log_start = lseek(log, 0, SEEK_END);
	int output[2];
	pid_t process = pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
	if (process < 0)
		return error_os(cluster->arena, errno, "cannot start a process");
	if (process == 0)
		become_node(cluster, command, output[1], log);
	node->process = process;
	close(output[1]);

	struct error *error = NULL;
	if (wait_until_ready(cluster, output[0]))
		printf("%s is up in %s: process %d, log %s\n", node->address, node->datacenter,
		       process, node->log_path);
	else if (!cluster->stop_requested)
		error = failure_to_start(cluster, node, log, log_start);
	close(output[0]);
	close(log);
	return error;
}

static bool
any_node_runs(const struct local_cluster *cluster)
{
	vec_for_each(node, &cluster->nodes) {
		if (node->process != 0)
			return true;
	}
	return false;
}

static struct error *
run_nodes(struct local_cluster *cluster)
{
	if (mkdir(cluster->directory, 0750) != 0 && errno != EEXIST)
		return error_os(cluster->arena, errno, "cannot create '%s'", cluster->directory);
	vec_for_each(node, &cluster->nodes) {
		TRY(start_node(cluster, node));
		if (cluster->stop_requested)
			return NULL;
	}
	const char *first = cluster->nodes.items[0].address;
	printf("The cluster is ready. Stop it with Ctrl-C.\n"
	       "  Shell: cqlsh %s\n"
	       "  Admin: manto -h %s status\n",
	       first, first);
	while (!cluster->stop_requested) {
		if (!any_node_runs(cluster))
			return error_new(cluster->arena, ERROR_SERVER, "every node has ended");
		take_signal(cluster);
	}
	return NULL;
}

static struct error *
stop_nodes(struct local_cluster *cluster)
{
	struct error *error = NULL;
	/* A second Ctrl-C now ends this process, which in turn signals the nodes again. */
	sigprocmask(SIG_SETMASK, &cluster->original_signals, NULL);
	vec_for_each(node, &cluster->nodes) {
		if (node->process != 0) {
			kill(node->process, SIGTERM);
			kill(node->process, SIGCONT);
		}
	}
	vec_for_each(node, &cluster->nodes) {
		int status;
		if (node->process != 0 && waitpid(node->process, &status, 0) > 0 && status != 0)
			error = error_new(cluster->arena, ERROR_SERVER,
					  "%s did not stop cleanly; see %s", node->address,
					  node->log_path);
	}
	return error;
}

static struct error *
supervise(struct local_cluster *cluster)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &cluster->original_signals);
	cluster->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (cluster->signals < 0)
		return error_os(cluster->arena, errno, "cannot watch for signals");
	setlinebuf(stdout);
	struct error *error = run_nodes(cluster);
	struct error *stop_error = stop_nodes(cluster);
	return error ?: stop_error;
}

int
local_cluster_main(int argc, char **argv)
{
	for (int index = 1; index < argc; index++) {
		if (strcmp(argv[index], "--help") == 0) {
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		}
	}
	SCOPED(arena_free) struct arena arena = {0};
	struct local_cluster cluster = {&arena, "3", "./cluster-data", "127.0.0.1"};
	struct error *error =
		read_arguments(&cluster, argv + 1) ?: plan_nodes(&cluster) ?: supervise(&cluster);
	if (error == NULL)
		return EXIT_SUCCESS;
	fprintf(stderr, "manto cluster: %s\n", error->message);
	return error->code == ERROR_INVALID ? EXIT_BAD_USAGE : EXIT_FAILURE;
}
