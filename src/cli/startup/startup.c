#include "cli/startup/startup.h"

#include "replica/internal_table.h"
#include "runtime/runtime.h"

static const struct table *
define_table(void *context, struct uuid id, uint64_t generation)
{
	const struct startup *startup = context;
	const struct table *table =
		schema_table_by_id(startup->clusters[core_index()]->state->schema, id);
	return table != NULL && table->generation == generation
		       ? table_ref(table)
		       : internal_table_new("internal", id, generation);
}

struct error *
startup_open_folder(struct startup *startup, struct arena *arena, const char *path,
		    struct offline_shard **shard)
{
	/* A core may have two open: one that it empties, and its own. */
	struct offline_config config = {path, startup->store.memory_bytes / 8,
					startup->store.file_bytes, define_table, startup};
	return offline_shard_open(arena, &config, shard);
}

static struct error *
scrub_folders(void *arg, struct arena *arena)
{
	struct startup *startup = arg;
	struct layout layout = startup->layout;
	unsigned count = layout.old_count + (layout.is_renaming ? 0 : layout.shards);
	for (unsigned at = core_index(); at < count; at += core_count()) {
		const char *path = at < layout.old_count
					   ? layout_old_path(arena, startup->directory, at)
					   : layout_shard_path(arena, startup->directory,
							       at - layout.old_count);
		SCOPED(offline_shard_close) struct offline_shard *shard = NULL;
		TRY(startup_open_folder(startup, arena, path, &shard));
		struct inspection inspection = {arena, .scrubs = true, .accepts_risk = true,
						.cancelled = startup->cancelled};
		TRY(offline_shard_inspect(shard, arena, &inspection));
	}
	return NULL;
}

struct error *
startup_scrub(struct startup *startup, struct arena *arena)
{
	log_info("scrubbing every SSTable");
	return core_try_all(arena, scrub_folders, startup);
}
