/* scan.h: reading a whole table, many ranges of tokens at a time, in a way that can be resumed. */
#pragma once
#include "cli/transfer/job/crew.h"
#include "cli/transfer/job/meter.h"
#include "cli/transfer/remote/shape.h"

/** Set what precedes the meter, and embed it in the job. */
struct scan {
	const struct shape *shape;
	enum side side;
	const char *selectors;
	/* For each page, in its lane. May be NULL. What it puts in @output goes to commit. */
	struct error *(*consume)(struct scan *scan, struct lane *lane, struct arena *arena,
				 struct rows page, struct buffer *output);
	/* Then on core 0, for one page at a time. May be NULL. */
	struct error *(*commit)(struct scan *scan, struct arena *arena, struct slice output);
	/* After that, and after a failure, when scan_put_state() agrees with it. May be NULL. */
	struct error *(*settled)(struct scan *scan, struct arena *arena, bool has_failed);

	struct meter meter;
	double seconds;
	struct client_statement bounded;
	struct client_statement unbounded;
	VEC(struct split) splits;
	size_t next_split;
	size_t splits_done;
	struct mutex committing;
	bool has_failed;
};

/** @label is for the bar. @state is what scan_put_state() gave, or NULL. On core 0. Yields. */
MUST_USE struct error *scan_run(struct scan *scan, struct crew *crew, struct arena *arena,
				const char *label, struct reader *state);
void scan_put_state(const struct scan *scan, struct buffer *out);
