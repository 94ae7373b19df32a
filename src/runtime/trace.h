/*
 * trace.h: the steps of a request whose client asked for them.
 *
 * A fiber records into the trace that it has joined. Work on another core or node gets a trace of
 * its own there, whose steps come back with the answer. While a core has no open trace, a TRACE()
 * costs one test and does not evaluate its arguments.
 */
#pragma once
#include "base/buffer.h"
#include "runtime/core.h"

enum {
	TRACE_STEPS_MAX = 1000,
	TRACE_ACTIVITY_BYTES_MAX = 400,
	TRACE_THIS_NODE = UINT16_MAX,
};

struct trace_step {
	uint64_t elapsed_ns; /* Since the trace began. */
	uint16_t node;
	uint16_t shard;
	struct slice activity; /* May have been cut within a character. */
};

/** Only the core that began it may touch it while it is open. */
struct trace {
	struct list link;
	uint64_t id; /* Never 0. */
	uint64_t began;
	uint64_t duration_ns; /* Set when it ends. */
	struct arena arena;
	VEC(struct trace_step) steps; /* Those of one core are in order. */
	uint64_t steps_left_out;
};

#define TRACE(...) (unlikely(trace_current() != NULL) ? trace_note(__VA_ARGS__) : (void)0)
PRINTF(1, 2) __attribute__((cold)) void trace_note(const char *format, ...);

__attribute__((cold)) struct trace *trace_of_fiber(void);

/** The one that the running fiber has joined, or NULL. */
static inline struct trace *
trace_current(void)
{
	return unlikely(running_core->open_traces > 0) ? trace_of_fiber() : NULL;
}

/** Open @trace, and join it. */
void trace_begin(struct trace *trace);
/** Leave and close it, after every other fiber has left. The steps last as long as @arena. */
void trace_end(struct trace *trace, struct arena *arena);
/** Make the running fiber record into @trace. It must leave, with NULL, before it ends. */
void trace_join(struct trace *trace);
/** NULL unless it is open on this core. */
struct trace *trace_find(uint64_t id);

/** trace_end(), giving the steps in the form that trace_merge() takes. */
struct slice trace_hand_over(struct trace *trace, struct arena *arena);
/** Add the @steps that @node took, as if the last had just ended: clocks need not agree. */
void trace_merge(struct trace *trace, uint16_t node, struct slice steps);
