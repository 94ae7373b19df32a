/* machine.c: what this process may use of the machine, and the names it knows. */
#include <netdb.h>
#include <stdio.h>
#include <sys/resource.h>

#include "runtime/host.h"
#include "runtime/real/real.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/** An empty string if the file cannot be read. */
static char *
read_text(struct arena *arena, const char *path)
{
	size_t capacity = 4 * KIB;
	char *text = arena_calloc(arena, 1, capacity);
	FILE *file = fopen(path, "re");
	if (file != NULL) {
		text[fread(text, 1, capacity - 1, file)] = '\0';
		(void)fclose(file);
	}
	return text;
}

/** "N" gives N and "N PERIOD" gives N / PERIOD rounded up; "max" and the like give no limit. */
static uint64_t
parse_limit(const char *text)
{
	char *rest;
	long long amount = strtoll(text, &rest, 10);
	long long period = strtoll(rest, NULL, 10);
	if (amount <= 0)
		return UINT64_MAX;
	return (uint64_t)(period > 0 ? (amount + period - 1) / period : amount);
}

/** The lowest limit that @name sets in this process's cgroup (version 2) or one above it. */
static uint64_t
cgroup_limit(struct arena *arena, const char *name)
{
	char *entry = strstr(read_text(arena, "/proc/self/cgroup"), "0::/");
	if (entry == NULL)
		return UINT64_MAX;
	char *group = entry + strlen("0::");
	group[strcspn(group, "\n")] = '\0';
	uint64_t lowest = UINT64_MAX;
	for (char *end = strchr(group, '\0'); end != NULL; end = strrchr(group, '/')) {
		*end = '\0';
		const char *path = arena_printf(arena, CGROUP_ROOT "%s/%s", group, name);
		uint64_t limit = parse_limit(read_text(arena, path));
		lowest = MIN(lowest, limit);
	}
	return lowest;
}

unsigned
host_usable_cores(void)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t quota = cgroup_limit(&arena, "cpu.max");
	unsigned cores = uv_available_parallelism();
	return (unsigned)MIN(MIN(quota, cores), CORES_MAX);
}

uint64_t
host_memory_bytes(void)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t limit = cgroup_limit(&arena, "memory.max");
	/* libuv knows version 1 of cgroups. */
	uint64_t old_limit = uv_get_constrained_memory();
	uint64_t total = uv_get_total_memory();
	return MIN(MIN(limit, total), old_limit > 0 ? old_limit : UINT64_MAX);
}

uint64_t
host_open_files_max(void)
{
	struct rlimit files = {.rlim_max = RLIM_INFINITY};
	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_max;
}

struct error *
host_resolve(struct arena *arena, const char *name, uint16_t default_port, struct address *address)
{
	if (address_parse(slice_of_string(name), default_port, address))
		return NULL;
	size_t length = strcspn(name, ":");
	const char *with_port = arena_printf(arena, "0.0.0.0%s", name + length);
	if (length == strspn(name, "0123456789.") ||
	    !address_parse(slice_of_string(with_port), default_port, address))
		return error_invalid(arena, "'%s' is not HOST or HOST:PORT", name);

	struct addrinfo *found;
	int result = getaddrinfo(arena_string(arena, slice_of(name, length)), NULL,
				 &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (result != 0)
		return error_invalid(arena, "cannot look up '%s': %s", name, gai_strerror(result));
	struct addrinfo *chosen = found;
	while (chosen != NULL && chosen->ai_family != AF_INET)
		chosen = chosen->ai_next;
	*address = address_with_port(address_from_kernel((chosen ? chosen : found)->ai_addr),
				     address->port);
	freeaddrinfo(found);
	return NULL;
}
