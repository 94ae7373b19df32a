/* reply.h: the envelope that answers a call: its data, status and errors. */
#pragma once
#include "http/data/call.h"

/** The whole status of a schema command. */
static inline void
data_reply_ok(struct data_call *call)
{
	json_add_count(&call->status, "ok", 1);
}

/**
 * Report @error beside partial results, and return its index in "errors". @document_ids is the
 * text of a JSON array, or null.
 */
size_t data_reply_error(struct data_call *call, const struct error *error,
			struct slice document_ids);

/** Add to the array of warnings that is open in the status. */
void data_reply_warning(struct data_call *call, enum data_error_code code, const char *message);

/** Begin an empty reply. */
void data_reply_open(struct data_call *call);
/** The envelope. With an @error, which may be NULL, it has only that. */
void data_reply_finish(struct data_call *call, const struct error *error, struct buffer *out);
