#include "coordinator/backup/plan.h"

#include "base/text_codec.h"

void
notes_write(struct buffer *out, note_vec notes)
{
	buffer_put_varint(out, notes.count);
	vec_for_each(note, &notes)
		buffer_put_text(out, *note);
}

note_vec
notes_read(struct reader *in, struct arena *arena)
{
	note_vec notes = {0};
	for (size_t left = reader_count(in); left > 0; left--)
		vec_push(arena, &notes, reader_text(in, arena));
	return notes;
}

void
backup_plan_write(struct buffer *out, const struct backup_plan *plan)
{
	buffer_put_text(out, plan->cluster_name);
	buffer_put_u8(out, (uint8_t)plan->partitioner);
	buffer_put_le64(out, (uint64_t)plan->began_at);
	notes_write(out, plan->gaps);
	buffer_put_sized(out, plan->schema);
	buffer_put_varint(out, plan->parts.count);
	vec_for_each(part, &plan->parts) {
		SCOPED(arena_free) struct arena arena = {0};
		buffer_put_le16(out, part->node);
		buffer_put_text(out, part->tag);
		buffer_put_sized(out, manifest_encode(&arena, &part->files));
	}
}

struct backup_plan
backup_plan_read(struct reader *in, struct arena *arena)
{
	struct backup_plan plan = {.cluster_name = reader_text(in, arena)};
	plan.partitioner = reader_u8(in);
	plan.began_at = (int64_t)reader_le64(in);
	plan.gaps = notes_read(in, arena);
	plan.schema = reader_sized(in);
	for (size_t left = reader_count(in); left > 0 && !in->failed; left--) {
		struct backup_part part = {.node = reader_le16(in)};
		part.tag = reader_text(in, arena);
		if (manifest_decode(arena, part.tag, reader_sized(in), &part.files) != NULL)
			reader_fail(in);
		vec_push(arena, &plan.parts, part);
	}
	if (plan.partitioner > PARTITIONER_BYTE_ORDERED)
		reader_fail(in);
	return plan;
}

struct choice {
	struct slice keyspace;
	struct slice table; /* Null for all of them. */
};

/* False after the last. */
static bool
next_choice(const char **rest, struct choice *choice)
{
	const char *start = *rest;
	size_t length = strcspn(start, ","), dot = strcspn(start, ",.");
	choice->keyspace = slice_of(start, dot);
	choice->table = dot < length ? slice_of(start + dot + 1, length - dot - 1) : SLICE_NULL;
	*rest += length + (start[length] == ',');
	return *start != '\0';
}

bool
selection_has(const char *selection, const char *keyspace, const char *table)
{
	bool has = *selection == '\0';
	for (struct choice choice; next_choice(&selection, &choice);)
		has |= slice_equal(choice.keyspace, slice_of_string(keyspace)) &&
		       (slice_is_null(choice.table) ||
			(table != NULL && slice_equal(choice.table, slice_of_string(table))));
	return has && !keyspace_is_system(keyspace);
}

bool
selection_stores(const char *selection, const struct table *table)
{
	return table->view == NULL && selection_has(selection, table->keyspace, table->name);
}

struct error *
selection_check(struct arena *arena, const char *selection, const struct schema *schema,
		const char *owner)
{
	for (struct choice choice; next_choice(&selection, &choice);) {
		const char *keyspace = arena_string(arena, choice.keyspace);
		if (schema_keyspace(schema, keyspace) == NULL || keyspace_is_system(keyspace))
			return error_invalid(arena, "%s has no keyspace '%s' with data", owner,
					     keyspace);
		if (slice_is_null(choice.table))
			continue;
		const char *name = arena_string(arena, choice.table);
		const struct table *table = schema_table(schema, keyspace, name);
		if (table == NULL)
			return error_invalid(arena, "%s has no table %s.%s", owner, keyspace, name);
		if (table->view != NULL)
			return error_invalid(arena,
					     "%s.%s is a view, which goes with its base table",
					     keyspace, name);
	}
	return NULL;
}
