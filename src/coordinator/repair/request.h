/* request.h: the side of `manto repair` that runs on the other replicas. */
#pragma once
#include "cluster/messaging.h"

/* The handlers of VERB_REPAIR_ON_REQUEST, and on core 0 of VERB_CONFIRM_ON_REQUEST. */
MUST_USE struct error *request_handle_step(void *repair, struct arena *arena,
					   const struct message *message, struct buffer *reply);
MUST_USE struct error *request_handle_confirm(void *repair, struct arena *arena,
					      const struct message *message, struct buffer *reply);
