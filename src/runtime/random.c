#include "runtime/scheduler.h"

uint64_t
random_u64(void)
{
	return prng_next(&this_core()->prng);
}

uint64_t
random_below(uint64_t bound)
{
	return prng_below(&this_core()->prng, bound);
}

void
random_bytes(void *out, size_t count)
{
	struct core *core = this_core();
	if (count > sizeof(core->random_bytes)) {
		core->backend->fill_random(core, out, count);
		return;
	}
	if (count > core->random_bytes_left) {
		core->backend->fill_random(core, core->random_bytes, sizeof(core->random_bytes));
		core->random_bytes_left = sizeof(core->random_bytes);
	}
	core->random_bytes_left -= count;
	memcpy(out, core->random_bytes + core->random_bytes_left, count);
}

struct uuid
random_uuid(void)
{
	uint64_t bits[2];
	random_bytes(bits, sizeof(bits));
	return uuid_from_random(bits[0], bits[1]);
}
