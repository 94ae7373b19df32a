#include "http/data/collections/settings.h"

#include "http/data/collections/tree.h"
#include "http/data/vector_metric.h"

#define INVALID DATA_INVALID_CREATE_COLLECTION_OPTIONS

/* Clients expect to be shown this one. Like any other service, it is never called. */
#define DEFAULT_RERANKER                                                                           \
	"{\"provider\":\"nvidia\",\"modelName\":\"nvidia/llama-3.2-nv-rerankqa-1b-v2\"}"

struct reading {
	struct arena *arena;
	const struct json *options;
	struct json *shown;
	struct collection_settings *settings;
};

/* A copy of the option without its nulls, which is shown. NULL if it is absent or empty. */
static struct error *
take_option(struct reading *reading, const char *name, const char *members, struct json **option)
{
	const struct json *given = NULL;
	*option = NULL;
	TRY(data_get(reading->arena, reading->options, name, JSON_OBJECT, &given));
	TRY(data_check_members(reading->arena, given, name, members));
	if (given == NULL || given->count == 0)
		return NULL;
	*option = json_new(reading->arena, JSON_OBJECT, SLICE_NULL);
	json_for_each(member, given) {
		if (member->kind != JSON_NULL)
			json_set(*option, member->key, json_copy(reading->arena, member));
	}
	json_set(reading->shown, slice_of_string(name), *option);
	return NULL;
}

static void
show_text(struct reading *reading, struct json *option, const char *key, enum json_kind kind,
	  const char *text)
{
	json_set(option, slice_of_string(key),
		 json_new(reading->arena, kind, slice_of_string(text)));
}

static struct error *
read_default_id(struct reading *reading)
{
	static const char *const names[] = {[ID_OBJECT_ID] = "objectId",
					    [ID_UUID] = "uuid",
					    [ID_UUID_V6] = "uuidv6",
					    [ID_UUID_V7] = "uuidv7"};
	struct json *option;
	const char *name = NULL;
	TRY(take_option(reading, "defaultId", "type", &option));
	TRY(data_get_string(reading->arena, option, "type", &name));
	if (name == NULL)
		return NULL;
	for (size_t type = ID_OBJECT_ID; type < ARRAY_SIZE(names); type++) {
		reading->settings->id_type = (enum id_type)type;
		if (strcmp(name, names[type]) == 0)
			return NULL;
	}
	return data_error(reading->arena, INVALID,
			  "The type of defaultId must be objectId, uuid, uuidv6 or uuidv7");
}

static struct error *
read_vector(struct reading *reading)
{
	struct arena *arena = reading->arena;
	struct json *option;
	TRY(take_option(reading, "vector", "dimension metric sourceModel service", &option));
	if (option == NULL)
		return NULL;
	int64_t dimension = 0;
	const char *metric = data_metric_name(SIMILARITY_COSINE), *model = "other";
	const struct json *service = NULL;
	TRY(data_get_integer(arena, option, "dimension", 1, VECTOR_DIMENSION_MAX, &dimension));
	TRY(data_get_string(arena, option, "metric", &metric));
	TRY(data_get_string(arena, option, "sourceModel", &model));
	TRY(data_get(arena, option, "service", JSON_OBJECT, &service));
	if (dimension == 0)
		return data_error(
			arena, service != NULL ? DATA_VECTORIZE_FEATURE_NOT_AVAILABLE : INVALID,
			"\"vector\" needs a dimension%s",
			service != NULL ? ", as this server asks no embedding service" : "");
	reading->settings->metric = data_metric_find(metric);
	if (reading->settings->metric == NULL)
		return data_error(arena, INVALID,
				  "The metric must be cosine, dot_product or euclidean");
	reading->settings->dimension = (size_t)dimension;
	show_text(reading, option, "metric", JSON_STRING, reading->settings->metric);
	show_text(reading, option, "sourceModel", JSON_STRING, model);
	return NULL;
}

static struct error *
read_indexing(struct reading *reading)
{
	struct arena *arena = reading->arena;
	struct collection_settings *settings = reading->settings;
	struct json *option;
	TRY(take_option(reading, "indexing", "allow deny", &option));
	if (option == NULL)
		return NULL;
	const struct json *list = option->first;
	if (option->count != 1 || list->kind != JSON_ARRAY || list->count > PATHS_MAX)
		return data_error(arena, INVALID,
				  "\"indexing\" takes either allow or deny, with up to %d paths",
				  PATHS_MAX);
	settings->allows_listed = json_key_is(list, "allow") && list->count > 0;
	json_for_each(entry, list) {
		if (entry->kind != JSON_STRING)
			return data_error(arena, INVALID,
					  "A path in \"indexing\" must be a string");
		settings->listed.is_end |= slice_equal(entry->text, SLICE_LITERAL("*"));
		if (slice_equal(entry->text, SLICE_LITERAL("$vector")) ||
		    slice_equal(entry->text, SLICE_LITERAL("$vectorize")) ||
		    slice_equal(entry->text, SLICE_LITERAL("$lexical")))
			continue;
		struct doc_path path;
		bool overlaps;
		TRY(doc_path_parse(arena, entry->text, INVALID, &path));
		path_tree_add(arena, &settings->listed, &path, &overlaps);
	}
	return NULL;
}

/* An option that is enabled unless it says otherwise, and has one @detail while it is. */
static struct error *
take_feature(struct reading *reading, const char *name, const char *detail, const char *fallback,
	     const struct json **chosen)
{
	struct arena *arena = reading->arena;
	struct json *option;
	bool is_enabled = true;
	TRY(take_option(reading, name, arena_printf(arena, "enabled %s", detail), &option));
	TRY(data_get_boolean(arena, option, "enabled", &is_enabled));
	*chosen = data_member(option, detail);
	if (*chosen != NULL && (*chosen)->kind == JSON_OBJECT && (*chosen)->count == 0)
		*chosen = NULL;
	if (*chosen != NULL && !is_enabled)
		return data_error(arena, INVALID, "\"%s\" takes no %s unless it is enabled", name,
				  detail);
	if (*chosen == NULL && is_enabled)
		TRY(json_parse(arena, slice_of_string(fallback), chosen));
	option = json_new(arena, JSON_OBJECT, SLICE_NULL);
	show_text(reading, option, "enabled", JSON_BOOLEAN, is_enabled ? "true" : "false");
	if (is_enabled)
		json_set(option, slice_of_string(detail), json_copy(arena, *chosen));
	json_set(reading->shown, slice_of_string(name), option);
	return NULL;
}

static struct error *
read_lexical(struct reading *reading)
{
	const struct json *analyzer;
	TRY(take_feature(reading, "lexical", "analyzer", "\"standard\"", &analyzer));
	if (analyzer == NULL)
		return NULL;
	if (analyzer->kind != JSON_OBJECT)
		return data_get_string(reading->arena, json_member(reading->shown, "lexical"),
				       "analyzer", &reading->settings->analyzer);
	struct buffer text = buffer_in(reading->arena);
	doc_put_json(&text, analyzer);
	reading->settings->analyzer = buffer_string(&text);
	return NULL;
}

static struct error *
read_rerank(struct reading *reading)
{
	const struct json *service;
	TRY(take_feature(reading, "rerank", "service", DEFAULT_RERANKER, &service));
	return data_get(reading->arena, json_member(reading->shown, "rerank"), "service",
			JSON_OBJECT, &service);
}

struct error *
collection_settings_read(struct arena *arena, const struct json *options,
			 struct collection_settings *settings)
{
	struct reading reading = {arena, options, json_new(arena, JSON_OBJECT, SLICE_NULL),
				  settings};
	*settings = (struct collection_settings){reading.shown};
	TRY(read_default_id(&reading));
	TRY(read_vector(&reading));
	TRY(read_indexing(&reading));
	TRY(read_lexical(&reading));
	return read_rerank(&reading);
}

static bool
is_same(const struct json *a, const struct json *b)
{
	if (b == NULL || a->kind != b->kind || a->count != b->count)
		return false;
	const struct json *element = b->first;
	json_for_each(member, a) {
		if (!is_same(member, a->kind == JSON_ARRAY
					     ? element
					     : *json_find_member((struct json *)b, member->key)))
			return false;
		element = element->next;
	}
	return a->count > 0 || doc_compare(a, b) == 0;
}

bool
collection_settings_equal(const struct collection_settings *a, const struct collection_settings *b)
{
	return is_same(a->shown, b->shown);
}

const struct path_tree *
indexing_step(const struct path_tree *rule, struct slice name)
{
	if (rule == NULL || rule->is_end)
		return rule;
	size_t index;
	return path_tree_child(rule, name) ?: doc_name_to_index(name, &index) ? rule : NULL;
}

bool
indexing_covers_path(const struct collection_settings *settings, const struct doc_path *path)
{
	const struct path_tree *rule = &settings->listed;
	for (size_t i = 0; i < path->count; i++)
		rule = indexing_step(rule, path->names[i]);
	return indexing_covers(settings, rule) || slice_equal(path->text, SLICE_LITERAL("_id"));
}
