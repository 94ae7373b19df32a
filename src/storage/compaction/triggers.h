/* triggers.h: single files that are due whatever the strategy, by expiry or as waste.c says. */
#pragma once
#include "storage/compaction/compaction.h"

struct triggered {
	struct job job;
	bool is_urgent; /* It goes before the strategy's. */
	size_t due_files;
	int64_t review_at; /* The Unix second at which more may be due; INT64_MAX for never. */
};

/** Does not yield. */
struct triggered triggers_choose(const struct table_files *files, struct arena *arena, int64_t now);
/** Call when such a job has run: files that it could not purge are left alone for a while. */
void triggers_note_outcome(const struct compaction *compaction, struct arena *arena, int64_t now);
