#include "http/data/collections/sort.h"

#include "http/data/collections/document.h"
#include "http/data/collections/fields.h"
#include "row/search/bm25.h"
#include "row/search/nearest.h"

#define INVALID DATA_SORT_CLAUSE_INVALID

static struct error *
read_ranking(struct collection *collection, const struct json *member, uint32_t depth,
	     struct ordering *ranking)
{
	struct arena *arena = collection->call->arena;
	if (slice_equal(member->key, VECTOR_KEY)) {
		struct slice vector;
		TRY(document_read_vector(arena, collection, member, &vector));
		return nearest_ordering(arena, collection->table, collection->vector.index, vector,
					depth, ranking);
	}
	TRY(collection_require_lexical(collection, arena));
	if (member->kind != JSON_STRING)
		return data_error(arena, INVALID, "A sort by $lexical takes a string of words");
	*ranking = (struct ordering){ORDER_BY_BM25, collection->lexical};
	return bm25_argument(arena, &collection->lexical, member->text, &ranking->argument);
}

static struct error *
read_field(struct collection *collection, const struct json *member, struct sort_field *field)
{
	struct arena *arena = collection->call->arena;
	struct doc_path path;
	bool descending;
	TRY(doc_path_parse(arena, member->key, INVALID, &path));
	if (!json_to_direction(member, &descending))
		return data_error(arena, INVALID, "%s in a sort takes 1 or -1",
				  data_quote(arena, member->key));
	TRY(collection_load_settings(collection));
	if (!indexing_covers_path(collection->settings, &path))
		return data_error(arena, DATA_SORT_CLAUSE_PATH_UNINDEXED,
				  "The sort cannot use %s, which the collection does not index",
				  data_quote(arena, member->key));
	*field = (struct sort_field){field_key(arena, &path), descending};
	for (size_t i = 1, index; i < path.count; i++)
		field->may_be_within_array |= doc_name_to_index(path.names[i], &index);
	return NULL;
}

struct error *
doc_sort_read(struct collection *collection, uint32_t depth, struct doc_sort *sort)
{
	struct arena *arena = collection->call->arena;
	const struct json *given = NULL;
	*sort = (struct doc_sort){0};
	TRY(data_get(arena, collection->call->arguments, "sort", JSON_OBJECT, &given));
	if (given == NULL || given->count == 0)
		return NULL;
	if (given->count > SORT_FIELDS_MAX)
		return data_error(arena, INVALID, "A sort can have at most %d fields",
				  SORT_FIELDS_MAX);
	struct sort_field *fields = arena_array(arena, struct sort_field, given->count + 1);
	size_t count = 0;
	json_for_each(member, given) {
		TRY(document_refuse_embedding(arena, member->key));
		if (slice_equal(member->key, VECTOR_KEY) || slice_equal(member->key, LEXICAL_KEY))
			return given->count == 1
				       ? read_ranking(collection, member, depth, &sort->ranking)
				       : data_error(arena, INVALID,
						    "A sort by %.*s cannot have other fields",
						    SLICE_PRINT(member->key));
		TRY(read_field(collection, member, &fields[count++]));
		if (slice_equal(member->key, ID_KEY))
			sort->field_count = count;
	}
	sort->fields = fields;
	if (sort->field_count == 0) {
		fields[count].key = field_key(arena, &(struct doc_path){ID_KEY, &ID_KEY, 1});
		sort->field_count = count + 1;
	}
	return NULL;
}
