/*
 * list_write.c: a list that is written twice at one timestamp holds its elements twice. So the
 * target's list is read first, and gets only what it lacks, in order.
 */
#include "cli/transfer/copy/cell_write.h"
#include "types/composite.h"

static struct stamp
newest_of(struct stamps stamps, struct stamp otherwise)
{
	struct stamp newest = stamps.count > 0 ? stamps.items[0] : otherwise;
	for (size_t i = 1; i < stamps.count; i++)
		if (stamps.items[i].timestamp > newest.timestamp)
			newest = stamps.items[i];
	return newest;
}

/* How many of the source's elements come before the rest, with which the target's list begins. */
static size_t
count_missing_head(struct arena *arena, const struct type *type, struct slice wanted,
		   struct slice found)
{
	size_t count, there;
	const struct slice *source = composite_items(arena, type, wanted, &count);
	const struct slice *target = composite_items(arena, type, found, &there);
	for (size_t missing = 0;; missing++) {
		size_t same = 0;
		while (missing + same < count && same < there &&
		       slice_equal(source[missing + same], target[same]))
			same++;
		if (missing + same == count)
			return missing;
	}
}

/*
 * An application that writes to both clusters may have added to the target's list before the copy
 * came. The older elements then go in front. Had it replaced the list, they stay shadowed.
 */
static bool
plan_older_head(const struct cell_writer *writer, struct arena *arena,
		const struct source_cell *list, const struct slice *found, call_vec *steps)
{
	const struct type *type = writer->shape->columns[list->column].type;
	size_t missing =
		count_missing_head(arena, type, list->row[list->column], found[list->column]);
	struct stamps there = selection_stamps(writer->selection, arena, found, list->column);
	size_t shared = composite_iterate(type, list->row[list->column]).count - missing;
	/*
	 * What only the target has must be newer than all of the source's, or it was copied before.
	 */
	int64_t newest = newest_of(list->stamps, list->otherwise).timestamp;
	for (size_t i = shared; i < there.count; i++)
		if (there.items[i].timestamp <= newest)
			return false;
	/* Nor may what both have be older there than what would go before it. */
	for (size_t i = 0; i < MIN(shared, there.count); i++)
		if (missing > 0 &&
		    there.items[i].timestamp < cell_stamp_at(list, missing - 1).timestamp)
			return false;
	call_vec runs = {0};
	cell_add_elements(writer, arena, list, 0, missing, &runs);
	while (runs.count > 0) {
		struct call run = runs.items[--runs.count];
		run.request.statement = &writer->columns[list->column].prepend;
		vec_push(arena, steps, run);
	}
	return true;
}

/* @found is the target's row, or NULL. */
static call_vec
plan_steps(const struct cell_writer *writer, struct arena *arena, const struct source_cell *list,
	   const struct slice *found)
{
	const struct type *type = writer->shape->columns[list->column].type;
	struct slice wanted = list->row[list->column];
	struct composite_iterator source = composite_iterate(type, wanted);
	struct composite_iterator target =
		composite_iterate(type, found != NULL ? found[list->column] : SLICE_NULL);
	bool is_prefix = true;
	for (struct slice a, b; is_prefix && composite_next(&target, &a);)
		is_prefix = composite_next(&source, &b) && slice_equal(a, b);
	call_vec steps = {0};
	if (is_prefix || found == NULL) {
		cell_add_elements(writer, arena, list, target.count, SIZE_MAX, &steps);
		return steps;
	}
	if (list->stamps.count > 0 && plan_older_head(writer, arena, list, found, &steps))
		return steps;
	/* It has changed since an earlier copy, and is replaced unless the target's is newer. */
	struct stamp stamp = newest_of(list->stamps, list->otherwise);
	int64_t there =
		newest_of(selection_stamps(writer->selection, arena, found, list->column), stamp)
			.timestamp;
	if (there <= stamp.timestamp) {
		stamp.timestamp += there == stamp.timestamp;
		vec_push(arena, &steps,
			 cell_update(writer, arena, list, &writer->columns[list->column].assign,
				     stamp, wanted));
	}
	return steps;
}

/* The first step of each list, then the second. A failure that leaves one in doubt ends it. */
static struct error *
take_steps(struct session *session, struct arena *arena, call_vec *steps, size_t count,
	   struct error **failure)
{
	struct call *round = arena_array(arena, struct call, count);
	for (size_t step = 0; count > 0 && *failure == NULL; step++) {
		size_t unfinished = 0;
		for (size_t i = 0; i < count; i++) {
			if (step >= steps[i].count)
				continue;
			round[unfinished] = steps[i].items[step];
			steps[unfinished++] = steps[i];
		}
		count = unfinished;
		*failure = session_try(session, arena, round, count);
		TRY(calls_refusal(round, count));
	}
	return NULL;
}

struct error *
lists_write(const struct cell_writer *writer, struct session *session, struct arena *arena,
	    const struct source_cell *lists, size_t count)
{
	struct lookup *lookups = arena_array(arena, struct lookup, count);
	for (size_t i = 0; i < count; i++)
		lookups[i] = (struct lookup){lists[i].row,
					     shape_part_of(writer->shape, lists[i].column)};
	call_vec *steps = arena_array(arena, call_vec, count);
	for (struct patience patience = {0};;) {
		TRY(lookups_run(&writer->lookups, session, arena, lookups, count));
		for (size_t i = 0; i < count; i++)
			steps[i] = plan_steps(writer, arena, &lists[i], lookups[i].found);
		struct error *failure = NULL;
		TRY(take_steps(session, arena, steps, count, &failure));
		if (failure == NULL)
			return NULL;
		TRY(session_back_off(session, arena, &patience, failure));
	}
}
