/* resident.c: how much memory the process holds, and how much of it the allocator may keep free. */
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "runtime/real/real.h"
#include "runtime/sanitizers.h"

#define HEAP_SLACK_BYTES_MIN (2 * MIB)
#define HEAP_SLACK_BYTES_MAX (32 * MIB) /* glibc's highest threshold for mmap. */

int
resident_open(void)
{
	/* Most of what a sanitized process holds is the sanitizer's. */
#if WITH_ASAN || WITH_TSAN
	return -1;
#else
	return open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
#endif
}

size_t
real_resident_bytes(void)
{
	char text[64] = "";
	int descriptor = real_core_of(this_core())->statm;
	if (descriptor < 0 || pread(descriptor, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	return strtoull(text + strcspn(text, " "), NULL, 10) * (size_t)getpagesize();
}

/* Left alone, glibc raises both thresholds with use, until each thread keeps 64 MiB. */
void
real_fit_heap(size_t core_limit)
{
	size_t slack = MIN(MAX(core_limit / 32, HEAP_SLACK_BYTES_MIN), HEAP_SLACK_BYTES_MAX);
	mallopt(M_MMAP_THRESHOLD, (int)(slack / 2));
	mallopt(M_TRIM_THRESHOLD, (int)slack);
}

void
real_trim_heap(void)
{
	/*
	 * A sanitizer has a heap of its own, so nothing has set up glibc's, and two cores that did
	 * so here at once would crash.
	 */
#if !WITH_ASAN && !WITH_TSAN
	malloc_trim(0);
#endif
}
