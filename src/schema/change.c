#include "schema/change.h"

#include "base/text_codec.h"
#include "schema/keyspace.h"
#include "schema/role_edits.h"
#include "types/type_codec.h"

/* The numbers are stored. A whole schema is written as the edits that build it. */
enum edit_kind {
	EDIT_PUT_KEYSPACE = 1,
	EDIT_DROP_KEYSPACE,
	EDIT_PUT_TABLE,
	EDIT_DROP_TABLE,
	EDIT_TRUNCATE_TABLE,
	EDIT_PUT_TYPE,
	EDIT_DROP_TYPE,
};

enum {
	KEYSPACE_SLOTS_MAX = 1 << 16
};

struct editor {
	struct arena *arena;
	struct reader in;
	struct schema *schema; /* In the making. */
	/* Set while reading a whole schema, which brings its own slots and generations. */
	bool restoring;
	const struct schema *known;
};

static void
put_keyspace_edit(struct buffer *change, const char *name, struct option_map replication,
		  bool durable_writes, uint32_t slot)
{
	buffer_put_u8(change, EDIT_PUT_KEYSPACE);
	buffer_put_text(change, name);
	option_map_write(change, replication);
	buffer_put_u8(change, durable_writes);
	buffer_put_varint(change, slot);
}

void
schema_put_keyspace(struct buffer *change, const char *name, struct option_map replication,
		    bool durable_writes)
{
	put_keyspace_edit(change, name, replication, durable_writes, 0);
}

void
schema_drop_keyspace(struct buffer *change, const char *name)
{
	buffer_put_u8(change, EDIT_DROP_KEYSPACE);
	buffer_put_text(change, name);
}

void
schema_put_table(struct buffer *change, const struct table_draft *draft)
{
	buffer_put_u8(change, EDIT_PUT_TABLE);
	table_draft_write(change, draft);
}

void
schema_drop_table(struct buffer *change, struct uuid id)
{
	buffer_put_u8(change, EDIT_DROP_TABLE);
	buffer_put_uuid(change, id);
}

void
schema_truncate_table(struct buffer *change, struct uuid id)
{
	buffer_put_u8(change, EDIT_TRUNCATE_TABLE);
	buffer_put_uuid(change, id);
}

void
schema_put_type(struct buffer *change, const struct type *udt)
{
	buffer_put_u8(change, EDIT_PUT_TYPE);
	type_encode(change, udt);
}

void
schema_drop_type(struct buffer *change, const char *keyspace, const char *name)
{
	buffer_put_u8(change, EDIT_DROP_TYPE);
	buffer_put_text(change, keyspace);
	buffer_put_text(change, name);
}

static struct error *
malformed(struct editor *editor)
{
	return error_corrupt(editor->arena, "malformed schema change");
}

/* The keyspace @name, copied first if another schema has it too. */
static struct error *
open_keyspace(struct editor *editor, const char *name, struct keyspace **keyspace)
{
	*keyspace = (struct keyspace *)schema_keyspace(editor->schema, name);
	if (*keyspace == NULL)
		return error_invalid(editor->arena, "Keyspace '%s' doesn't exist", name);
	if ((*keyspace)->references > 1) {
		*keyspace = keyspace_copy(*keyspace);
		schema_attach(editor->schema, *keyspace);
	}
	return NULL;
}

static uint32_t
free_slot(struct arena *arena, const struct schema *schema)
{
	bool *taken = arena_array(arena, bool, schema->keyspace_count + 1);
	for (size_t i = 0; i < schema->keyspace_count; i++)
		if (schema->keyspaces[i]->slot < schema->keyspace_count)
			taken[schema->keyspaces[i]->slot] = true;
	uint32_t slot = 0;
	while (taken[slot])
		slot++;
	return slot;
}

static struct error *
put_keyspace(struct editor *editor)
{
	const char *name = reader_text(&editor->in, editor->arena);
	struct option_map replication = option_map_read(&editor->in, editor->arena);
	bool durable_writes = reader_u8(&editor->in);
	uint64_t slot = reader_varint(&editor->in);
	if (schema_keyspace(editor->schema, name) == NULL) {
		if (!editor->restoring)
			slot = free_slot(editor->arena, editor->schema);
		if (slot >= KEYSPACE_SLOTS_MAX)
			return error_invalid(editor->arena, "A cluster has at most %d keyspaces",
					     KEYSPACE_SLOTS_MAX);
		schema_attach(editor->schema, keyspace_new(name, (uint32_t)slot));
	}
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, name, &keyspace));
	keyspace->replication = option_map_copy(&keyspace->arena, replication);
	keyspace->durable_writes = durable_writes;
	return NULL;
}

static struct error *
drop_keyspace(struct editor *editor)
{
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, reader_text(&editor->in, editor->arena), &keyspace));
	for (size_t i = 0; i < keyspace->table_count; i++)
		hash_map_remove(&editor->schema->tables_by_id,
				uuid_slice(&keyspace->tables[i]->id));
	roles_forget(editor->schema, resource_keyspace(keyspace->name));
	schema_detach(editor->schema, keyspace->name);
	return NULL;
}

static const struct table *
find_same_table(struct editor *editor, const struct table_draft *draft, uint32_t slot)
{
	const struct table *known = schema_table_by_id(editor->known, draft->id);
	if (known == NULL || known->keyspace_slot != slot || !table_draft_matches(draft, known))
		return NULL;
	return table_ref(known);
}

static struct error *
install_table(struct editor *editor, const struct table_draft *draft)
{
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, draft->keyspace, &keyspace));
	if (schema_table_by_id(editor->schema, draft->id) != keyspace_table(keyspace, draft->name))
		return error_invalid(editor->arena, "Another table has the name or the id of %s.%s",
				     draft->keyspace, draft->name);
	const struct table *table =
		editor->known ? find_same_table(editor, draft, keyspace->slot) : NULL;
	if (table == NULL) {
		struct table *built = table_build(draft);
		built->keyspace_slot = keyspace->slot;
		table = built;
	}
	/* The key lies in the table that is about to be replaced. */
	hash_map_remove(&editor->schema->tables_by_id, uuid_slice(&table->id));
	hash_map_put(&editor->schema->tables_by_id, uuid_slice(&table->id), (void *)table);
	keyspace_put_table(keyspace, table);
	return NULL;
}

static struct error *
put_table(struct editor *editor)
{
	struct table_draft draft = table_draft_read(&editor->in, editor->arena);
	if (editor->in.failed)
		return malformed(editor);
	const struct table *old = schema_table_by_id(editor->schema, draft.id);
	if (!editor->restoring)
		draft.generation = old ? old->generation : editor->schema->position;
	return install_table(editor, &draft);
}

static struct error *
read_table_id(struct editor *editor, const struct table **table)
{
	struct uuid id = reader_uuid(&editor->in);
	*table = schema_table_by_id(editor->schema, id);
	return *table ? NULL
		      : error_invalid(editor->arena, "The table with id %s doesn't exist",
				      uuid_format(id).text);
}

static struct error *
drop_table(struct editor *editor)
{
	const struct table *table;
	TRY(read_table_id(editor, &table));
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, table->keyspace, &keyspace));
	hash_map_remove(&editor->schema->tables_by_id, uuid_slice(&table->id));
	roles_forget(editor->schema, resource_table(table->keyspace, table->name));
	keyspace_remove_table(keyspace, table->name);
	return NULL;
}

static struct error *
raise_generation(struct editor *editor, const struct table *table)
{
	struct table_draft draft = table_draft_of(editor->arena, table);
	draft.generation = editor->schema->position;
	return install_table(editor, &draft);
}

static struct error *
truncate_table(struct editor *editor)
{
	const struct table *table;
	TRY(read_table_id(editor, &table));
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, table->keyspace, &keyspace));
	for (size_t i = 0; i < keyspace->table_count; i++)
		if (table_is_view_of(keyspace->tables[i], table))
			TRY(raise_generation(editor, keyspace->tables[i]));
	return raise_generation(editor, table);
}

static struct error *
replace_udt(struct editor *editor, const struct type **type, const struct type *udt, bool *changed)
{
	const struct type *replaced = type_replace_udt(editor->arena, *type, udt);
	*changed |= replaced != *type;
	*type = replaced;
	if (!type_is_within_limits(replaced))
		return error_invalid(editor->arena,
				     "Type %s would make a type that uses it too deep or too large",
				     udt->name);
	return NULL;
}

static struct error *
replace_udt_in_mask(struct editor *editor, struct column_mask *mask, const struct type *udt,
		    bool *changed)
{
	const struct type **types =
		arena_array(editor->arena, const struct type *, mask->argument_count);
	for (size_t i = 0; i < mask->argument_count; i++) {
		types[i] = mask->argument_types[i];
		TRY(replace_udt(editor, &types[i], udt, changed));
	}
	mask->argument_types = types;
	return NULL;
}

static struct error *
update_users(struct editor *editor, struct keyspace *keyspace, const struct type *udt)
{
	for (size_t i = 0; i < keyspace->type_count; i++) {
		const struct type *type = keyspace->types[i];
		bool changed = false;
		TRY(replace_udt(editor, &type, udt, &changed));
		if (changed)
			keyspace_put_type(keyspace, type);
	}
	for (size_t i = 0; i < keyspace->table_count; i++) {
		struct table_draft draft = table_draft_of(editor->arena, keyspace->tables[i]);
		bool changed = false;
		vec_for_each(column, &draft.columns) {
			TRY(replace_udt(editor, &column->type, udt, &changed));
			TRY(replace_udt_in_mask(editor, &column->mask, udt, &changed));
		}
		if (changed)
			TRY(install_table(editor, &draft));
	}
	return NULL;
}

static struct error *
put_type(struct editor *editor)
{
	const struct type *udt = type_decode(editor->arena, &editor->in);
	if (editor->in.failed || udt->kind != TYPE_UDT)
		return malformed(editor);
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, udt->keyspace, &keyspace));
	if (keyspace_type(keyspace, udt->name) != NULL)
		TRY(update_users(editor, keyspace, udt));
	keyspace_put_type(keyspace, udt);
	return NULL;
}

static struct error *
drop_type(struct editor *editor)
{
	struct keyspace *keyspace;
	TRY(open_keyspace(editor, reader_text(&editor->in, editor->arena), &keyspace));
	keyspace_remove_type(keyspace, reader_text(&editor->in, editor->arena));
	return NULL;
}

static struct error *
apply_edit(struct editor *editor)
{
	uint8_t kind = reader_u8(&editor->in);
	switch (kind) {
	case EDIT_PUT_KEYSPACE:
		return put_keyspace(editor);
	case EDIT_DROP_KEYSPACE:
		return drop_keyspace(editor);
	case EDIT_PUT_TABLE:
		return put_table(editor);
	case EDIT_DROP_TABLE:
		return drop_table(editor);
	case EDIT_TRUNCATE_TABLE:
		return truncate_table(editor);
	case EDIT_PUT_TYPE:
		return put_type(editor);
	case EDIT_DROP_TYPE:
		return drop_type(editor);
	default:
		return roles_apply(editor->arena, editor->schema, kind, &editor->in);
	}
}

static struct error *
apply_edits(struct editor *editor, const struct schema **result)
{
	struct schema *schema = editor->schema;
	struct error *error = NULL;
	while (error == NULL && reader_left(&editor->in) > 0)
		error = apply_edit(editor);
	if (editor->in.failed)
		error = malformed(editor);
	if (error != NULL) {
		schema_unref(schema);
		return error;
	}
	schema->tables =
		arena_array(&schema->arena, const struct table *, schema->tables_by_id.count);
	for (size_t i = 0; i < schema->keyspace_count; i++)
		for (size_t j = 0; j < schema->keyspaces[i]->table_count; j++)
			schema->tables[schema->table_count++] = schema->keyspaces[i]->tables[j];
	schema->views = arena_array(&schema->arena, const struct table *, schema->table_count);
	for (size_t i = 0; i < schema->table_count; i++)
		if (schema->tables[i]->view != NULL)
			schema->views[schema->view_count++] = schema->tables[i];
	*result = schema;
	return NULL;
}

struct error *
schema_apply(struct arena *arena, const struct schema *schema, struct slice change,
	     uint64_t position, const struct schema **next)
{
	struct schema *copy = (struct schema *)schema_new();
	copy->position = position;
	struct buffer history = buffer_in(arena);
	buffer_put_uuid(&history, schema->version);
	buffer_put(&history, change);
	copy->version = uuid_from_name(buffer_slice(&history));
	copy->keyspaces = xcalloc(schema->keyspace_count + 1, sizeof(void *));
	for (size_t i = 0; i < schema->keyspace_count; i++) {
		((struct keyspace *)schema->keyspaces[i])->references++;
		copy->keyspaces[copy->keyspace_count++] = schema->keyspaces[i];
	}
	for (size_t i = 0; i < schema->table_count; i++)
		hash_map_put(&copy->tables_by_id, uuid_slice(&schema->tables[i]->id),
			     (void *)schema->tables[i]);
	roles_inherit(copy, schema);
	return apply_edits(&(struct editor){arena, reader_of(change), copy}, next);
}

void
schema_write(struct buffer *out, const struct schema *schema)
{
	SCOPED(arena_free) struct arena arena = {0};
	buffer_put_varint(out, schema->position);
	buffer_put_uuid(out, schema->version);
	for (size_t i = 0; i < schema->keyspace_count; i++) {
		const struct keyspace *keyspace = schema->keyspaces[i];
		put_keyspace_edit(out, keyspace->name, keyspace->replication,
				  keyspace->durable_writes, keyspace->slot);
		for (size_t j = 0; j < keyspace->type_count; j++)
			schema_put_type(out, keyspace->types[j]);
		for (size_t j = 0; j < keyspace->table_count; j++) {
			struct table_draft draft = table_draft_of(&arena, keyspace->tables[j]);
			schema_put_table(out, &draft);
			arena_reset(&arena);
		}
	}
	roles_write(out, schema);
}

struct error *
schema_read(struct arena *arena, struct slice bytes, const struct schema *known,
	    const struct schema **schema)
{
	struct editor editor = {arena, reader_of(bytes), (struct schema *)schema_new(), true,
				known};
	editor.schema->position = reader_varint(&editor.in);
	editor.schema->version = reader_uuid(&editor.in);
	return apply_edits(&editor, schema);
}
