#include "storage/files/recover.h"

#include "base/log.h"
#include "storage/files/commit.h"
#include "storage/files/drop.h"
#include "storage/files/manifest.h"
#include "storage/sstable/stand_in.h"

enum {
	LOADERS = 16 /* Tables read at once. */
};

/* What the directory has under one stem. */
struct found_table {
	const char *stem;
	uint64_t number;
	const char *manifest_suffix; /* NULL if it has no manifest. */
	VEC(uint64_t) sstables;
	struct table_files *files;
};

struct recovery {
	struct shard_files *shard;
	struct arena *arena;
	struct hash_map tables_by_stem;
	VEC(struct found_table *) tables;
	size_t next_table;
	struct error *error;
};

static bool
cut_suffix(struct slice *name, const char *suffix)
{
	struct slice tail = slice_of_string(suffix);
	if (name->len < tail.len || !slice_equal(slice_skip(*name, name->len - tail.len), tail))
		return false;
	name->len -= tail.len;
	return true;
}

/* Cut off a dash and a number. */
static bool
cut_number(struct slice *name, uint64_t *number)
{
	size_t start = name->len;
	while (start > 0 && name->ptr[start - 1] >= '0' && name->ptr[start - 1] <= '9')
		start--;
	if (start == 0 || start == name->len || name->len - start > 18 ||
	    name->ptr[start - 1] != '-')
		return false;
	*number = 0;
	for (size_t i = start; i < name->len; i++)
		*number = *number * 10 + (uint64_t)(name->ptr[i] - '0');
	name->len = start - 1;
	return true;
}

/* NULL if @stem is not one of ours. */
static struct found_table *
table_of_stem(struct recovery *recovery, struct slice stem)
{
	struct found_table *found = hash_map_get(&recovery->tables_by_stem, stem);
	struct slice id = stem;
	uint64_t number;
	if (found != NULL || !cut_number(&id, &number) || !uuid_parse(id, &(struct uuid){0}))
		return found;
	found = arena_new(recovery->arena, struct found_table);
	found->stem = arena_string(recovery->arena, stem);
	found->number = number;
	hash_map_put(&recovery->tables_by_stem, stem, found);
	vec_push(recovery->arena, &recovery->tables, found);
	recovery->shard->next_number = MAX(recovery->shard->next_number, number + 1);
	return found;
}

/* Files with other names are left alone. */
static struct error *
note_file(struct recovery *recovery, const char *file_name)
{
	struct shard_files *shard = recovery->shard;
	struct arena *arena = recovery->arena;
	const char *path = arena_printf(arena, "%s/%s", shard->config.directory, file_name);
	struct slice name = slice_of_string(file_name);
	uint64_t number;
	if (strcmp(file_name, RETIRED_NAME) == 0) {
		struct manifest manifest;
		TRY(manifest_read(arena, path, &manifest));
		shard->retired_sequence = shard->max_sequence = manifest.sequence;
	} else if (cut_suffix(&name, MANIFEST_SUFFIX ".tmp")) {
		TRY(disk_unlink(arena, path));
	} else if (cut_suffix(&name, MANIFEST_SUFFIX) || cut_suffix(&name, DROPPED_SUFFIX)) {
		struct found_table *found = table_of_stem(recovery, name);
		if (found != NULL)
			found->manifest_suffix = file_name + name.len;
	} else if (cut_suffix(&name, SSTABLE_SUFFIX) && cut_number(&name, &number)) {
		struct found_table *found = table_of_stem(recovery, name);
		if (found != NULL)
			vec_push(arena, &found->sstables, number);
		shard->next_number = MAX(shard->next_number, number + 1);
	}
	return NULL;
}

static struct error *
check_sstable(const struct table_files *files, struct arena *arena, const struct sstable *sstable,
	      const struct sstable *before)
{
	if (!uuid_equal(sstable->facts.table, files->key.id) ||
	    sstable->facts.generation != files->key.generation)
		return error_corrupt(arena, "%s belongs to another table",
				     file_path(sstable->file));
	if (before != NULL &&
	    slice_compare(before->last_partition, sstable->facts.first_partition) >= 0)
		return error_corrupt(arena, "%s overlaps the file before it in its run",
				     file_path(sstable->file));
	return NULL;
}

static void
add_run(struct table_files *files, struct sstable *const *sstables, size_t count,
	const struct manifest_run *listed)
{
	struct run *run = run_new(sstables, count, listed->floor);
	run->label = listed->label;
	table_files_add_run(files, run);
	run_unref(run);
}

/* In a run of its own, since all that is known of its keys is that they lie between the others'. */
static struct error *
add_stand_in(struct table_files *files, struct arena *arena, const struct manifest_run *listed,
	     struct sstable *const *sstables, size_t at)
{
	struct slice first = SLICE_EMPTY, last = SLICE_NULL;
	for (size_t i = 0; i < listed->count && slice_is_null(last); i++) {
		if (sstables[i] != NULL && i < at)
			first = sstables[i]->last_partition;
		else if (sstables[i] != NULL)
			last = sstables[i]->facts.first_partition;
	}
	struct sstable *stand_in;
	TRY(sstable_open_stand_in(
		&files->shard->sstables, arena,
		table_files_sstable_path(files, arena, listed->files[at].number), listed->files[at],
		(struct sstable_facts){files->key.id, files->key.generation, files->sequence},
		first, last, &stand_in));
	add_run(files, &stand_in, 1, listed);
	sstable_unref(stand_in);
	return NULL;
}

static struct error *
open_run(struct table_files *files, struct arena *arena, const struct manifest_run *listed,
	 struct sstable **sstables)
{
	VEC(struct sstable *) sound = {0};
	for (size_t i = 0; i < listed->count; i++) {
		const char *path = table_files_sstable_path(files, arena, listed->files[i].number);
		struct error *error = sstable_open(&files->shard->sstables, arena, path,
						   listed->files[i], &sstables[i]);
		if (error != NULL && error->os_error == EBADMSG) {
			log_error("reads that need %s fail until it is repaired or scrubbed: %s",
				  path, error->message);
			continue;
		}
		TRY(error);
		TRY(check_sstable(files, arena, sstables[i],
				  sound.count > 0 ? sound.items[sound.count - 1] : NULL));
		vec_push(arena, &sound, sstables[i]);
	}
	if (sound.count > 0)
		add_run(files, sound.items, sound.count, listed);
	for (size_t i = 0; i < listed->count; i++) {
		if (sstables[i] == NULL)
			TRY(add_stand_in(files, arena, listed, sstables, i));
	}
	return NULL;
}

static struct error *
load_run(struct table_files *files, struct arena *arena, const struct manifest_run *listed)
{
	struct sstable **sstables = arena_array(arena, struct sstable *, listed->count);
	struct error *error = open_run(files, arena, listed, sstables);
	for (size_t i = 0; i < listed->count; i++) {
		if (sstables[i] != NULL)
			sstable_unref(sstables[i]);
	}
	return error;
}

static void
note_strays(struct table_files *files, const struct found_table *found)
{
	SCOPED(hash_map_free) struct hash_map listed = {0};
	runs_for_each_sstable(sstable, &files->runs) {
		/* Then it may be the manifest that is out of place. */
		if (sstable->has_failed)
			return;
		hash_map_put(&listed, slice_of(&sstable->id.number, sizeof(uint64_t)), sstable);
	}
	vec_for_each(number, &found->sstables) {
		if (hash_map_get(&listed, slice_of(number, sizeof(*number))) == NULL)
			vec_push(NULL, &files->leftovers, *number);
	}
}

static struct error *
load_table(struct shard_files *shard, struct arena *arena, struct found_table *found)
{
	const char *stem_path = arena_printf(arena, "%s/%s", shard->config.directory, found->stem);
	if (found->manifest_suffix == NULL)
		return error_corrupt(arena,
				     "%s" MANIFEST_SUFFIX " is missing, but its SSTables are not",
				     stem_path);
	const char *path = arena_printf(arena, "%s%s", stem_path, found->manifest_suffix);
	struct manifest manifest;
	TRY(manifest_read(arena, path, &manifest));
	if (!slice_starts_with(slice_of_string(found->stem),
			       slice_of_string(uuid_format(manifest.table).text)))
		return error_corrupt(arena, "%s belongs to another table", path);
	struct table_files *files = table_files_new(
		shard, (struct table_key){manifest.table, manifest.generation}, found->stem);
	found->files = files;
	files->has_manifest = true;
	files->sequence = manifest.sequence;
	files->dropped = strcmp(found->manifest_suffix, DROPPED_SUFFIX) == 0;
	for (size_t i = 0; i < manifest.run_count && !files->dropped; i++)
		TRY(load_run(files, arena, &manifest.runs[i]));
	note_strays(files, found);
	table_files_unlink_leftovers(files);
	return NULL;
}

static void
load_tables(void *arg)
{
	struct recovery *recovery = arg;
	while (recovery->next_table < recovery->tables.count && recovery->error == NULL) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = load_table(recovery->shard, &arena,
						 recovery->tables.items[recovery->next_table++]);
		if (recovery->error == NULL)
			recovery->error = error_copy(recovery->arena, error);
	}
}

static int
compare_newest_first(const void *a, const void *b)
{
	return COMPARE((*(struct found_table *const *)b)->number,
		       (*(struct found_table *const *)a)->number);
}

/* A table has two stems if it was dropped and attached again just before a crash. */
static void
enlist_or_delete(struct shard_files *shard, struct table_files *files)
{
	shard->max_sequence = MAX(shard->max_sequence, files->sequence);
	if (files->dropped || hash_map_get(&shard->tables_by_key, table_key_slice(&files->key)))
		table_files_delete(files);
	else
		table_files_enlist(files);
}

static struct error *
list_directory(struct recovery *recovery)
{
	const char *directory = recovery->shard->config.directory;
	disk_listing listing = {0};
	TRY(disk_list(recovery->arena, directory, &listing));
	vec_for_each(entry, &listing) {
		if (!entry->is_directory)
			TRY(note_file(recovery, entry->name));
	}
	/* After a kill, a rename may be visible and not yet durable. Nothing may rest on that. */
	return recovery->tables.count > 0 ? disk_sync_directory(recovery->arena, directory) : NULL;
}

struct error *
shard_files_recover(struct shard_files *shard, struct arena *arena)
{
	SCOPED(arena_free) struct arena scratch = {0};
	struct recovery recovery = {shard, &scratch};
	recovery.error = list_directory(&recovery);
	hash_map_free(&recovery.tables_by_stem);
	if (recovery.tables.count > 1)
		qsort((void *)recovery.tables.items, recovery.tables.count,
		      sizeof(struct found_table *), compare_newest_first);

	struct wait_group loaders = {0};
	for (size_t i = 0; i < MIN(recovery.tables.count, LOADERS); i++)
		wait_group_spawn(&loaders, FIBER_FOREGROUND, load_tables, &recovery);
	wait_group_wait(&loaders);
	vec_for_each(found, &recovery.tables) {
		if ((*found)->files != NULL)
			enlist_or_delete(shard, (*found)->files);
	}
	return error_copy(arena, recovery.error);
}
