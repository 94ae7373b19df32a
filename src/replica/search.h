/*
 * search.h: a search of all of a node's shards.
 *
 *   REPLICA_SEARCH = byte(task) table id, search -> search result
 */
#pragma once
#include "storage/index/search.h"

struct replica;

/** Yields. */
MUST_USE struct error *replica_search(struct replica *replica, struct arena *arena,
				      enum search_task task, const struct search *search,
				      struct search_result *result);
/** One answer to @task from those of several shards or nodes. */
struct search_result search_answers_combine(struct arena *arena, enum search_task task,
					    const struct search *search,
					    const struct search_result *parts, size_t count);

struct slice search_message(struct arena *arena, enum search_task task,
			    const struct search *search);
/** Yields. */
MUST_USE struct error *search_handle(struct replica *replica, struct arena *arena,
				     struct reader *in, struct buffer *reply);
/** False if @reply is malformed. Borrows from it. */
bool search_reply_parse(enum search_task task, struct slice reply, struct search_result *result);
