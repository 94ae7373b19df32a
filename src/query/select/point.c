/* point.c: the commonest SELECT, plain columns of one row by its key, without a scan's upkeep. */
#include "coordinator/coordinator.h"
#include "query/restrictions/clustering.h"
#include "query/restrictions/partitions.h"
#include "query/select/select.h"

/* A larger row is read whole too, but in its turn: see coordinator/reply_room.h. */
#define USUAL_ROW_BYTES (8 * KIB)

bool
select_is_point_read(const struct select *select)
{
	const struct restrictions *restrictions = &select->restrictions;
	return restrictions->partition_terms != NULL && restrictions->clustering_terms != NULL &&
	       restrictions->filters.count == 0 && !select->searches && select->copies_columns &&
	       select->demand.statics.count == 0 && select->limit == NULL &&
	       select->per_partition_limit == NULL && !select->table->is_system;
}

static struct error *
put_row(const struct select *select, struct arena *arena, struct slice partition,
	struct fragment fragment, struct result *result)
{
	struct decoded_row row = decoded_row_new(arena, &select->demand);
	if (select->demand.partition_key)
		TRY(decode_partition(arena, &select->demand, select->restrictions.partitioner,
				     partition, SLICE_EMPTY, &row));
	TRY(decode_row(arena, &select->demand, fragment, &row));

	size_t size = 0;
	for (size_t i = 0; i < select->outputs.count; i++)
		size += sizeof(uint32_t) + row.values[select->outputs.items[i]->index].len;
	if (unlikely(size > UNPAGED_RESULT_BYTES_MAX))
		return result_too_large(arena);
	struct buffer out = {arena_alloc(arena, size + 1), 0, size + 1, arena};
	for (size_t i = 0; i < select->outputs.count; i++)
		result_put_value(&out, row.values[select->outputs.items[i]->index]);
	result->rows = slice_of(out.data, out.len);
	result->row_count = 1;
	return NULL;
}

struct error *
select_execute_point(const struct statement *statement, struct query_service *service,
		     struct request *request, struct result *result)
{
	const struct select *select = container_of(statement, struct select, statement);
	if (unlikely(request->paging_state.len > 0))
		return select_execute(statement, service, request, result);

	struct expr_context context = {request->arena, request->values};
	struct read_command command = select->command;
	struct position_ranges ranges;
	TRY(restrictions_bind_partition(&select->restrictions, &context, &command.partition));
	TRY(restrictions_bind_ranges(&select->restrictions, &context, &ranges));
	command.now = request->now;
	command.ranges = ranges.items;
	command.range_count = ranges.count;
	command.only_row =
		select->table->clustering_count == 0
			? POSITION_OF_ONLY_ROW
			: position_with_kind(request->arena, ranges.items->start, POSITION_ROW);
	command.row_limit = READ_NO_LIMIT;
	command.byte_limit = USUAL_ROW_BYTES;
	struct read_result read;
	TRY(coordinator_read(service->coordinator, request->arena, select->table, &command,
			     request->consistency, &read));
	/* Replicas that differ may give a short result, and only a scan goes on from one. */
	if (unlikely(read.more && read.rows == 0))
		return select_execute(statement, service, request, result);

	result->kind = RESULT_ROWS;
	result->columns = statement->result_columns;
	result->rows = SLICE_EMPTY;
	struct image_reader image = image_reader_of(read.image);
	struct fragment row;
	if (!image_next_partition(&image) || !image_next_fragment(&image, &row))
		return NULL;
	return put_row(select, request->arena, command.partition, row, result);
}
