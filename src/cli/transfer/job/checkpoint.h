/* checkpoint.h: the file from which --resume learns how far a transfer had come. On core 0. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

/** Set the first two. */
struct checkpoint {
	const char *path; /* NULL if the transfer cannot be resumed. */
	const char *job;  /* Says what is being done, and must be the same to resume. */
	uint64_t due_ns;
	bool is_saved;
};

/** Give what was last saved if @resumes; otherwise forget it. */
MUST_USE struct error *checkpoint_begin(struct checkpoint *checkpoint, struct arena *arena,
					bool resumes, struct reader *state);
/** About once a second. */
bool checkpoint_is_due(const struct checkpoint *checkpoint);
/** A failure is said once, and the transfer goes on without. */
void checkpoint_save(struct checkpoint *checkpoint, struct slice state);
/** Remove the file if @error is NULL; if not, add the advice to resume. Returns @error. */
MUST_USE struct error *checkpoint_end(struct checkpoint *checkpoint, struct arena *arena,
				      struct error *error);
