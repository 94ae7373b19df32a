#include "runtime/trace.h"

#include <stdio.h>

#include "base/reader.h"
#include "runtime/scheduler.h"

struct trace *
trace_of_fiber(void)
{
	return fiber_self() != NULL ? fiber_self()->trace : NULL;
}

void
trace_join(struct trace *trace)
{
	fiber_self()->trace = trace;
}

void
trace_begin(struct trace *trace)
{
	struct core *core = this_core();
	*trace = (struct trace){.id = ++core->traces_begun, .began = clock_refresh()};
	list_push_front(&core->traces, &trace->link);
	core->view.open_traces++;
	trace_join(trace);
}

static uint64_t
elapsed(const struct trace *trace)
{
	return clock_refresh() - trace->began;
}

void
trace_end(struct trace *trace, struct arena *arena)
{
	trace_join(NULL);
	running_core->open_traces--;
	list_remove(&trace->link);
	trace->duration_ns = elapsed(trace);
	arena_adopt(arena, &trace->arena);
}

struct trace *
trace_find(uint64_t id)
{
	list_for_each(link, &this_core()->traces) {
		struct trace *trace = container_of(link, struct trace, link);
		if (trace->id == id)
			return trace;
	}
	return NULL;
}

static void
add_step(struct trace *trace, struct trace_step step)
{
	if (trace->steps.count == TRACE_STEPS_MAX) {
		trace->steps_left_out++;
		return;
	}
	step.activity.len = MIN(step.activity.len, (size_t)TRACE_ACTIVITY_BYTES_MAX);
	step.activity = arena_copy(&trace->arena, step.activity);
	vec_push(&trace->arena, &trace->steps, step);
}

void
trace_note(const char *format, ...)
{
	char activity[TRACE_ACTIVITY_BYTES_MAX + 1];
	va_list args;
	va_start(args, format);
	vsnprintf(activity, sizeof(activity), format, args);
	va_end(args);
	struct trace *trace = trace_of_fiber();
	add_step(trace, (struct trace_step){elapsed(trace), TRACE_THIS_NODE, (uint16_t)core_index(),
					    slice_of_string(activity)});
}

struct slice
trace_hand_over(struct trace *trace, struct arena *arena)
{
	trace_end(trace, arena);
	struct buffer out = buffer_in(arena);
	buffer_put_varint(&out, trace->steps_left_out);
	vec_for_each(step, &trace->steps) {
		buffer_put_varint(&out, trace->duration_ns - step->elapsed_ns);
		buffer_put_le16(&out, step->node);
		buffer_put_le16(&out, step->shard);
		buffer_put_sized(&out, step->activity);
	}
	return buffer_slice(&out);
}

void
trace_merge(struct trace *trace, uint16_t node, struct slice steps)
{
	uint64_t now = elapsed(trace);
	struct reader in = reader_of(steps);
	trace->steps_left_out += reader_varint(&in);
	while (reader_left(&in) > 0) {
		uint64_t age = reader_varint(&in);
		struct trace_step step = {now - MIN(age, now), reader_le16(&in)};
		step.shard = reader_le16(&in);
		step.activity = reader_sized(&in);
		if (step.node == TRACE_THIS_NODE)
			step.node = node;
		if (!in.failed)
			add_step(trace, step);
	}
}
