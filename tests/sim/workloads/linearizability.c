#include "sim/workloads/linearizability.h"

struct version {
	const struct register_call *write;
	int32_t next; /* The value that replaced it, or 0. */
	bool was_held;
	size_t place; /* In the order of the values held. */
};

/* If @value was held, so was the one that its write expected, and so on back. */
static const char *
note_held(struct arena *arena, struct version *versions, int32_t value_max, int32_t value)
{
	while (value != 0) {
		if (value < 0 || value > value_max || versions[value].write == NULL)
			return arena_printf(arena, "%d was seen, but no write of it applied",
					    value);
		if (versions[value].was_held)
			return NULL;
		versions[value].was_held = true;
		int32_t replaced = versions[value].write->found;
		if (versions[replaced].next != 0)
			return arena_printf(arena, "both %d and %d replaced %d", value,
					    versions[replaced].next, replaced);
		versions[replaced].next = value;
		value = replaced;
	}
	return NULL;
}

static bool
took_place(const struct version *versions, const struct register_call *call)
{
	return call->written != 0 ? versions[call->written].was_held
				  : call->outcome == OUTCOME_DONE;
}

static int32_t
value_left(const struct register_call *call)
{
	return call->written ?: call->found;
}

/* A value's write comes first, and its reads follow in any order. */
static size_t
place_of(const struct version *versions, const struct register_call *call)
{
	return 2 * versions[value_left(call)].place + (call->written == 0);
}

static const char *
check_real_time(struct arena *arena, const struct version *versions,
		const struct register_call *calls, size_t count)
{
	for (const struct register_call *early = calls; early < calls + count; early++)
		for (const struct register_call *late = calls; late < calls + count; late++)
			if (early->done_at <= late->sent_at && took_place(versions, early) &&
			    took_place(versions, late) &&
			    place_of(versions, early) > place_of(versions, late))
				return arena_printf(arena,
						    "the call that ended at %.6f left %d, but the "
						    "one sent at %.6f went before it, with %d",
						    seconds(early->done_at), value_left(early),
						    seconds(late->sent_at), value_left(late));
	return NULL;
}

const char *
linearizability_fault(struct arena *arena, const struct register_call *calls, size_t count,
		      int32_t value_max)
{
	struct version *versions = arena_array(arena, struct version, (size_t)value_max + 1);
	for (size_t i = 0; i < count; i++)
		if (calls[i].written != 0 && calls[i].outcome != OUTCOME_REFUSED)
			versions[calls[i].written].write = &calls[i];
	for (size_t i = 0; i < count; i++) {
		if (calls[i].outcome != OUTCOME_DONE)
			continue;
		const char *fault = note_held(arena, versions, value_max, value_left(&calls[i]));
		if (fault != NULL)
			return fault;
	}
	for (int32_t value = 0; versions[value].next != 0; value = versions[value].next)
		versions[versions[value].next].place = versions[value].place + 1;
	return check_real_time(arena, versions, calls, count);
}
