#include "sim/disks/damage.h"

#include "storage/integrity/integrity.h"
#include "types/value.h"

enum {
	ZERO_SECTORS_ONE_IN = 32,
	BLOCK_BYTES_MAX = 24 << 10, /* In this script. */
};

struct imaging {
	struct arena *arena;
	struct disk_image image;
};

static void
add_file(struct imaging *imaging, const char *path, struct slice bytes)
{
	static const uint8_t zeros[DISK_SECTOR_BYTES];
	struct disk_image *image = &imaging->image;
	for (size_t at = 0; at < bytes.len; at += DISK_SECTOR_BYTES)
		if (memcmp(bytes.ptr + at, zeros, MIN(bytes.len - at, sizeof(zeros))) != 0 ||
		    at / DISK_SECTOR_BYTES % ZERO_SECTORS_ONE_IN == 1)
			vec_push(imaging->arena, &image->sectors,
				 (struct stored_sector){image->files.count, at});
	vec_push(imaging->arena, &image->files, (struct stored_file){path, bytes});
}

static struct error *
add_directory(struct imaging *imaging, const char *directory)
{
	disk_listing listing;
	TRY(disk_list(imaging->arena, directory, &listing));
	vec_for_each(entry, &listing) {
		const char *path = arena_printf(imaging->arena, "%s/%s", directory, entry->name);
		struct slice bytes;
		TRY(entry->is_directory ? add_directory(imaging, path)
					: disk_read_file(imaging->arena, path, &bytes));
		if (!entry->is_directory)
			add_file(imaging, path, bytes);
	}
	return NULL;
}

static void
take_image(void *imaging)
{
	struct error *error = add_directory(imaging, RIG_DIRECTORY);
	ASSERT(error == NULL);
}

struct disk_image
disk_image_take(struct rig *rig)
{
	struct imaging imaging = {&rig->run->arena};
	sim_call(rig->host, take_image, &imaging);
	return imaging.image;
}

struct blow {
	struct rig *rig;
	const struct stored_file *file;
	uint64_t start;
	uint64_t end;
	uint8_t bytes[DISK_ALIGNMENT];
	struct inspection inspection;
	struct slice partitions[KEYS];
};

static const char *
kind_of_file(const char *path)
{
	const char *name = strrchr(path, '/');
	return strcmp(name, "/metadata.log") == 0 ? name : strrchr(name, '.') ?: name;
}

static struct error *
overwrite(void *arg, struct arena *arena)
{
	const struct blow *blow = arg;
	SCOPED(file_release) struct file *file = NULL;
	TRY(file_open(arena, blow->file->path, FILE_WRITE, &file));
	TRY(file_write(file, arena, blow->start, slice_of(blow->bytes, blow->end - blow->start)));
	return file_sync(file, arena);
}

/* From another place in the file, or the same place in another file of its kind if there is one. */
static void
misplace(struct blow *blow, const struct disk_image *image, enum damage_kind kind,
	 struct prng *prng)
{
	const struct stored_file *source = blow->file;
	blow->start -= blow->start % DISK_ALIGNMENT;
	blow->end = MIN(blow->start + DISK_ALIGNMENT, source->bytes.len);
	uint64_t from = blow->start;
	size_t first = prng_below(prng, image->files.count);
	for (size_t i = 0; i < image->files.count && kind == DAMAGE_FROM_LIKE_FILE; i++) {
		const struct stored_file *other =
			&image->files.items[(first + i) % image->files.count];
		if (other != blow->file && other->bytes.len > from &&
		    strcmp(kind_of_file(other->path), kind_of_file(source->path)) == 0)
			source = other;
	}
	if (source == blow->file) {
		uint64_t blocks = align_up(source->bytes.len, DISK_ALIGNMENT) / DISK_ALIGNMENT;
		uint64_t distance = blocks > 1 ? 1 + prng_below(prng, MIN(blocks - 1, 4)) : 0;
		from = distance > 0 ? (from / DISK_ALIGNMENT + distance) % blocks * DISK_ALIGNMENT
				    : source->bytes.len / 2;
	}
	memcpy(blow->bytes, source->bytes.ptr + from,
	       MIN(DISK_ALIGNMENT, source->bytes.len - from));
	if (rig_on_cores(blow->rig, overwrite, blow) != NULL)
		fail(blow->rig->run, "cannot overwrite %s", blow->file->path);
}

static struct error *
inspect_shard(void *arg, struct arena *arena)
{
	struct blow *blow = arg;
	struct store *store = rig_store(blow->rig);
	stored_tables tables = store_list_tables(store, arena);
	vec_for_each(table, &tables)
		TRY(store_inspect(store, arena, table->id, &blow->inspection));
	for (int key = 0; key < KEYS; key++) {
		struct slice value = value_of_integer(arena, key, sizeof(int32_t));
		TRY(partition_encode(blow->inspection.arena, PARTITIONER_MURMUR3,
				     rig_table(blow->rig, "rows"), &value, &blow->partitions[key]));
	}
	return NULL;
}

/* NULL if nothing is damaged. */
static const struct damaged_file *
inspect(struct blow *blow, bool scrubs, bool accepts_risk)
{
	struct run *run = blow->rig->run;
	blow->inspection = (struct inspection){&run->arena, NULL, scrubs, accepts_risk};
	const char *failure = (scrubs ? rig_flush(blow->rig) : NULL)
				      ?: rig_on_cores(blow->rig, inspect_shard, blow);
	if (failure != NULL)
		fail(run, "an inspection fails: %s", failure);
	vec_for_each(file, &blow->inspection.damaged)
		if (strcmp(file->path, blow->file->path) != 0)
			fail(run, "the damage has spread to %s", file->path);
	return blow->inspection.damaged.items;
}

static void
check_row(const struct blow *blow, const struct damaged_file *found, int key, int row,
	  int32_t shown)
{
	const struct rig *rig = blow->rig;
	if (model_allows(rig, key, row, shown))
		return;
	bool was_deleted = rig->rows[key][row].values[0] == ABSENT;
	vec_for_each(damage, &found->damage) {
		struct slice partition = blow->partitions[key];
		if (damage->loses_data && slice_compare(partition, damage->keys.start) >= 0 &&
		    (slice_is_null(damage->keys.end) ||
		     slice_compare(partition, damage->keys.end) < 0) &&
		    (shown == ABSENT ||
		     (was_deleted ? damage->uncovers_deleted : damage->uncovers_older))) {
			if (was_deleted)
				sim_tally(rig->run->sim,
					  "checked: scrub warned of a deleted row that returned");
			return;
		}
	}
	fail(rig->run, "scrub did not say that row %d of partition %d would read as %d, not %d",
	     row, key, shown, rig->rows[key][row].values[0]);
}

static void
check_scrub(struct blow *blow)
{
	struct rig *rig = blow->rig;
	const struct damaged_file *found = inspect(blow, true, false);
	if (found != NULL && found->refusal != NULL) {
		sim_tally(rig->run->sim, "checked: scrub waits for consent");
		rig_check(rig, blow->file->path);
		found = inspect(blow, true, true);
	} else if (found != NULL) {
		vec_for_each(damage, &found->damage)
			if (damage->uncovers_deleted)
				fail(rig->run, "scrub uncovered deleted data without consent");
	}
	if (found == NULL || found->kept_as == NULL)
		fail(rig->run, "scrub has not replaced %s", blow->file->path);
	vec_for_each(damage, &found->damage)
		if (damage->loses_data && (damage->offset + BLOCK_BYTES_MAX < blow->start ||
					   damage->offset >= blow->end + DISK_ALIGNMENT))
			fail(rig->run, "scrub gave up intact blocks at byte %" PRIu64,
			     damage->offset);

	rig_cut_power(rig);
	if (rig_start(rig, rig->shards) != NULL || inspect(blow, false, false) != NULL)
		fail(rig->run, "the node is not sound after scrub");
	for (int key = 0; key < KEYS; key++) {
		int32_t shown[ROWS];
		if (rig_read_partition(rig, key, shown) != NULL)
			fail(rig->run, "partition %d cannot be read after scrub", key);
		for (int row = 0; row < ROWS; row++)
			check_row(blow, found, key, row, shown[row]);
	}
	sim_tally(rig->run->sim, "checked: scrub loses only what it says");
}

static const char *
play_out(struct blow *blow, enum damage_kind kind)
{
	struct rig *rig = blow->rig;
	const char *path = blow->file->path;
	const char *failure = rig_start(rig, rig->shards);
	if (failure != NULL && strstr(failure, path) == NULL)
		fail(rig->run, "the node does not start, and does not name %s: %s", path, failure);
	if (failure != NULL && strcmp(kind_of_file(path), ".sst") == 0 &&
	    kind != DAMAGE_UNREADABLE) {
		rig->config.scrubs_at_start = true;
		if (rig_start(rig, rig->shards) != NULL)
			fail(rig->run, "the node does not start, even with a scrub");
		return "outcome: starts with --scrub-at-start";
	}
	if (failure != NULL)
		return "outcome: refuses to start, and names the file";

	unsigned failed_reads = rig_check(rig, path);
	failure = rig_compact(rig);
	if (failure != NULL && strstr(failure, path) == NULL)
		fail(rig->run, "a compaction fails, and does not name %s: %s", path, failure);
	failed_reads += rig_check(rig, path);
	if (inspect(blow, false, false) != NULL)
		check_scrub(blow);
	else if (failed_reads > 0)
		fail(rig->run, "reads fail, and verify finds nothing");
	return failed_reads > 0 ? "outcome: some reads fail, and name the file"
				: "outcome: all reads are right";
}

void
damage_play(struct rig *rig, const struct disk_image *image, enum damage_kind kind, size_t index)
{
	static const char *const names[] = {
		"case: a bit is flipped",
		"case: a sector is zeroed",
		"case: a sector is unreadable",
		"case: a block comes from another place",
		"case: a block comes from another file",
	};
	static const enum sim_damage plain[] = {SIM_DAMAGE_FLIP_BIT, SIM_DAMAGE_ZERO_SECTOR,
						SIM_DAMAGE_UNREADABLE};
	struct stored_sector sector = image->sectors.items[index];
	const struct stored_file *file = &image->files.items[sector.file];
	struct blow blow = {rig, file, sector.offset,
			    MIN(sector.offset + DISK_SECTOR_BYTES, file->bytes.len)};
	struct prng prng = {rig->run->seed};
	trace(rig->run, "%s: %s at byte %" PRIu64, names[kind], file->path, sector.offset);
	if (kind < ARRAY_SIZE(plain))
		sim_disk_damage(rig->host, file->path,
				blow.start + prng_below(&prng, blow.end - blow.start), plain[kind]);
	else
		misplace(&blow, image, kind, &prng);
	sim_tally(rig->run->sim, play_out(&blow, kind));
	sim_tally(rig->run->sim, names[kind]);
}
