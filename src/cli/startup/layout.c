#include "cli/startup/layout.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "runtime/core.h"

const char *
layout_path(struct arena *arena, const char *directory)
{
	return arena_printf(arena, "%s/layout", directory);
}

const char *
layout_shard_path(struct arena *arena, const char *directory, unsigned shard)
{
	return arena_printf(arena, "%s/shard-%u", directory, shard);
}

const char *
layout_old_path(struct arena *arena, const char *directory, unsigned old)
{
	return arena_printf(arena, "%s/old-%u", directory, old);
}

static struct slice
layout_text(struct arena *arena, struct layout layout)
{
	struct buffer out = buffer_in(arena);
	buffer_printf(&out, "manto data format 1, shards %u\n", layout.shards);
	if (layout.old_count > 0 || layout.is_renaming)
		buffer_printf(&out, "old %u, renaming %d, sequence %" PRIu64 "\n", layout.old_count,
			      layout.is_renaming, layout.sequence);
	buffer_printf(&out, "check %016" PRIx64 "\n", (uint64_t)XXH3_64bits(out.data, out.len));
	return buffer_slice(&out);
}

static uint64_t
number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);
	return at != NULL ? strtoull(at + strlen(label), NULL, 10) : 0;
}

bool
layout_parse(struct slice bytes, struct layout *layout)
{
	SCOPED(arena_free) struct arena arena = {0};
	const char *text = arena_string(&arena, bytes);
	*layout = (struct layout){
		(unsigned)number_after(text, "shards "), (unsigned)number_after(text, "old "),
		number_after(text, "renaming ") != 0, number_after(text, "sequence ")};
	return layout->shards > 0 && layout->shards <= CORES_MAX &&
	       slice_equal(layout_text(&arena, *layout), bytes);
}

struct error *
layout_write(struct arena *arena, const char *directory, struct layout layout)
{
	return disk_replace_file(arena, layout_path(arena, directory), layout_text(arena, layout));
}

static struct error *
part_is_missing(struct arena *arena, const char *directory, const char *path)
{
	return error_new(arena, ERROR_CONFIG,
			 "%s is missing, though there is data. Put it back, or empty %s to start "
			 "as a new node",
			 path, directory);
}

/** @missing is harmless only while the node has no data. */
static struct error *
check_no_data(struct arena *arena, const char *directory, const char *missing)
{
	disk_listing folders, entries;
	TRY(disk_list(arena, directory, &folders));
	vec_for_each(folder, &folders) {
		struct slice name = slice_of_string(folder->name);
		if (!folder->is_directory || !(slice_starts_with(name, SLICE_LITERAL("shard-")) ||
					       slice_starts_with(name, SLICE_LITERAL("old-"))))
			continue;
		TRY(disk_list(arena, arena_printf(arena, "%s/%s", directory, folder->name),
			      &entries));
		if (entries.count > 0)
			return part_is_missing(arena, directory, missing);
	}
	return NULL;
}

struct error *
layout_open(struct arena *arena, const char *directory, struct layout *layout)
{
	const char *path = layout_path(arena, directory);
	struct slice text;
	TRY(disk_read_file(arena, path, &text));
	if (!slice_is_null(text))
		return layout_parse(text, layout)
			       ? NULL
			       : error_new(arena, ERROR_CONFIG,
					   "%s is damaged, or from a newer Manto", path);
	/* Without the file, data that is there could be dealt to the wrong shards. */
	TRY(check_no_data(arena, directory, path));
	*layout = (struct layout){core_count()};
	return layout_write(arena, directory, *layout);
}

/* The shards' directories are made before the metadata log has an entry, and filled after it. */
struct error *
layout_prepare_new(struct arena *arena, const char *directory, const char *log_path,
		   struct layout *layout)
{
	/* A new cluster would know none of the tables, and so delete their data. */
	TRY(check_no_data(arena, directory, log_path));
	if (layout->shards != core_count()) {
		*layout = (struct layout){core_count()};
		TRY(layout_write(arena, directory, *layout));
	}
	for (unsigned shard = 0; shard < core_count(); shard++)
		TRY(disk_make_directory(arena, layout_shard_path(arena, directory, shard)));
	return NULL;
}

static struct error *
check_folder(struct arena *arena, const char *directory, const char *path)
{
	disk_listing entries;
	struct error *error = disk_list(arena, path, &entries);
	return error != NULL && error->os_error == ENOENT ? part_is_missing(arena, directory, path)
							  : error;
}

/* A shard that began again with nothing would answer as if its rows had never been written. */
struct error *
layout_check(struct arena *arena, const char *directory, struct layout layout)
{
	for (unsigned shard = 0; shard < layout.shards && !layout.is_renaming; shard++)
		TRY(check_folder(arena, directory, layout_shard_path(arena, directory, shard)));
	for (unsigned old = 0; old < layout.old_count; old++)
		TRY(check_folder(arena, directory, layout_old_path(arena, directory, old)));
	return NULL;
}
