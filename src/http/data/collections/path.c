#include "http/data/collections/path.h"

#include <ctype.h>

enum {
	INDEX_DIGITS_MAX = 9
};

static struct error *
refuse(struct arena *arena, struct slice text, enum data_error_code code, const char *reason)
{
	return data_error(arena, code, "The path %s is not valid: %s", data_quote(arena, text),
			  reason);
}

struct error *
doc_path_parse(struct arena *arena, struct slice text, enum data_error_code code,
	       struct doc_path *path)
{
	struct slice names[DOC_DEPTH_MAX];
	size_t count = 0;
	uint8_t *start = arena_alloc(arena, text.len), *end = start;
	for (size_t at = 0; at <= text.len; at++) {
		if (at < text.len && text.ptr[at] != '.') {
			if (text.ptr[at] == '&' &&
			    (++at == text.len || (text.ptr[at] != '&' && text.ptr[at] != '.')))
				return refuse(arena, text, code,
					      "write && for an ampersand, and &. for a dot");
			*end++ = text.ptr[at];
			continue;
		}
		struct slice name = slice_of(start, (size_t)(end - start));
		if (name.len == 0 || doc_is_special_name(name))
			return refuse(arena, text, code, "a name cannot be empty or begin with $");
		if (count == DOC_DEPTH_MAX)
			return refuse(arena, text, code, "it is deeper than a document can be");
		names[count++] = name;
		start = end;
	}
	size_t size = count * sizeof(*names);
	*path = (struct doc_path){text, memcpy(arena_alloc(arena, size), names, size), count};
	return NULL;
}

bool
doc_name_to_index(struct slice name, size_t *index)
{
	if (name.len == 0 || name.len > INDEX_DIGITS_MAX || (name.len > 1 && name.ptr[0] == '0'))
		return false;
	*index = 0;
	for (size_t i = 0; i < name.len; i++) {
		if (!isdigit(name.ptr[i]))
			return false;
		*index = *index * 10 + (name.ptr[i] - '0');
	}
	return true;
}

/* Of the first child whose name is not below @name. */
static size_t
position_of(const struct path_tree *tree, struct slice name)
{
	size_t low = 0;
	for (size_t high = tree->children.count; low < high;) {
		size_t middle = (low + high) / 2;
		if (slice_compare(tree->children.items[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct path_tree *
path_tree_child(const struct path_tree *tree, struct slice name)
{
	size_t at = position_of(tree, name);
	return at < tree->children.count && slice_equal(tree->children.items[at]->name, name)
		       ? tree->children.items[at]
		       : NULL;
}

static struct path_tree *
add_child(struct arena *arena, struct path_tree *tree, struct slice name)
{
	struct path_tree *child = arena_new(arena, struct path_tree);
	child->name = name;
	size_t at = position_of(tree, name);
	vec_push(arena, &tree->children, child);
	for (size_t i = tree->children.count - 1; i > at; i--)
		tree->children.items[i] = tree->children.items[i - 1];
	return tree->children.items[at] = child;
}

struct path_tree *
path_tree_add(struct arena *arena, struct path_tree *root, const struct doc_path *path,
	      bool *overlaps)
{
	struct path_tree *tree = root;
	*overlaps = false;
	for (size_t i = 0; i < path->count; i++) {
		tree = path_tree_child(tree, path->names[i])
			       ?: add_child(arena, tree, path->names[i]);
		*overlaps |= tree->is_end;
	}
	*overlaps |= tree->children.count > 0;
	tree->is_end = true;
	return tree;
}
