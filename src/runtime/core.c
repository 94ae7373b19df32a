/* core.c: the small services of the running core. */
#include "runtime/scheduler.h"

struct counters *
core_counters(void)
{
	return &this_core()->counters;
}

void
core_run_blocking(void (*work)(void *arg), void *arg)
{
	this_core()->backend->run_blocking(work, arg);
}

void
core_count_rare_path(const char *name)
{
	this_core()->backend->count_rare_path(this_core(), name);
}

uint64_t
clock_refresh(void)
{
	struct core *core = this_core();
	core->backend->read_clock(core);
	return core->view.monotonic_ns;
}
