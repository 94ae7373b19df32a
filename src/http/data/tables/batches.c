#include "http/data/tables/batches.h"

struct error *
page_state_invalid(struct arena *arena)
{
	return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
			  "\"pageState\" is not one that this find gave");
}

struct slice *
batch_read_values(struct arena *arena, struct reader *in, size_t count)
{
	struct slice *values = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t length = reader_be32(in);
		values[i] = length == UINT32_MAX ? SLICE_NULL : reader_bytes(in, length);
	}
	return values;
}

struct error *
batch_read(const struct planned_select *select, struct arena *arena, struct slice from,
	   size_t count, struct row_batch *batch)
{
	struct data_call *call = select->statement->call;
	struct request request = call->request;
	request.arena = arena;
	request.values = select->statement->values.items;
	request.value_count = select->statement->values.count;
	request.page_size = (int32_t)count;
	request.paging_state = from;
	memset(&request.warnings, 0, sizeof(request.warnings));
	struct result result = {0};
	struct error *error = query_execute(call->service, &request, select->plan, &result);
	if (error != NULL)
		return error->code == ERROR_PROTOCOL ? page_state_invalid(arena) : error;
	if (slice_is_null(from))
		vec_for_each(warning, &request.warnings)
			vec_push(call->arena, &call->request.warnings,
				 arena_strdup(call->arena, *warning));

	*batch = (struct row_batch){.next = result.paging_state};
	struct reader in = reader_of(result.rows);
	for (uint32_t i = 0; i < result.row_count; i++)
		vec_push(arena, &batch->rows, batch_read_values(arena, &in, result.columns.count));
	return NULL;
}
