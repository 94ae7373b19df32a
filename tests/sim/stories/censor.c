#include "sim/stories/censor.h"

static size_t
measure(__attribute__((unused)) void *context, struct slice bytes, unsigned *allowed)
{
	struct sighted_frame frame = frame_sight(bytes);
	*allowed = frame.faults;
	return frame.size;
}

static bool
is_of_kind(int kind, int wanted)
{
	return wanted == KIND_WRITES ? kind == KIND_REPLICA + REPLICA_WRITE || kind == VERB_RELAY
				     : kind == wanted;
}

static unsigned
judge(void *context, const struct sim_host *from, const struct sim_host *to, struct slice message)
{
	const struct censor *censor = context;
	vec_for_each(rule, &censor->rules) {
		if ((rule->from == NULL || rule->from->host == from) &&
		    (rule->to == NULL || rule->to->host == to) &&
		    is_of_kind(frame_sight(message).kind, rule->kind))
			return rule->fault;
	}
	return 0;
}

void
censor_install(struct censor *censor, struct run *run)
{
	*censor = (struct censor){run};
	sim_net_frame(run->sim, run->machines[0].config.cluster.listen.port, measure, NULL);
	sim_net_censor(run->sim, judge, censor);
}

void
censor_add(struct censor *censor, const struct machine *from, const struct machine *to, int kind,
	   enum sim_message_fault fault)
{
	vec_push(&censor->run->arena, &censor->rules, (struct censor_rule){from, to, kind, fault});
}

void
censor_lift(struct censor *censor)
{
	trace(censor->run, "new messages pass again");
	censor->rules.count = 0;
}

void
censor_release(struct censor *censor)
{
	censor_lift(censor);
	trace(censor->run, "those that were held back arrive");
	sim_net_release(censor->run->sim);
}
