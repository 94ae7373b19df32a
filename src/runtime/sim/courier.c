#include "runtime/sim/courier.h"

#include "base/buffer.h"
#include "runtime/sim/world.h"

#define DELAY_MAX (10 * SECOND)

struct held_message {
	uint64_t due_at;
	struct buffer bytes;
};

struct courier {
	struct sim *sim;
	const struct sim_host *from;
	const struct sim_host *to;
	struct buffer partial;
	struct buffer leaving;
	VEC(struct held_message) held; /* Each leaves behind the first traffic after it is due. */
};

void
sim_net_frame(struct sim *sim, uint16_t port, sim_framing_fn *framing, void *context)
{
	sim->framed_port = port;
	sim->framing = framing;
	sim->framing_context = context;
}

void
sim_net_mistreat(struct sim *sim, uint64_t one_in)
{
	sim->mistreat_one_in = one_in;
}

void
sim_net_censor(struct sim *sim, sim_censor_fn *censor, void *context)
{
	sim->censor = censor;
	sim->censor_context = context;
}

struct courier *
courier_new(const struct sim_host *from, const struct sim_host *to)
{
	struct courier *courier = xmalloc(sizeof(*courier));
	*courier = (struct courier){from->sim, from, to};
	return courier;
}

void
courier_free(struct courier *courier)
{
	if (courier == NULL)
		return;
	vec_for_each(message, &courier->held)
		buffer_free(&message->bytes);
	vec_free(&courier->held);
	buffer_free(&courier->partial);
	buffer_free(&courier->leaving);
	free(courier);
}

static void
hold(struct courier *courier, struct slice bytes)
{
	struct prng *prng = &courier->sim->prng;
	uint64_t delay = prng_below(prng, DELAY_MAX >> prng_below(prng, 14));
	struct held_message message = {courier->sim->censor ? NO_DEADLINE
							    : courier->sim->now + delay};
	buffer_put(&message.bytes, bytes);
	vec_push(NULL, &courier->held, message);
}

static void
pass_on(struct courier *courier, struct slice message, unsigned faults)
{
	struct sim *sim = courier->sim;
	unsigned fault = 0;
	if (sim->censor != NULL)
		fault = faults &
			sim->censor(sim->censor_context, courier->from, courier->to, message);
	else if (sim->mistreat_one_in > 0 && prng_one_in(&sim->prng, sim->mistreat_one_in))
		fault = faults & (1U << prng_below(&sim->prng, 3));
	if (fault != 0)
		sim_tally(sim, fault == SIM_MESSAGE_LOST   ? "fault: lost message"
			       : fault == SIM_MESSAGE_LATE ? "fault: late message"
							   : "fault: repeated message");
	if (fault & (SIM_MESSAGE_LATE | SIM_MESSAGE_REPEATED))
		hold(courier, message);
	if (!(fault & (SIM_MESSAGE_LOST | SIM_MESSAGE_LATE)))
		buffer_put(&courier->leaving, message);
}

static void
release_due(struct courier *courier, uint64_t time)
{
	for (size_t i = courier->held.count; i-- > 0;) {
		struct held_message *message = &courier->held.items[i];
		if (message->due_at > time)
			continue;
		buffer_put(&courier->leaving, buffer_slice(&message->bytes));
		buffer_free(&message->bytes);
		vec_remove(&courier->held, i);
	}
}

struct slice
courier_carry(struct courier *courier, struct slice bytes)
{
	struct sim *sim = courier->sim;
	courier->leaving.len = 0;
	buffer_put(&courier->partial, bytes);
	struct slice rest = buffer_slice(&courier->partial);
	unsigned faults = 0;
	for (size_t size; (size = sim->framing(sim->framing_context, rest, &faults)) > 0;) {
		pass_on(courier, slice_of(rest.ptr, size), faults);
		rest = slice_skip(rest, size);
	}
	memmove(courier->partial.data, rest.ptr, rest.len);
	courier->partial.len = rest.len;
	release_due(courier, sim->now);
	return buffer_slice(&courier->leaving);
}

struct slice
courier_release(struct courier *courier)
{
	courier->leaving.len = 0;
	release_due(courier, NO_DEADLINE);
	return buffer_slice(&courier->leaving);
}
