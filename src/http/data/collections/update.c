#include "http/data/collections/update.h"

#include "http/data/collections/operators.h"

static struct error *
claim_path(struct arena *arena, const struct update_action *action, const struct doc_path *path,
	   struct path_tree *claimed)
{
	if (slice_equal(path->names[0], ID_KEY) &&
	    (!action->verb->is_for_insert || path->count > 1))
		return data_error(arena, DATA_UNSUPPORTED_UPDATE_OPERATOR_FOR_DOC_ID,
				  "%s cannot change _id", action->verb->name);
	bool overlaps;
	path_tree_add(arena, claimed, path, &overlaps);
	if (overlaps)
		return data_error(arena, DATA_UNSUPPORTED_UPDATE_OPERATION_PATH,
				  "The update changes %s twice, by itself or with its parent",
				  data_quote(arena, path->text));
	return NULL;
}

static struct error *
read_action(struct arena *arena, struct update_action *action, struct path_tree *claimed)
{
	const struct slice *key = &action->operand->key;
	TRY(document_refuse_embedding(arena, *key));
	if (action->verb->takes_special &&
	    (slice_equal(*key, VECTOR_KEY) || slice_equal(*key, LEXICAL_KEY)))
		action->path = (struct doc_path){*key, (struct slice *)key, 1};
	else
		TRY(doc_path_parse(arena, *key, DATA_UNSUPPORTED_UPDATE_OPERATION_PATH,
				   &action->path));
	TRY(claim_path(arena, action, &action->path, claimed));
	if (action->verb->read != NULL)
		TRY(action->verb->read(arena, action));
	return action->destination.count > 0
		       ? claim_path(arena, action, &action->destination, claimed)
		       : NULL;
}

struct error *
doc_update_read(struct data_call *call, struct doc_update *update)
{
	struct arena *arena = call->arena;
	const struct json *given;
	TRY(data_require(arena, call->arguments, "update", JSON_OBJECT, &given));
	*update = (struct doc_update){.now = call->started_at / 1000};
	struct path_tree claimed = {0};
	json_for_each(group, given) {
		const struct update_operator *verb = update_operator_find(group->key);
		if (verb == NULL)
			return data_error(
				arena, DATA_UNSUPPORTED_UPDATE_OPERATION,
				"%s is not an update operator. There are $set, $setOnInsert, "
				"$unset, $inc, $mul, $min, $max, $rename, $currentDate, "
				"$push, $addToSet and $pop",
				data_quote(arena, group->key));
		if (group->kind != JSON_OBJECT || update->actions.count + group->count > PATHS_MAX)
			return data_error(arena, DATA_UNSUPPORTED_UPDATE_OPERATION_PARAM,
					  "%s takes an object of paths, and an update up to %d",
					  verb->name, PATHS_MAX);
		json_for_each(operand, group) {
			struct update_action action = {verb, .operand = operand};
			TRY(read_action(arena, &action, &claimed));
			vec_push(arena, &update->actions, action);
		}
	}
	return NULL;
}

static bool
gives_id(const struct update_action *action)
{
	return slice_equal(action->path.text, ID_KEY);
}

struct error *
doc_update_apply(struct arena *arena, const struct doc_update *update, bool is_new,
		 struct json *document)
{
	struct editor editor = {arena, document, update->now};
	vec_for_each(action, &update->actions)
		if (is_new || !action->verb->is_for_insert)
			TRY(action->verb->apply(&editor, action));
	return NULL;
}

const struct json *
doc_update_new_id(const struct doc_update *update)
{
	vec_for_each(action, &update->actions)
		if (gives_id(action))
			return action->operand;
	return NULL;
}

struct error *
doc_update_seed(struct arena *arena, const struct doc_filter *filter, struct json *document)
{
	const struct update_operator *set = update_operator_find(SLICE_LITERAL("$set"));
	struct editor editor = {arena, document};
	vec_for_each(field, &filter->pinned)
		TRY(set->apply(&editor, &(struct update_action){set, field->path, field->value}));
	return NULL;
}
