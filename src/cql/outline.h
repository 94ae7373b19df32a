/* outline.h: a statement without its values, to group it with its like or to show it to others. */
#pragma once
#include "base/arena.h"

enum {
	CQL_OUTLINE_BYTES_MAX = 1000
};

/**
 * @text, which parses, with ? for each constant, one ? for a list of them, no comments and single
 * spaces. If that is too long it ends with "...".
 */
const char *cql_outline(struct arena *arena, struct slice text);
