#include "http/data/reply.h"

void
data_reply_open(struct data_call *call)
{
	call->data = call->status = call->errors = buffer_in(call->arena);
	call->error_count = 0;
	buffer_put_u8(&call->data, '{');
	buffer_put_u8(&call->status, '{');
	buffer_put_u8(&call->errors, '[');
}

size_t
data_reply_error(struct data_call *call, const struct error *error, struct slice document_ids)
{
	json_open(&call->errors, NULL, '{');
	data_error_put(&call->errors, error);
	if (!slice_is_null(document_ids)) {
		json_begin_value(&call->errors, "documentIds");
		buffer_put(&call->errors, document_ids);
	}
	json_close(&call->errors, '}');
	if (call->failure == NULL && error->code != ERROR_INVALID)
		call->failure = error_copy(call->arena, error);
	return call->error_count++;
}

void
data_reply_warning(struct data_call *call, enum data_error_code code, const char *message)
{
	json_open(&call->status, NULL, '{');
	data_error_put(&call->status, data_error(call->arena, code, "%s", message));
	json_close(&call->status, '}');
}

static void
put_part(struct buffer *out, const char *name, const struct buffer *part, char bracket)
{
	if (part->len == 1)
		return;
	json_begin_value(out, name);
	buffer_put(out, buffer_slice(part));
	json_close(out, bracket);
}

void
data_reply_finish(struct data_call *call, const struct error *error, struct buffer *out)
{
	if (error != NULL) {
		data_reply_open(call);
		data_reply_error(call, error, SLICE_NULL);
	}
	buffer_reserve(out, call->data.len + call->status.len + call->errors.len +
				    sizeof("{\"data\":},\"status\":},\"errors\":]}\n"));
	json_open(out, NULL, '{');
	put_part(out, "data", &call->data, '}');
	put_part(out, "status", &call->status, '}');
	put_part(out, "errors", &call->errors, ']');
	json_close(out, '}');
}
