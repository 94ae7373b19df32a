/* collection_search.h: many searches of one list, set or map, without a pass over it for each. */
#pragma once
#include "types/composite.h"

enum {
	SEARCHES_BEFORE_INDEX = 8
};

/** The first few searches pass over the value, and later ones use an index that is then made. */
struct collection_search {
	struct arena *arena; /* For the index. */
	const struct type *type;
	struct slice value; /* Normalized, with no null items. */

	unsigned searches;
	size_t count; /* Of items. */
	const struct slice *items;
	const struct slice *sorted_values;
};

/** What a map holds under @key, or a set's element that equals @key; else null. */
struct slice collection_search_key(struct collection_search *search, struct slice key);
/** The items of a set or map, from its start or from a later entry that is not after @key. */
struct composite_iterator collection_search_seek(struct collection_search *search,
						 struct slice key);
/** A list's element @index, or null. */
struct slice collection_search_index(struct collection_search *search, size_t index);
/** Whether an element, or a value of a map, equals @wanted. */
bool collection_search_has_value(struct collection_search *search, struct slice wanted);
