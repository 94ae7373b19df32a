/* restore_definitions.c: the keyspaces, types, tables and views that a backup needs. */
#include "base/text_codec.h"
#include "coordinator/backup/restore.h"
#include "coordinator/state.h"
#include "replica/snapshots/remote.h"
#include "schema/change.h"
#include "types/type.h"

#define FACTOR "replication_factor"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	NEW_NAME_LENGTH_MAX = 222
};

struct restoring {
	struct cluster *cluster;
	const struct restore_order *order;
	const struct schema *source;

	/* Of one attempt. */
	struct arena *arena;
	const struct schema *present;
	struct buffer *change;
	note_vec notes;
};

void
restore_order_write(struct buffer *out, const struct restore_order *order)
{
	buffer_put_u8(out, (uint8_t)order->partitioner);
	buffer_put_sized(out, order->schema);
	buffer_put_text(out, order->selection);
	buffer_put_text(out, order->new_name);
	buffer_put_u8(out, order->merges);
	buffer_put_u8(out, order->needs_all_nodes);
	buffer_put_le64(out, (uint64_t)order->began_at);
	buffer_put_u8(out, order->revives);
}

struct restore_order
restore_order_read(struct reader *in, struct arena *arena)
{
	struct restore_order order = {.partitioner = reader_u8(in)};
	order.schema = reader_sized(in);
	order.selection = reader_text(in, arena);
	order.new_name = reader_text(in, arena);
	order.merges = reader_u8(in);
	order.needs_all_nodes = reader_u8(in);
	order.began_at = (int64_t)reader_le64(in);
	order.revives = reader_u8(in);
	if (order.partitioner > PARTITIONER_BYTE_ORDERED)
		reader_fail(in);
	return order;
}

/* Those of @datacenter, or all for NULL. */
static long
count_nodes(const struct ring *ring, const char *datacenter)
{
	long count = 0;
	for (size_t i = 0; i < ring->member_count; i++)
		count += ring->members[i].state == MEMBER_NORMAL &&
			 (!datacenter || strcmp(ring->members[i].datacenter, datacenter) == 0);
	return count;
}

static void
set_factor(struct restoring *restoring, struct option_map *map, const char *datacenter, long factor)
{
	factor = MIN(factor, count_nodes(restoring->cluster->state->ring, datacenter));
	option_map_set(restoring->arena, map, datacenter ?: FACTOR,
		       factor > 0 ? arena_printf(restoring->arena, "%ld", factor) : NULL);
}

/* No factor is above its nodes. If none of its data centres is here, each gets the highest. */
static struct option_map
fit_replication(struct restoring *restoring, const struct keyspace *keyspace)
{
	const struct ring *ring = restoring->cluster->state->ring;
	struct option_map wanted = keyspace->replication, fitted = wanted;
	long highest = 0;
	for (size_t i = 0; i < wanted.count; i++) {
		const char *key = wanted.items[i].key;
		long factor = strtol(wanted.items[i].value, NULL, 10);
		highest = MAX(highest, factor);
		if (factor > 0)
			set_factor(restoring, &fitted, strcmp(key, FACTOR) == 0 ? NULL : key,
				   factor);
	}
	bool is_homeless = fitted.count == 1;
	for (size_t i = 0; i < ring->datacenter_count && is_homeless; i++)
		set_factor(restoring, &fitted, ring->datacenters[i], highest);
	if (option_map_equal(fitted, wanted))
		return wanted;
	struct buffer note = buffer_in(restoring->arena);
	buffer_printf(&note, "to fit this cluster, keyspace %s has", keyspace->name);
	for (size_t i = 0; i < fitted.count; i++)
		if (strcmp(fitted.items[i].key, "class") != 0)
			buffer_printf(&note, " %s=%s", fitted.items[i].key, fitted.items[i].value);
	vec_push(restoring->arena, &restoring->notes, buffer_string(&note));
	return fitted;
}

/* Whether they are the same, but for fields that were added to a user's type. */
static bool
type_extends(const struct type *type, const struct type *before)
{
	if (type->kind != before->kind || type->frozen != before->frozen ||
	    type->dimension != before->dimension ||
	    type->parameter_count < before->parameter_count ||
	    (type->kind != TYPE_UDT && type->parameter_count > before->parameter_count))
		return false;
	for (size_t i = 0; i < before->parameter_count; i++) {
		if (!type_extends(type->parameters[i], before->parameters[i]) ||
		    (type->kind == TYPE_UDT &&
		     strcmp(type->field_names[i], before->field_names[i]) != 0))
			return false;
	}
	return true;
}

static const struct type *
with_present_types(struct restoring *restoring, const char *keyspace_name, const struct type *type)
{
	const struct keyspace *keyspace = schema_keyspace(restoring->present, keyspace_name);
	for (size_t i = 0; keyspace != NULL && i < keyspace->type_count; i++)
		type = type_replace_udt(restoring->arena, type, keyspace->types[i]);
	return type;
}

static struct error *
check_names_are_free(struct restoring *restoring, const struct table_draft *draft)
{
	const struct keyspace *keyspace = schema_keyspace(restoring->present, draft->keyspace);
	if (keyspace == NULL)
		return NULL;
	const char *taken = keyspace_table(keyspace, draft->name) ? draft->name : NULL;
	vec_for_each(index, &draft->indexes)
		taken = keyspace_table_with_index(keyspace, index->name) ? index->name : taken;
	return taken ? error_invalid(restoring->arena, "the name %s.%s is in use; --as avoids that",
				     draft->keyspace, taken)
		     : NULL;
}

static struct error *
create(struct restoring *restoring, struct table_draft *draft)
{
	TRY(check_names_are_free(restoring, draft));
	vec_for_each(column, &draft->columns) {
		const struct type *type =
			with_present_types(restoring, draft->keyspace, column->type);
		if (!type_extends(type, column->type) || !type_is_within_limits(type))
			return error_invalid(restoring->arena,
					     "column %s of %s.%s uses a type that is defined "
					     "otherwise in this cluster",
					     column->name, draft->keyspace, draft->name);
		column->type = type;
	}
	draft->id = random_uuid();
	schema_put_table(restoring->change, draft);
	return NULL;
}

static struct error *
create_with_views(struct restoring *restoring, const struct table *table)
{
	struct table_draft base = table_draft_of(restoring->arena, table);
	if (restoring->order->new_name[0] != '\0') {
		base.name = restoring->order->new_name;
		base.indexes.count = 0;
		return create(restoring, &base);
	}
	TRY(create(restoring, &base));
	for (size_t i = 0; i < restoring->source->view_count; i++) {
		if (!table_is_view_of(restoring->source->views[i], table))
			continue;
		struct table_draft view =
			table_draft_of(restoring->arena, restoring->source->views[i]);
		struct view_definition definition = *view.view;
		definition.base = base.id;
		view.view = &definition;
		TRY(create(restoring, &view));
	}
	return NULL;
}

static const struct table *
target_of(const struct restoring *restoring, const struct schema *schema, const struct table *table)
{
	const char *name = restoring->order->new_name;
	return schema_table(schema, table->keyspace, name[0] != '\0' ? name : table->name);
}

static struct error *
check_fit(struct arena *arena, const struct table *table, const struct table *target)
{
	uint32_t keys = table->partition_key_count + table->clustering_count;
	if (target->view != NULL || target->flags != table->flags ||
	    target->is_counter != table->is_counter ||
	    target->partition_key_count != table->partition_key_count ||
	    target->clustering_count != table->clustering_count)
		return error_invalid(arena, "%s.%s is another kind of table now; --as avoids that",
				     target->keyspace, target->name);
	for (uint32_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const struct column *now =
			i < keys ? &target->columns[i] : table_column(target, column->name);
		if (now == NULL || now->kind != column->kind ||
		    now->descending != column->descending || !type_extends(now->type, column->type))
			return error_invalid(
				arena,
				"%s.%s lacks the column %s, or has it in another form; "
				"--as avoids that",
				target->keyspace, target->name, column->name);
	}
	return NULL;
}

static struct error *
restore_table(struct restoring *restoring, const struct table *table)
{
	const struct table *target = target_of(restoring, restoring->present, table);
	if (target == NULL)
		return create_with_views(restoring, table);
	if (!restoring->order->merges)
		return error_invalid(
			restoring->arena,
			"%s.%s exists; add its rows with --merge, or restore it beside "
			"that with --as",
			target->keyspace, target->name);
	TRY(check_fit(restoring->arena, table, target));
	if (!restoring->order->revives &&
	    restoring->order->began_at + target->storage.gc_grace_seconds <=
		    clock_wall_us() / 1000000)
		return error_invalid(
			restoring->arena,
			"the backup is older than the gc_grace_seconds of %s.%s, so rows "
			"that were deleted since may come back; --revive accepts that, "
			"and --as avoids it",
			target->keyspace, target->name);
	return NULL;
}

static struct error *
restore_keyspace(struct restoring *restoring, const struct keyspace *keyspace)
{
	const char *selection = restoring->order->selection;
	bool is_wanted = selection_has(selection, keyspace->name, NULL);
	for (size_t i = 0; i < keyspace->table_count; i++)
		is_wanted |= selection_stores(selection, keyspace->tables[i]);
	if (!is_wanted)
		return NULL;
	if (schema_keyspace(restoring->present, keyspace->name) == NULL)
		schema_put_keyspace(restoring->change, keyspace->name,
				    fit_replication(restoring, keyspace), keyspace->durable_writes);
	for (size_t i = 0; i < keyspace->type_count; i++)
		if (schema_type(restoring->present, keyspace->name, keyspace->types[i]->name) ==
		    NULL)
			schema_put_type(
				restoring->change,
				with_present_types(restoring, keyspace->name, keyspace->types[i]));
	for (size_t i = 0; i < keyspace->table_count; i++)
		if (selection_stores(selection, keyspace->tables[i]))
			TRY(restore_table(restoring, keyspace->tables[i]));
	return NULL;
}

static struct error *
decide(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	struct restoring *restoring = context;
	*restoring = (struct restoring){
		restoring->cluster, restoring->order, restoring->source, arena, schema, change};
	for (size_t i = 0; i < restoring->source->keyspace_count; i++)
		TRY(restore_keyspace(restoring, restoring->source->keyspaces[i]));
	return NULL;
}

static struct error *
check_order(const struct restoring *restoring, struct arena *arena)
{
	const struct cluster *cluster = restoring->cluster;
	const struct restore_order *order = restoring->order;
	if (order->partitioner != cluster->partitioner)
		return error_invalid(arena, "the backup needs a cluster with %s",
				     partitioner_name(order->partitioner));
	node_vec down = {0};
	snapshot_holders(cluster, arena, &down);
	if (order->needs_all_nodes && down.count > 0)
		return error_invalid(arena, "node %s is down; --consistency QUORUM does without it",
				     cluster_member_name(cluster, down.items[0]).text);
	TRY(selection_check(arena, order->selection, restoring->source, "the backup"));
	size_t tables = 0, length = strlen(order->new_name);
	for (size_t i = 0; i < restoring->source->table_count; i++)
		tables += selection_stores(order->selection, restoring->source->tables[i]);
	if (length > 0 && tables != 1)
		return error_invalid(arena, "--as is for one table; choose it with --only");
	if (strspn(order->new_name, NAME_CHARACTERS) != length || length > NEW_NAME_LENGTH_MAX)
		return error_invalid(arena, "--as takes a table's name, without a keyspace");
	return NULL;
}

static struct error *
write_targets(const struct restoring *restoring, struct arena *arena, struct buffer *answer)
{
	for (size_t i = 0; i < restoring->source->table_count; i++) {
		const struct table *table = restoring->source->tables[i];
		if (!selection_stores(restoring->order->selection, table))
			continue;
		const struct table *target =
			target_of(restoring, restoring->cluster->state->schema, table);
		TRY(target ? check_fit(arena, table, target) : replica_table_gone(arena));
		struct table_draft draft = table_draft_of(arena, target);
		buffer_put_uuid(answer, table->id);
		table_draft_write(answer, &draft);
	}
	return NULL;
}

struct error *
restore_definitions(struct coordinator *coordinator, struct arena *arena,
		    const struct restore_order *order, struct buffer *answer)
{
	SCOPED(schema_release) const struct schema *source = NULL;
	struct error *error = schema_read(arena, order->schema, NULL, &source);
	if (error != NULL)
		return error_invalid(arena, "the backup's schema: %s", error->message);
	struct restoring restoring = {coordinator->cluster, order, source};
	TRY(check_order(&restoring, arena));
	TRY(cluster_change_schema(coordinator->cluster, arena, decide, &restoring));
	if (order->selection[0] == '\0' && order->new_name[0] == '\0')
		TRY(restore_roles(coordinator->cluster, arena, source, &restoring.notes));
	notes_write(answer, restoring.notes);
	return write_targets(&restoring, arena, answer);
}
