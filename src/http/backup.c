#include "http/backup.h"

#include "coordinator/backup/gather.h"
#include "coordinator/backup/restore.h"
#include "coordinator/plan.h"
#include "replica/snapshots/remote.h"

#define BINARY "application/octet-stream"

static struct error *
check_serving(const struct admin_call *call)
{
	if (call->target->mode == NODE_NORMAL)
		return NULL;
	return error_invalid(call->arena, "this node is %s; ask another",
			     node_mode_name(call->target->mode));
}

static struct error *
read_table(const struct admin_call *call, struct uuid *table)
{
	return uuid_parse(slice_of_string(admin_argument(call, "table") ?: ""), table)
		       ? NULL
		       : error_invalid(call->arena, "table must be a table's id");
}

struct error *
backup_serve_plan(struct admin_call *call)
{
	TRY(check_serving(call));
	struct backup_order order = {admin_argument(call, "tag") ?: "", admin_flag(call, "new"),
				     admin_argument(call, "only") ?: "",
				     admin_flag(call, "partial")};
	struct backup_plan plan;
	TRY(backup_gather(call->target->clusters[0], call->arena, &order, &plan));
	backup_plan_write(call->out, &plan);
	call->exchange->content_type = BINARY;
	return NULL;
}

struct error *
backup_serve_file(struct admin_call *call)
{
	TRY(check_serving(call));
	struct cluster *cluster = call->target->clusters[0];
	struct snapshot_place place = {admin_argument(call, "tag") ?: ""};
	uint64_t node = cluster->self;
	TRY(admin_number(call, "node", 0, cluster->state->ring->member_count - 1, &node));
	TRY(read_table(call, &place.table));
	TRY(admin_number(call, "salt", 0, UINT64_MAX, &place.salt));
	TRY(admin_number(call, "offset", 0, INT64_MAX / 2, &place.offset));
	struct slice bytes;
	TRY(snapshot_read_from(cluster, call->arena, (node_id)node, &place, &bytes));
	buffer_put(call->out, bytes);
	call->exchange->content_type = BINARY;
	return NULL;
}

struct error *
restore_serve_definitions(struct admin_call *call)
{
	TRY(check_serving(call));
	struct reader in = reader_of(call->exchange->body);
	struct restore_order order = restore_order_read(&in, call->arena);
	if (!reader_finished(&in))
		return error_invalid(call->arena, "the body is malformed");
	call->exchange->content_type = BINARY;
	return restore_definitions(call->target->coordinators[0], call->arena, &order, call->out);
}

struct error *
restore_serve_rows(struct admin_call *call)
{
	TRY(check_serving(call));
	struct uuid table;
	uint64_t generation = 0, consistency = CONSISTENCY_COUNT;
	TRY(read_table(call, &table));
	TRY(admin_number(call, "generation", 0, UINT64_MAX, &generation));
	TRY(admin_number(call, "consistency", CONSISTENCY_ONE, CONSISTENCY_COUNT, &consistency));
	if (consistency_is_serial((enum consistency)consistency))
		return error_invalid(call->arena, "a restore cannot be serial");
	return restore_rows(call->target->coordinators[0], call->arena, table, generation,
			    call->exchange->body, (enum consistency)consistency);
}
