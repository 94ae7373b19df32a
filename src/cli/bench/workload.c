#include "cli/bench/workload.h"

#include "runtime/clock.h"

const struct workload *const all_workloads[] = {
	&workload_load,		  &workload_write,	   &workload_read,
	&workload_mixed,	  &workload_verify,	   &workload_scan,
	&workload_count,	  &workload_load_series,   &workload_append,
	&workload_latest,	  &workload_load_wide,	   &workload_wide_up,
	&workload_wide_down,	  &workload_load_messages, &workload_delete_messages,
	&workload_queue,	  &workload_first_message, &workload_lwt,
	&workload_lwt_contended,  &workload_load_posts,	   &workload_write_posts,
	&workload_by_user,	  &workload_by_time,	   &workload_newest,
	&workload_load_vectors,	  &workload_nearest,	   &workload_nearest_tagged,
	&workload_delete_vectors, &workload_nearest_left,  NULL,
};

void
workload_begin_pass(struct workload_state *state)
{
	state->pass_length = state->options->rows;
}

uint64_t
workload_next_stamp(struct workload_state *state)
{
	uint64_t now = (uint64_t)clock_wall_us();
	state->last_stamp = MAX(now, state->last_stamp + 1);
	return state->last_stamp;
}

const char *
workload_check_write(struct workload_state *state, struct operation *operation,
		     const struct reply *reply)
{
	(void)operation;
	state->rows++;
	return reply->kind == WIRE_RESULT_VOID ? NULL : "a write gave a result";
}
