#include "storage/integrity/scrub.h"

#include <inttypes.h>

#include "base/log.h"
#include "storage/compaction/compaction.h"
#include "storage/compaction/scheduler.h"
#include "storage/files/image_feed.h"
#include "storage/integrity/survey.h"

enum {
	COPY_BYTES = 256 << 10
};

struct scrub {
	struct table_files *files;
	struct arena *arena;
	struct sstable *sstable;
	struct file *copy;
	bool has_unreadable_sectors;
	struct image_feed feed;
};

/* What cannot be read, or is missing, becomes zeros. */
static struct error *
read_what_is_left(struct scrub *scrub, uint64_t offset, uint8_t *out, size_t length)
{
	SCOPED(arena_free) struct arena arena = {0};
	size_t count = 0;
	struct error *error =
		file_read_up_to(scrub->sstable->file, &arena, offset, out, length, &count);
	if (error != NULL && error->os_error != EIO)
		return error_copy(scrub->arena, error);
	if (error != NULL && length > DISK_ALIGNMENT) {
		for (size_t at = 0; at < length; at += DISK_ALIGNMENT)
			TRY(read_what_is_left(scrub, offset + at, out + at, DISK_ALIGNMENT));
		return NULL;
	}
	if (error != NULL) {
		scrub->has_unreadable_sectors = true;
		count = 0;
	}
	memset(out + count, 0, length - count);
	return NULL;
}

static struct error *
copy_bytes(struct scrub *scrub, uint8_t *bytes)
{
	uint64_t size = scrub->sstable->id.bytes;
	for (uint64_t offset = 0; offset < size; offset += COPY_BYTES) {
		size_t length = MIN(COPY_BYTES, size - offset);
		TRY(inspection_check_wanted(scrub->files, scrub->arena));
		TRY(read_what_is_left(scrub, offset, bytes, length));
		TRY(file_write(scrub->copy, scrub->arena, offset, slice_of(bytes, length)));
	}
	return file_sync(scrub->copy, scrub->arena);
}

static struct error *
copy_aside(struct scrub *scrub, const char *directory, const char *path)
{
	TRY(disk_make_directory(scrub->arena, directory));
	TRY(file_open(scrub->arena, path, FILE_CREATE | FILE_TRUNCATE | FILE_DIRECT, &scrub->copy));
	uint8_t *bytes = xaligned_alloc(DISK_ALIGNMENT, COPY_BYTES);
	struct error *error = copy_bytes(scrub, bytes);
	free(bytes);
	return error ?: disk_sync_directory(scrub->arena, directory);
}

static const char *
risk_of(const struct scrub *scrub, const struct damaged_file *found)
{
	const struct table *table = scrub->files->table;
	vec_for_each(damage, &found->damage) {
		if (!damage->loses_data)
			continue;
		if (damage->uncovers_deleted)
			return "deleted data may return";
		if (table->is_counter)
			return "counters may go back";
		if (table_is_internal(table))
			return "hints, batches or the promises of transactions may be forgotten";
		if (scrub->has_unreadable_sectors)
			return "sectors that cannot be read now would be given up for good";
	}
	return NULL;
}

static struct error *
keep_block(void *context, struct slice image, const struct tombstone *in_force)
{
	struct scrub *scrub = context;
	TRY(inspection_check_wanted(scrub->files, scrub->arena));
	return image_feed_add(&scrub->feed, image, in_force);
}

static struct error *
leave_gap(void *context, const struct damage *damage)
{
	struct scrub *scrub = context;
	return damage->loses_data ? image_feed_break(&scrub->feed) : NULL;
}

/* @saved has one file, or is NULL if no block is left. */
static struct error *
save_blocks(struct scrub *scrub, const struct run *run, struct run **saved)
{
	scrub->feed = (struct image_feed){
		.file = {scrub->files, scrub->arena, scrub->sstable->facts.sequence},
		.floor = run->floor};
	SCOPED(survey_free)
	struct survey survey = {
		.arena = scrub->arena,
		.codecs = &scrub->files->shard->sstables.codecs,
		.file = scrub->copy,
		.id = scrub->sstable->id,
		.on_block = keep_block,
		.on_damage = leave_gap,
		.context = scrub,
	};
	struct error *error = survey_run(&survey) ?: image_feed_finish(&scrub->feed, saved);
	image_feed_free(&scrub->feed);
	return error;
}

static struct error *
replace_file(struct scrub *scrub, struct run *run)
{
	struct run *saved = NULL;
	TRY(save_blocks(scrub, run, &saved));
	VEC(struct sstable *) sstables = {0};
	for (size_t i = 0; i < run->count; i++) {
		if (run->files[i].sstable != scrub->sstable)
			vec_push(scrub->arena, &sstables, run->files[i].sstable);
		else if (saved != NULL)
			vec_push(scrub->arena, &sstables, saved->files[0].sstable);
	}
	struct run *mended =
		sstables.count > 0 ? run_new(sstables.items, sstables.count, run->floor) : NULL;
	if (mended != NULL)
		mended->label = run->label;
	struct run_change change = {.removed = {&run, 1}, .added = {&mended, mended != NULL}};
	struct error *error = table_files_commit(scrub->files, scrub->arena, &change);
	if (mended != NULL)
		run_unref(mended);
	if (saved != NULL)
		run_unref(saved);
	return error;
}

/* Before the file goes, so that no loss is silent even if the node dies or nobody waits. */
static void
log_losses(const struct damaged_file *found)
{
	vec_for_each(damage, &found->damage) {
		if (damage->loses_data)
			log_warn("scrubbing %s gives up %" PRIu64 " bytes at byte %" PRIu64 "%s",
				 found->path, damage->bytes, damage->offset,
				 damage->uncovers_deleted ? "; deleted data may return" : "");
	}
}

/* It is judged by its copy, which reads the same every time. Sets kept_as if it is replaced. */
static struct error *
copy_and_replace(struct scrub *scrub, struct inspection *inspection, struct run *run,
		 struct damaged_file *found)
{
	struct arena *arena = scrub->arena;
	const char *directory =
		arena_printf(arena, "%s/damaged", scrub->files->shard->config.directory);
	const char *path = arena_printf(arena, "%s%s", directory, strrchr(found->path, '/'));
	TRY(copy_aside(scrub, directory, path));
	TRY(inspection_examine(scrub->files, arena, inspection, scrub->sstable, scrub->copy,
			       found));
	if (!inspection->accepts_risk)
		found->refusal = risk_of(scrub, found);
	if (found->refusal != NULL || found->damage.count == 0)
		return NULL;
	log_losses(found);
	TRY(replace_file(scrub, run));
	RARE_PATH("scrub: file replaced");
	found->kept_as = arena_strdup(inspection->arena, path);
	log_warn("scrubbed %s, and kept it as %s", found->path, path);
	return NULL;
}

static struct error *
scrub_claimed(struct scrub *scrub, struct inspection *inspection, struct damaged_file *found)
{
	struct sstable *listed;
	struct run *run = table_files_run_of(scrub->files, scrub->sstable->id.number, &listed);
	if (run == NULL) {
		found->damage.count = 0;
		return NULL;
	}
	struct error *error = copy_and_replace(scrub, inspection, run, found);
	bool may_be_replaced =
		found->kept_as != NULL || (error != NULL && scrub->files->manifest_in_doubt);
	if (may_be_replaced || scrub->copy == NULL)
		return error;
	struct error *unlinking = disk_unlink(scrub->arena, file_path(scrub->copy));
	return error ?: unlinking;
}

struct error *
scrub_file(struct table_files *files, struct arena *arena, struct inspection *inspection,
	   struct sstable *sstable, struct damaged_file *found)
{
	struct compaction claim;
	compaction_claim_all(&claim, files, "Scrub");
	struct scrub scrub = {files, arena, sstable};
	struct error *error = scrub_claimed(&scrub, inspection, found);
	file_close(scrub.copy);
	compaction_end(&claim);
	compaction_consider(files);
	return error;
}
