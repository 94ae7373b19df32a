/* views.h: keeping materialized views in step with their base tables. docs/views.md says how. */
#pragma once
#include "base/error.h"
#include "base/uuid.h"

struct coordinator;
struct repair_request;
struct table;

/** Its fibers count among the coordinator's replayers, and end after outbox_stop(). */
void views_start(struct coordinator *coordinator);
/** Whether the rows that this shard had when @view was created are in it. */
bool views_is_built(const struct coordinator *coordinator, struct uuid view);

/* The checker compares views with their bases, and mends them. Start it after repair. */
struct view_checker *view_checker_new(struct coordinator *coordinator);
void view_checker_start(struct view_checker *checker);
void view_checker_free(struct view_checker *checker);
/** Tell it the least timestamp that store_take_arrivals() gave. */
void views_note_arrivals(struct coordinator *coordinator, const struct table *table, int64_t from);
/** Have every shard of every node check @view now, as the whole @request says. Yields. */
MUST_USE struct error *views_check_now(struct coordinator *coordinator, struct arena *arena,
				       const struct table *view,
				       const struct repair_request *request, uint64_t *mended);
