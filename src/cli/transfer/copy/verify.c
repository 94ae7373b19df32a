/* verify.c: each row of the source is looked up in the target, whose rows are then counted. */
#include "cli/transfer/copy/verify.h"

#include <inttypes.h>

#include "cli/transfer/job/scan.h"
#include "cli/transfer/remote/lookup.h"
#include "types/value.h"

enum {
	SHOWN_MAX = 10,
	/* A TTL is read and written in whole seconds left, so it grows by the time in between. */
	TTL_SLACK_SECONDS = 60,
};

struct verification {
	struct scan scan;
	const struct selection *selection;
	struct lookups lookups;
	_Atomic uint64_t found;
	_Atomic uint64_t differing;
};

static bool
expires_soon(struct stamps stamps)
{
	for (size_t i = 0; i < stamps.count; i++)
		if (stamps.items[i].ttl > 0 && stamps.items[i].ttl <= TTL_SLACK_SECONDS)
			return true;
	return false;
}

static bool
are_same(const struct type *type, struct slice a, struct slice b)
{
	if (slice_is_null(a) || slice_is_null(b))
		return slice_is_null(a) && slice_is_null(b);
	/* A user type's last fields may be null or absent. */
	return slice_equal(a, b) ||
	       (type_contains(type, TYPE_UDT) && value_compare(type, a, b) == 0);
}

/* What differs, or NULL. */
static const char *
compare_column(const struct selection *selection, struct arena *arena, const struct slice *source,
	       const struct slice *target, size_t column)
{
	struct stamps ours = selection_stamps(selection, arena, source, column);
	struct stamps theirs = selection_stamps(selection, arena, target, column);
	if (!are_same(selection->shape->columns[column].type, source[column], target[column]))
		return expires_soon(ours) || expires_soon(theirs) ? NULL : "value";
	for (size_t i = 0; i < MIN(ours.count, theirs.count); i++) {
		struct stamp a = ours.items[i], b = theirs.items[i];
		if (a.timestamp != b.timestamp)
			return "write time";
		if ((a.ttl == 0) != (b.ttl == 0) ||
		    llabs((int64_t)a.ttl - b.ttl) > TTL_SLACK_SECONDS)
			return "TTL";
	}
	return NULL;
}

static const char *
compare_row(const struct selection *selection, struct arena *arena, const struct lookup *lookup)
{
	const struct shape *shape = selection->shape;
	bool is_expiring = false;
	for (size_t i = shape->key_count; i < shape->count; i++) {
		if (lookup->found == NULL) {
			is_expiring |=
				expires_soon(selection_stamps(selection, arena, lookup->row, i));
		} else if (lookup->part == PART_REGULAR || shape->columns[i].is_static) {
			const char *what =
				compare_column(selection, arena, lookup->row, lookup->found, i);
			if (what != NULL)
				return arena_printf(arena, "has another %s in %s", what,
						    shape->columns[i].quoted);
		}
	}
	return lookup->found == NULL && !is_expiring ? "is missing" : NULL;
}

static struct error *
compare_page(struct scan *scan, struct lane *lane, struct arena *arena, struct rows page,
	     struct buffer *output)
{
	(void)output;
	struct verification *job = container_of(scan, struct verification, scan);
	const struct shape *shape = scan->shape;
	struct lookup *lookups = arena_array(arena, struct lookup, page.count);
	for (size_t i = 0; i < page.count; i++) {
		const struct slice *row = page.values + i * job->selection->width;
		lookups[i] = (struct lookup){row, shape_is_static_only(shape, row) ? PART_STATIC
										   : PART_REGULAR};
	}
	TRY(lookups_run(&job->lookups, &lane->sessions[SIDE_TARGET], arena, lookups, page.count));
	uint64_t found = 0;
	for (const struct lookup *lookup = lookups; lookup < lookups + page.count; lookup++) {
		found += lookup->found != NULL && (lookup->part == PART_REGULAR ||
						   shape_is_static_only(shape, lookup->found));
		const char *difference = compare_row(job->selection, arena, lookup);
		if (difference != NULL && job->differing++ < SHOWN_MAX)
			say("%s: the row with %s %s", shape->name,
			    shape_key_text(shape, arena, lookup->row), difference);
		fiber_maybe_yield();
	}
	job->found += found;
	return NULL;
}

struct error *
verify_table(struct crew *crew, struct arena *arena, const struct selection *selection,
	     const struct shape *target, bool *differs)
{
	struct verification job = {{selection->shape, SIDE_SOURCE, selection->text, compare_page},
				   selection};
	TRY(lookups_prepare(&crew->lanes->sessions[SIDE_TARGET], arena, target, selection->text,
			    &job.lookups));
	TRY(scan_run(&job.scan, crew, arena, arena_printf(arena, "comparing %s", target->name),
		     NULL));
	struct scan count = {target, SIDE_TARGET, shape_names(target, arena, target->count)};
	TRY(scan_run(&count, crew, arena, arena_printf(arena, "counting %s", target->name), NULL));

	uint64_t rows = job.scan.meter.rows, differing = job.differing, found = job.found;
	uint64_t extra = count.meter.rows - MIN(count.meter.rows, found);
	*differs |= differing + extra > 0;
	if (differing + extra == 0)
		say("Verified %" PRIu64 " row%s of %s.", rows, plural(rows), target->name);
	else
		say("%s differs: %" PRIu64 " of the source's %" PRIu64
		    " rows missing or changed, and %" PRIu64 " only in the copy.",
		    target->name, differing, rows, extra);
	return NULL;
}
