/* job.h: what one compaction is to do. */
#pragma once
#include "storage/files/regroup.h"

enum job_method {
	JOB_MERGE,
	JOB_MOVE, /* Only relabels. */
	/* These two consult the rest of the table at each key: see other_rows.h. */
	JOB_PURGE,
	JOB_SIFT, /* Also removes what other files shadow. */
};

struct job {
	const char *kind; /* For the operator. */
	enum job_method method;
	VEC(struct section) sections; /* At most one of each run. None if there is nothing to do. */
	bool is_in_place;	      /* The output takes the place of the one section. */
	struct run_label label;	      /* Otherwise the output's. */
	bool splits_windows;
	bool is_for_reads;
	/* Partitions to leave out, ascending. */
	const struct key_range *dropped_ranges;
	size_t dropped_range_count;
	const bool *cancelled; /* May be NULL. */
};

static inline void
job_add_run(struct job *job, struct arena *arena, struct run *run)
{
	vec_push(arena, &job->sections, (struct section){run, 0, run->count});
}

static inline struct job
job_in_place(struct arena *arena, const char *kind, enum job_method method, struct section section)
{
	struct job job = {kind, method, .is_in_place = true};
	vec_push(arena, &job.sections, section);
	return job;
}

static inline bool
job_consults_others(const struct job *job)
{
	return job->method == JOB_PURGE || job->method == JOB_SIFT;
}
