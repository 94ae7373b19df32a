/*
 * regroup.h: splitting and joining runs that no compaction has claimed. That changes no file and
 * no answer, so the manifest can wait for the next commit. Nothing here yields.
 */
#pragma once
#include "storage/files/state.h"

/** Some neighbouring files of a run. */
struct section {
	struct run *run;
	size_t first;
	size_t count;
};

/** Make @section a run of its own, and append the parts before and after it to the heap's @rest. */
struct run *table_files_split(struct table_files *files, struct section section, run_vec *rest);
/** Join the runs of each level above 0, and of each family, where they do not overlap. */
void table_files_rejoin(struct table_files *files);
