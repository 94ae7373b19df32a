/* copy.c: `manto import --from-cql`, a table at a time. */
#include <inttypes.h>

#include "cli/transfer/copy/cell_write.h"
#include "cli/transfer/copy/schema.h"
#include "cli/transfer/copy/verify.h"
#include "cli/transfer/job/checkpoint.h"
#include "cli/transfer/job/scan.h"
#include "cli/transfer/transfer.h"
#include "types/scanner.h"
#include "types/type_name.h"

#define CHECKPOINT_PATH "manto-copy.progress"

typedef VEC(struct table_name) name_vec;

struct copy {
	const struct transfer_options *options;
	struct crew *crew;
	bool *is_flawed;
	name_vec tables;
	struct checkpoint checkpoint;
	size_t tables_done;
	struct reader *resumed_scan; /* Of the table after those. */

	/* For one table. */
	struct shape shapes[SIDES];
	struct selection selection;
	struct cell_writer writer;
	struct scan scan;
};

static struct session *
session_of(const struct copy *copy, enum side side)
{
	return &copy->crew->lanes->sessions[side];
}

static bool
is_system_keyspace(struct slice name)
{
	static const char *const names[] = {"system",
					    "system_auth",
					    "system_distributed",
					    "system_distributed_everywhere",
					    "system_replicated_keys",
					    "system_schema",
					    "system_traces"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_is_word(name, names[i]))
			return true;
	return false;
}

static struct error *
list_keyspaces(const struct copy *copy, struct arena *arena, name_vec *names)
{
	struct rows rows;
	TRY(session_query(session_of(copy, SIDE_SOURCE), arena,
			  "SELECT keyspace_name FROM system_schema.keyspaces", NULL, 1, &rows));
	for (size_t i = 0; i < rows.count; i++)
		if (!is_system_keyspace(rows.values[i]))
			vec_push(arena, names, {arena_string(arena, rows.values[i])});
	return names->count > 0 ? NULL : error_invalid(arena, "the source has no keyspace to copy");
}

static struct error *
add_tables(struct copy *copy, struct arena *arena, struct table_name name)
{
	struct session *source = session_of(copy, SIDE_SOURCE);
	struct option_map replication;
	struct rows rows;
	TRY(replication_load(source, arena, name.keyspace, &replication));
	TRY(session_query(source, arena,
			  "SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?",
			  (const char *[]){name.keyspace, NULL}, 1, &rows));
	size_t before = copy->tables.count;
	for (size_t i = 0; i < rows.count; i++)
		if (name.table == NULL || slice_equal(rows.values[i], slice_of_string(name.table)))
			vec_push(arena, &copy->tables,
				 {name.keyspace, arena_string(arena, rows.values[i])});
	if (replication.count == 0)
		return error_invalid(arena, "the source has no keyspace %s",
				     identifier_quote(arena, name.keyspace));
	if (name.table != NULL && copy->tables.count == before)
		return error_invalid(arena, "the source has no table %s.%s",
				     identifier_quote(arena, name.keyspace),
				     identifier_quote(arena, name.table));
	return NULL;
}

/* The target's table is seen with the source's columns, in their order; it may have more. */
static struct error *
align_columns(struct arena *arena, const struct shape *source, struct shape *target)
{
	if (source->partition_count != target->partition_count ||
	    source->key_count != target->key_count)
		return error_invalid(arena, "%s is there already, with another key", target->name);
	for (size_t i = 0; i < source->count; i++) {
		const struct shape_column *wanted = &source->columns[i];
		size_t at = 0;
		while (at < target->count && strcmp(target->columns[at].name, wanted->name) != 0)
			at++;
		const struct shape_column *found = &target->columns[at];
		if (at == target->count || (at != i && MIN(at, i) < source->key_count) ||
		    !type_equal_ignoring_frozen(found->type, wanted->type) ||
		    found->is_multi_cell != wanted->is_multi_cell ||
		    found->is_static != wanted->is_static)
			return error_invalid(
				arena, "%s is there already, without the source's %s %s",
				target->name, wanted->quoted, type_name(arena, wanted->type));
	}
	target->columns = source->columns;
	target->count = source->count;
	target->has_statics = source->has_statics;
	return NULL;
}

static struct error *
write_page(struct scan *scan, struct lane *lane, struct arena *arena, struct rows page,
	   struct buffer *output)
{
	(void)output;
	const struct copy *copy = container_of(scan, struct copy, scan);
	struct error *error =
		cell_writer_write(&copy->writer, &lane->sessions[SIDE_TARGET], arena, page);
	if (error == NULL || error->code != ERROR_INVALID)
		return error;
	/* The source may hold a row from before the index or view that would now refuse it. */
	return error_invalid(arena,
			     "%s. If an index or a view refuses the row, drop it in this cluster "
			     "until the copy is done, and give --no-schema",
			     error->message);
}

static void
save_progress(struct copy *copy, struct arena *arena, const struct scan *scan)
{
	struct buffer state = buffer_in(arena);
	buffer_put_varint(&state, copy->tables_done);
	if (scan != NULL)
		scan_put_state(scan, &state);
	checkpoint_save(&copy->checkpoint, buffer_slice(&state));
}

static struct error *
note_page(struct scan *scan, struct arena *arena, bool has_failed)
{
	struct copy *copy = container_of(scan, struct copy, scan);
	if (has_failed || checkpoint_is_due(&copy->checkpoint))
		save_progress(copy, arena, scan);
	return NULL;
}

static struct error *
copy_rows(struct copy *copy, struct arena *arena)
{
	const struct shape *source = &copy->shapes[SIDE_SOURCE];
	TRY(cell_writer_prepare(session_of(copy, SIDE_TARGET), arena, &copy->selection,
				&copy->shapes[SIDE_TARGET], &copy->writer));
	struct scan *scan = &copy->scan;
	*scan = (struct scan){source,	  SIDE_SOURCE, copy->selection.text,
			      write_page, NULL,	       note_page};
	struct error *error = scan_run(scan, copy->crew, arena, source->name, copy->resumed_scan);
	if (error != NULL)
		return error_prefix(arena, error, "%s", source->name);
	say("Copied %" PRIu64 " row%s of %s in %.1f s.", scan->meter.rows, plural(scan->meter.rows),
	    source->name, scan->seconds);
	return NULL;
}

static struct error *
work_on_table(struct copy *copy, struct arena *arena, struct table_name name, bool verifies)
{
	bool exists;
	TRY(schema_has_table(session_of(copy, SIDE_TARGET), arena, name, &exists));
	if (!exists) {
		say("%s.%s is not in this cluster, so its rows are left out.",
		    identifier_quote(arena, name.keyspace), identifier_quote(arena, name.table));
		*copy->is_flawed = true;
		return NULL;
	}
	struct shape *shapes = copy->shapes;
	for (enum side side = 0; side < SIDES; side++)
		TRY(shape_load(session_of(copy, side), arena, name.keyspace, name.table,
			       &shapes[side]));
	TRY(align_columns(arena, &shapes[SIDE_SOURCE], &shapes[SIDE_TARGET]));
	TRY(selection_check_masks(session_of(copy, SIDE_SOURCE), arena, &shapes[SIDE_SOURCE],
				  name.keyspace, name.table));
	TRY(selection_plan(session_of(copy, SIDE_SOURCE), arena, &shapes[SIDE_SOURCE],
			   &copy->selection));
	if (!verifies)
		return copy_rows(copy, arena);
	return verify_table(copy->crew, arena, &copy->selection, &shapes[SIDE_TARGET],
			    copy->is_flawed);
}

static struct error *
visit_table(struct copy *copy, struct arena *arena, struct table_name name, bool verifies)
{
	SCOPED(arena_free) struct arena scratch = {0};
	struct error *error = work_on_table(copy, &scratch, name, verifies);
	for (enum side side = 0; side < SIDES; side++)
		shape_free(&copy->shapes[side]);
	return error_copy(arena, error);
}

static struct error *
copy_tables(struct copy *copy, struct arena *arena)
{
	const struct transfer_options *options = copy->options;
	struct buffer job = buffer_in(arena);
	buffer_printf(&job, "a copy from %s to %s of", options->source_host, options->host);
	vec_for_each(name, &copy->tables)
		buffer_printf(&job, " %s.%s", name->keyspace, name->table);
	copy->checkpoint = (struct checkpoint){CHECKPOINT_PATH, buffer_string(&job)};
	struct reader state = reader_of(SLICE_EMPTY);
	TRY(checkpoint_begin(&copy->checkpoint, arena, options->resumes, &state));
	copy->tables_done = options->resumes ? reader_varint(&state) : 0;
	copy->resumed_scan = reader_left(&state) > 0 ? &state : NULL;
	struct error *error = NULL;
	while (error == NULL && copy->tables_done < copy->tables.count) {
		error = visit_table(copy, arena, copy->tables.items[copy->tables_done], false);
		copy->resumed_scan = NULL;
		copy->tables_done += error == NULL;
		if (error == NULL && copy->tables_done < copy->tables.count)
			save_progress(copy, arena, NULL);
	}
	return checkpoint_end(&copy->checkpoint, arena, error);
}

struct error *
copy_cluster(struct arena *arena, const struct transfer_options *options, struct crew *crew,
	     bool *is_flawed)
{
	if (ring_find_host(crew->remotes[SIDE_SOURCE].ring,
			   crew->remotes[SIDE_TARGET].ring->members[CONTACT_NODE].host_id) >= 0)
		return error_invalid(arena,
				     "%s and %s are the same cluster; name the new one with -h",
				     options->source_host, options->host);
	struct copy copy = {options, crew, is_flawed};
	name_vec names = {options->tables.items, options->tables.count};
	if (names.count == 0)
		TRY(list_keyspaces(&copy, arena, &names));
	vec_for_each(name, &names)
		TRY(add_tables(&copy, arena, *name));
	if (!options->skips_schema && !options->only_verifies)
		vec_for_each(name, &names)
			TRY(schema_copy(crew, arena, *name, is_flawed));
	if (!options->only_verifies)
		TRY(copy_tables(&copy, arena));
	if (options->verifies || options->only_verifies)
		vec_for_each(name, &copy.tables)
			TRY(visit_table(&copy, arena, *name, true));
	return NULL;
}
