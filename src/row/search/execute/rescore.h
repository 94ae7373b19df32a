/* rescore.h: the best rows of a ranking whose candidates have only bounds on their terms. */
#pragma once
#include "row/search/source.h"

/**
 * Read candidates, with the likes of @command, until the next one's bound lies beyond the search's
 * limits. If the ordering's source is wide, the hits are partitions that are yet to be judged.
 * Yields.
 */
MUST_USE struct error *search_rescore(struct arena *arena, struct search_source *source,
				      const struct search *search,
				      const struct read_command *command, struct candidates *bounds,
				      bool with_bodies, struct search_result *result);
