/* path.h: the names that lead to a field, written with dots; "&." is a dot and "&&" an ampersand.
 */
#pragma once
#include "base/vec.h"
#include "http/data/collections/value.h"

enum {
	PATHS_MAX = 1000 /* In a projection, an update or an indexing rule. */
};

struct doc_path {
	struct slice text;
	struct slice *names;
	size_t count;
};

/** No name may be empty or begin with $. @code is that of any error. */
MUST_USE struct error *doc_path_parse(struct arena *arena, struct slice text,
				      enum data_error_code code, struct doc_path *path);
/** Whether @name can stand for an element of an array. */
bool doc_name_to_index(struct slice name, size_t *index);

/** Paths that share their beginnings. Zeroed, it is the root of none. */
struct path_tree {
	struct slice name;
	VEC(struct path_tree *) children; /* By name. */
	bool is_end;
	const void *value; /* Its user's, at an end. */
};

/** NULL if there is none. */
struct path_tree *path_tree_child(const struct path_tree *tree, struct slice name);
/** Returns the path's end. Sets @overlaps if it equals, extends or begins an earlier one. */
struct path_tree *path_tree_add(struct arena *arena, struct path_tree *root,
				const struct doc_path *path, bool *overlaps);
