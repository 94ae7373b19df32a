#include "http/jobs.h"

#include "http/json_writer.h"

static void
add_progress(struct buffer *out, const struct admin_call *call)
{
	json_open(out, NULL, '{');
	json_add_string(out, "verb", call->verb->name);
	json_add_string(out, "step", call->step);
	json_add_count(out, "done", call->progress.done);
	json_add_count(out, "total", call->progress.total);
	json_add_string(out, "unit", call->verb->unit);
	json_close(out, '}');
}

struct error *
jobs_serve_all(struct admin_call *asking)
{
	json_open(asking->out, NULL, '{');
	json_open(asking->out, "jobs", '[');
	list_for_each(link, &asking->target->calls) {
		const struct admin_call *call = container_of(link, struct admin_call, link);
		if (call->verb->unit != NULL)
			add_progress(asking->out, call);
	}
	json_close(asking->out, ']');
	json_close(asking->out, '}');
	return NULL;
}

struct error *
jobs_serve_one(struct admin_call *asking)
{
	const char *job = admin_argument(asking, "job") ?: "";
	list_for_each(link, &asking->target->calls) {
		const struct admin_call *call = container_of(link, struct admin_call, link);
		const char *other = admin_argument(call, "job");
		if (call == asking || other == NULL || strcmp(other, job) != 0)
			continue;
		add_progress(asking->out, call);
		return NULL;
	}
	return error_invalid(asking->arena, "there is no such job");
}
