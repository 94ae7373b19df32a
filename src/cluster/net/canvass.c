#include "cluster/net/canvass.h"

static void
note_answer(struct outgoing *request, struct slice reply, const struct error *error)
{
	struct answer *answer = container_of(request, struct answer, request);
	struct canvass *canvass = answer->canvass;
	answer->reply = arena_copy(canvass->arena, reply);
	answer->error = error_copy(canvass->arena, error);
	vec_push(canvass->arena, &canvass->answered, answer);
	wait_queue_wake_all(&canvass->waiter);
}

void
canvass_ask(struct canvass *canvass, node_id node)
{
	struct answer *answer = arena_new(canvass->arena, struct answer);
	*answer = (struct answer){{note_answer}, canvass, node, (unsigned)canvass->asked.count};
	vec_push(canvass->arena, &canvass->asked, answer);
	messaging_request(canvass->cluster, (struct destination){node}, canvass->verb,
			  canvass->payload, canvass->deadline, &answer->request);
}

const struct answer *
canvass_next(struct canvass *canvass)
{
	if (canvass->taken == canvass->asked.count)
		return NULL;
	while (canvass->taken == canvass->answered.count)
		wait_queue_wait(&canvass->waiter);
	return canvass->answered.items[canvass->taken++];
}

void
canvass_end(struct canvass *canvass)
{
	vec_for_each(answer, &canvass->asked)
		messaging_cancel(canvass->cluster, &(*answer)->request);
}
