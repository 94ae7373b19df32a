#include "http/data/collections/projection.h"

#define INVALID DATA_UNSUPPORTED_PROJECTION_PARAM

struct array_slice {
	int64_t skip; /* From the end if it is negative. */
	int64_t count;
};

/* These are chosen one by one, whichever way the other fields are. */
static const char *const switches[] = {"_id", "$vector", "$lexical", "$vectorize"};

struct reading {
	struct arena *arena;
	struct projection *projection;
	size_t path_count;
	bool excludes;
	bool is_shown[ARRAY_SIZE(switches)];
};

static struct error *
read_truth(struct arena *arena, const struct json *member, bool *truth)
{
	int64_t number;
	if (member->kind != JSON_BOOLEAN && member->kind != JSON_NUMBER)
		return data_error(arena, INVALID, "%s in a projection takes true, false, 1 or 0",
				  data_quote(arena, member->key));
	*truth = member->kind == JSON_BOOLEAN ? json_is_true(member)
					      : !json_to_integer(member, &number) || number != 0;
	return NULL;
}

static struct error *
read_slice(struct arena *arena, const struct json *operand, struct array_slice *slice)
{
	int64_t count;
	if (json_to_integer(operand, &count)) {
		*slice = (struct array_slice){MIN(count, 0), count < 0 ? INT64_MAX : count};
		return NULL;
	}
	if (operand->kind == JSON_ARRAY && operand->count == 2 &&
	    json_to_integer(operand->first, &slice->skip) &&
	    json_to_integer(operand->first->next, &slice->count) && slice->count >= 0)
		return NULL;
	return data_error(
		arena, INVALID,
		"$slice takes a whole number, or [skip, count] with a count of 0 or more");
}

static struct error *
add_path(struct reading *reading, struct slice text, const struct array_slice *slice)
{
	struct arena *arena = reading->arena;
	struct doc_path path;
	bool overlaps;
	if (++reading->path_count > PATHS_MAX)
		return data_error(arena, INVALID, "A projection can have at most %d paths",
				  PATHS_MAX);
	TRY(doc_path_parse(arena, text, INVALID, &path));
	path_tree_add(arena, &reading->projection->paths, &path, &overlaps)->value = slice;
	return overlaps ? data_error(arena, INVALID, "%s overlaps another path of the projection",
				     data_quote(arena, text))
			: NULL;
}

static struct error *
read_member(struct reading *reading, const struct json *member, struct slice path)
{
	struct arena *arena = reading->arena;
	if (member->kind != JSON_OBJECT) {
		bool includes;
		TRY(read_truth(arena, member, &includes));
		*(includes ? &reading->projection->includes : &reading->excludes) = true;
		if (reading->projection->includes && reading->excludes)
			return data_error(arena, INVALID,
					  "A projection cannot both include and exclude fields");
		return add_path(reading, path, NULL);
	}
	json_for_each(inner, member) {
		if (json_key_is(inner, "$slice")) {
			struct array_slice *slice = arena_new(arena, struct array_slice);
			TRY(read_slice(arena, inner, slice) ?: add_path(reading, path, slice));
			continue;
		}
		struct buffer longer = buffer_in(arena);
		if (path.len > MIB / PATHS_MAX || ++reading->path_count > PATHS_MAX)
			return data_error(arena, INVALID, "The projection is too large");
		buffer_put(&longer, path);
		buffer_put_u8(&longer, '.');
		buffer_put(&longer, inner->key);
		TRY(read_member(reading, inner, buffer_slice(&longer)));
	}
	return NULL;
}

static struct error *
read_top_member(struct reading *reading, const struct json *member)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (json_key_is(member, switches[i]))
			return read_truth(reading->arena, member, &reading->is_shown[i]);
	if (json_key_is(member, "*"))
		return data_error(reading->arena, INVALID, "\"*\" must be alone in a projection");
	return read_member(reading, member, member->key);
}

struct error *
projection_read(struct data_call *call, struct projection *projection)
{
	struct arena *arena = call->arena;
	const struct json *given = NULL;
	TRY(data_get(arena, call->arguments, "projection", JSON_OBJECT, &given));
	*projection = (struct projection){.is_default = given == NULL || given->count == 0};
	if (given == NULL || projection->is_default)
		return NULL;
	if (given->count == 1 && json_key_is(given->first, "*")) {
		TRY(read_truth(arena, given->first, &projection->shows_special));
		projection->includes = !projection->shows_special;
		return NULL;
	}
	struct reading reading = {arena, projection, .is_shown = {true}};
	json_for_each(member, given)
		TRY(read_top_member(&reading, member));
	projection->includes |=
		given->count == 1 && json_key_is(given->first, "_id") && reading.is_shown[0];
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		struct slice name = slice_of_string(switches[i]);
		bool overlaps;
		if (reading.is_shown[i] == projection->includes)
			path_tree_add(arena, &projection->paths, &(struct doc_path){name, &name, 1},
				      &overlaps);
		projection->shows_special |= i > 0 && reading.is_shown[i];
	}
	return NULL;
}

static void
put_slice(struct buffer *out, const struct json *array, const struct array_slice *slice)
{
	int64_t first = slice->skip < 0 ? MAX((int64_t)array->count + slice->skip, 0) : slice->skip;
	int64_t index = 0;
	buffer_put_u8(out, '[');
	json_for_each(element, array) {
		if (index >= first && index - first < slice->count) {
			json_begin_value(out, NULL);
			doc_put_json(out, element);
		}
		index++;
	}
	buffer_put_u8(out, ']');
}

/* A path goes through an array into each of its elements. */
static void
put_value(struct buffer *out, const struct json *value, const struct path_tree *paths,
	  bool includes)
{
	if (paths != NULL && paths->value != NULL && value->kind == JSON_ARRAY) {
		put_slice(out, value, paths->value);
		return;
	}
	if (paths == NULL || paths->is_end || !doc_is_container(value)) {
		doc_put_json(out, value);
		return;
	}
	bool is_array = value->kind == JSON_ARRAY;
	buffer_put_u8(out, is_array ? '[' : '{');
	json_for_each(member, value) {
		const struct path_tree *inner =
			is_array ? paths : path_tree_child(paths, member->key);
		if (inner == NULL ? includes : inner->is_end && inner->value == NULL && !includes)
			continue;
		if (is_array)
			json_begin_value(out, NULL);
		else
			doc_put_key(out, member->key);
		put_value(out, member, inner, includes);
	}
	buffer_put_u8(out, is_array ? ']' : '}');
}

struct error *
projection_put(struct buffer *out, struct arena *arena, const struct projection *projection,
	       const struct stored_document *document)
{
	struct slice text = document->cells[COLUMN_OF_DOCUMENT];
	if (projection->is_default && !document->is_foreign && text.len > 0 &&
	    text.ptr[text.len - 1] == '}') {
		buffer_put(out, text);
		return NULL;
	}
	struct json *tree;
	TRY(document_parse(arena, document, projection->shows_special, &tree));
	put_value(out, tree, &projection->paths, projection->includes);
	return NULL;
}
