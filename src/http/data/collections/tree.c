#include "http/data/collections/tree.h"

struct json *
json_new(struct arena *arena, enum json_kind kind, struct slice text)
{
	struct json *node = arena_new(arena, struct json);
	node->kind = kind;
	node->text = text;
	return node;
}

struct json *
json_wrap(struct arena *arena, const char *key, struct json *content)
{
	struct json *object = json_new(arena, JSON_OBJECT, SLICE_NULL);
	json_set(object, slice_of_string(key), content);
	return object;
}

struct json *
json_copy(struct arena *arena, const struct json *value)
{
	struct json *copy = json_new(arena, value->kind, value->text), **link = &copy->first;
	json_for_each(child, value)
		link = json_insert(copy, link, child->key, json_copy(arena, child));
	return copy;
}

struct json **
json_find_member(struct json *object, struct slice key)
{
	struct json **link = &object->first;
	while (*link != NULL && !slice_equal((*link)->key, key))
		link = &(*link)->next;
	return link;
}

struct json **
json_find_element(struct json *array, size_t index)
{
	struct json **link = &array->first;
	for (; *link != NULL && index > 0; index--)
		link = &(*link)->next;
	return link;
}

struct json **
json_insert(struct json *parent, struct json **link, struct slice key, struct json *child)
{
	child->key = key;
	child->next = *link;
	*link = child;
	parent->count++;
	return &child->next;
}

struct json *
json_remove(struct json *parent, struct json **link)
{
	struct json *child = *link;
	*link = child->next;
	parent->count--;
	return child;
}

void
json_set(struct json *object, struct slice key, struct json *value)
{
	struct json **link = json_find_member(object, key);
	if (*link != NULL)
		json_remove(object, link);
	json_insert(object, link, key, value);
}
