#include "replica/snapshots/catalog.h"

#include "base/text_codec.h"
#include "replica/sealed_file.h"
#include "schema/change.h"

#define TAG_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:+"

enum {
	TAG_LENGTH_MAX = 200
};

uint64_t
snapshot_count_bytes(const struct snapshot *snapshot, const struct hash_map *skipped,
		     struct hash_map *counted)
{
	const struct manifest *files = &snapshot->files;
	uint64_t bytes = 0;
	for (size_t i = 0; i < files->run_count; i++) {
		for (size_t j = 0; j < files->runs[i].count; j++) {
			struct sstable_id *file = &files->runs[i].files[j];
			if (hash_map_get(skipped, salt_key(&file->salt)) == NULL &&
			    hash_map_put(counted, salt_key(&file->salt), file) == NULL)
				bytes += file->bytes;
		}
	}
	return bytes;
}

bool
snapshot_tag_is_automatic(const char *tag)
{
	return slice_starts_with(slice_of_string(tag), SLICE_LITERAL(DROPPED_TAG_PREFIX)) ||
	       slice_starts_with(slice_of_string(tag), SLICE_LITERAL(TRUNCATED_TAG_PREFIX));
}

struct error *
snapshot_check_tag(struct arena *arena, const char *tag)
{
	size_t length = strlen(tag);
	if (length > 0 && length <= TAG_LENGTH_MAX && strspn(tag, TAG_CHARACTERS) == length &&
	    tag[0] != '.')
		return NULL;
	return error_invalid(arena,
			     "a tag has up to %d letters, digits and _-.:+ and no dot at its start",
			     TAG_LENGTH_MAX);
}

const char *
snapshot_path(struct arena *arena, const char *root, const char *tag, struct uuid table)
{
	return arena_printf(arena, "%s/%s/%s", root, tag, uuid_format(table).text);
}

static const char *
description_path(struct arena *arena, const char *root, const struct snapshot *snapshot)
{
	return arena_printf(arena, "%s/description",
			    snapshot_path(arena, root, snapshot->tag, snapshot->files.table));
}

void
snapshot_define(struct snapshot *snapshot, struct arena *arena, const struct schema *schema,
		const struct table *table)
{
	const struct keyspace *keyspace = schema_keyspace(schema, table->keyspace);
	struct buffer edits = buffer_in(arena);
	schema_put_keyspace(&edits, keyspace->name, keyspace->replication,
			    keyspace->durable_writes);
	for (size_t i = 0; i < keyspace->type_count; i++)
		schema_put_type(&edits, keyspace->types[i]);
	for (size_t i = 0; i < keyspace->table_count; i++) {
		const struct table *other = keyspace->tables[i];
		if (other != table && !table_is_view_of(other, table))
			continue;
		struct table_draft draft = table_draft_of(arena, other);
		schema_put_table(&edits, &draft);
	}
	snapshot->keyspace = arena_strdup(arena, table->keyspace);
	snapshot->name = arena_strdup(arena, table->name);
	snapshot->schema_position = schema->position;
	snapshot->definitions = buffer_slice(&edits);
	snapshot->files.table = table->id;
	snapshot->files.generation = table->generation;
}

void
snapshot_write(struct buffer *out, const struct snapshot *snapshot)
{
	SCOPED(arena_free) struct arena arena = {0};
	buffer_put_text(out, snapshot->tag);
	buffer_put_u8(out, (uint8_t)snapshot->kind);
	buffer_put_le64(out, (uint64_t)snapshot->created_at);
	buffer_put_le64(out, (uint64_t)snapshot->expires_at);
	buffer_put_text(out, snapshot->keyspace);
	buffer_put_text(out, snapshot->name);
	buffer_put_varint(out, snapshot->holders);
	buffer_put_varint(out, snapshot->schema_position);
	buffer_put_sized(out, snapshot->definitions);
	buffer_put_sized(out, manifest_encode(&arena, &snapshot->files));
}

struct snapshot
snapshot_read(struct reader *in, struct arena *arena)
{
	struct snapshot snapshot = {.tag = reader_text(in, arena)};
	snapshot.kind = reader_u8(in);
	snapshot.created_at = (int64_t)reader_le64(in);
	snapshot.expires_at = (int64_t)reader_le64(in);
	snapshot.keyspace = reader_text(in, arena);
	snapshot.name = reader_text(in, arena);
	snapshot.holders = reader_varint(in);
	snapshot.schema_position = reader_varint(in);
	snapshot.definitions = reader_sized(in);
	if (manifest_decode(arena, snapshot.tag, reader_sized(in), &snapshot.files) != NULL ||
	    snapshot.kind >= SNAPSHOT_KINDS)
		reader_fail(in);
	return snapshot;
}

static struct error *
describe(struct arena *arena, const char *root, struct snapshot *snapshot)
{
	struct slice body;
	struct error *error =
		sealed_file_read(arena, description_path(arena, root, snapshot), &body);
	if (error != NULL && error->os_error != EBADMSG)
		return error;
	snapshot->is_unfinished = error == NULL && slice_is_null(body);
	if (snapshot->is_unfinished)
		return NULL;
	struct reader in = reader_of(error ? SLICE_EMPTY : body);
	struct snapshot described = snapshot_read(&in, arena);
	described.tag = snapshot->tag;
	if (reader_finished(&in) && uuid_equal(described.files.table, snapshot->files.table))
		*snapshot = described;
	else
		snapshot->is_damaged = true;
	return NULL;
}

static struct error *
list_if_there(struct arena *arena, const char *path, disk_listing *listing)
{
	struct error *error = disk_list(arena, path, listing);
	return error != NULL && error->os_error == ENOENT ? NULL : error;
}

struct error *
catalog_list(struct arena *arena, const char *root, const char *tag, snapshot_vec *snapshots)
{
	disk_listing folders;
	TRY(list_if_there(arena, tag ? arena_printf(arena, "%s/%s", root, tag) : root, &folders));
	vec_for_each(folder, &folders) {
		struct snapshot snapshot = {tag, .expires_at = INT64_MAX, .keyspace = "",
					    .name = ""};
		if (folder->is_directory && tag == NULL) {
			TRY(catalog_list(arena, root, folder->name, snapshots));
		} else if (folder->is_directory &&
			   uuid_parse(slice_of_string(folder->name), &snapshot.files.table)) {
			TRY(describe(arena, root, &snapshot));
			vec_push(arena, snapshots, snapshot);
		}
	}
	return NULL;
}

struct error *
catalog_finish(struct arena *arena, const char *root, const struct snapshot *snapshot)
{
	TRY(disk_sync_directory(arena,
				snapshot_path(arena, root, snapshot->tag, snapshot->files.table)));
	struct buffer body = buffer_in(arena);
	snapshot_write(&body, snapshot);
	return sealed_file_write(arena, description_path(arena, root, snapshot),
				 buffer_slice(&body));
}

struct error *
catalog_remove(struct arena *arena, const char *root, const struct snapshot *snapshot)
{
	const char *path = snapshot_path(arena, root, snapshot->tag, snapshot->files.table);
	const char *tag_path = arena_printf(arena, "%s/%s", root, snapshot->tag);
	struct error *error = disk_unlink(arena, description_path(arena, root, snapshot))
				      ?: disk_sync_directory(arena, path);
	if (error != NULL && error->os_error != ENOENT)
		return error;
	TRY(disk_remove_tree(arena, path));
	disk_listing others;
	TRY(list_if_there(arena, tag_path, &others));
	return others.count == 0 ? disk_remove_tree(arena, tag_path) : NULL;
}
