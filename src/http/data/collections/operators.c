#include "http/data/collections/operators.h"

#include <inttypes.h>

#include "base/hash_map.h"
#include "http/data/collections/tree.h"
#include "query/functions/decimal_arithmetic.h"

enum {
	/* Without it a few bytes of an update could make twenty documents of the largest size. */
	PADDING_MAX = 1000
};

/** Where a path leads. */
struct slot {
	struct json *parent; /* NULL if the way there is missing. */
	struct json **link;
	struct slice key;
	struct json *value; /* NULL if there is none yet. */
};

static struct json *
new_null(struct arena *arena)
{
	return json_new(arena, JSON_NULL, SLICE_LITERAL("null"));
}

static struct error *
step(struct editor *editor, const struct doc_path *path, struct slice name, bool creates,
     struct slot *slot)
{
	struct json *parent = slot->value;
	size_t index;
	*slot = (struct slot){0};
	if (doc_kind_of(parent) == DOC_OBJECT) {
		*slot = (struct slot){parent, json_find_member(parent, name), name};
	} else if (parent->kind == JSON_ARRAY && doc_name_to_index(name, &index)) {
		*slot = (struct slot){parent, json_find_element(parent, index)};
		for (; creates && parent->count < index; editor->padding++) {
			if (editor->padding == PADDING_MAX)
				return data_error(
					editor->arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
					"%s is too far past the end of its array: an update "
					"can fill gaps with %d nulls in all",
					data_quote(editor->arena, path->text), PADDING_MAX);
			slot->link = json_insert(parent, slot->link, SLICE_NULL,
						 new_null(editor->arena));
		}
	} else if (creates) {
		return data_error(editor->arena, DATA_UNSUPPORTED_UPDATE_OPERATION_PATH,
				  "%s cannot be made: what would hold %s is not an object",
				  data_quote(editor->arena, path->text),
				  data_quote(editor->arena, name));
	}
	slot->value = slot->link != NULL ? *slot->link : NULL;
	return NULL;
}

static void
fill(struct slot *slot, struct json *value)
{
	if (slot->value != NULL)
		json_remove(slot->parent, slot->link);
	json_insert(slot->parent, slot->link, slot->key, value);
	slot->value = value;
}

/* If it @creates, the objects on the way are made, and the slot can be filled. */
static struct error *
locate(struct editor *editor, const struct doc_path *path, bool creates, struct slot *slot)
{
	*slot = (struct slot){.value = editor->document};
	for (size_t i = 0; i < path->count && slot->value != NULL; i++) {
		TRY(step(editor, path, path->names[i], creates, slot));
		if (creates && slot->value == NULL && i + 1 < path->count)
			fill(slot, json_new(editor->arena, JSON_OBJECT, SLICE_NULL));
	}
	return NULL;
}

static struct error *
refuse_operand(struct arena *arena, const struct update_action *action, const char *wanted)
{
	return data_error(arena, DATA_UNSUPPORTED_UPDATE_OPERATION_PARAM, "%s of %s takes %s",
			  action->verb->name, data_quote(arena, action->path.text), wanted);
}

static struct error *
require_kind(struct editor *editor, const struct update_action *action, const struct json *value,
	     enum json_kind kind)
{
	if (value->kind == kind)
		return NULL;
	return data_error(editor->arena, DATA_UNSUPPORTED_UPDATE_OPERATION_TARGET,
			  "%s needs %s at %s, where there is %s", action->verb->name,
			  json_kind_name(kind), data_quote(editor->arena, action->path.text),
			  json_kind_name(value->kind));
}

static struct error *
read_value(struct arena *arena, struct update_action *action)
{
	size_t count = 0;
	return doc_is_special_name(action->path.text)
		       ? NULL
		       : doc_check_value(arena, action->operand, 1, &count);
}

static struct error *
apply_set(struct editor *editor, const struct update_action *action)
{
	struct slot slot;
	TRY(locate(editor, &action->path, true, &slot));
	fill(&slot, json_copy(editor->arena, action->operand));
	return NULL;
}

/* An element becomes null, so that the others keep their indexes. */
static struct error *
apply_unset(struct editor *editor, const struct update_action *action)
{
	struct slot slot;
	TRY(locate(editor, &action->path, false, &slot));
	if (slot.value != NULL && slot.parent->kind == JSON_ARRAY)
		fill(&slot, new_null(editor->arena));
	else if (slot.value != NULL)
		json_remove(slot.parent, slot.link);
	return NULL;
}

static struct error *
read_number(struct arena *arena, struct update_action *action)
{
	return action->operand->kind == JSON_NUMBER ? read_value(arena, action)
						    : refuse_operand(arena, action, "a number");
}

static struct error *
calculate(struct editor *editor, const struct update_action *action, bool multiplies)
{
	struct arena *arena = editor->arena;
	struct slot slot;
	TRY(locate(editor, &action->path, true, &slot));
	if (slot.value == NULL) {
		fill(&slot, json_new(arena, JSON_NUMBER,
				     multiplies ? SLICE_LITERAL("0") : action->operand->text));
		return NULL;
	}
	TRY(require_kind(editor, action, slot.value, JSON_NUMBER));
	SCOPED(decimal_clear) struct decimal number = decimal_of_integer(0);
	SCOPED(decimal_clear) struct decimal operand = decimal_of_integer(0);
	decimal_parse(slot.value->text, &number);
	decimal_parse(action->operand->text, &operand);
	if (multiplies)
		decimal_multiply(&number, &operand);
	else
		decimal_add(&number, &operand);
	/* What had to be rounded is also too long to be stored. */
	struct buffer text = buffer_in(arena);
	decimal_put_text(&text, &number);
	struct json *result = json_new(arena, JSON_NUMBER, buffer_slice(&text));
	if (doc_compare(result, slot.value) != 0)
		fill(&slot, result);
	return NULL;
}

static struct error *
apply_increment(struct editor *editor, const struct update_action *action)
{
	return calculate(editor, action, false);
}

static struct error *
apply_multiply(struct editor *editor, const struct update_action *action)
{
	return calculate(editor, action, true);
}

static struct error *
keep_extreme(struct editor *editor, const struct update_action *action, int direction)
{
	struct slot slot;
	TRY(locate(editor, &action->path, true, &slot));
	if (slot.value == NULL || COMPARE(doc_compare(action->operand, slot.value), 0) == direction)
		fill(&slot, json_copy(editor->arena, action->operand));
	return NULL;
}

static struct error *
apply_min(struct editor *editor, const struct update_action *action)
{
	return keep_extreme(editor, action, -1);
}

static struct error *
apply_max(struct editor *editor, const struct update_action *action)
{
	return keep_extreme(editor, action, 1);
}

static struct error *
read_rename(struct arena *arena, struct update_action *action)
{
	if (action->operand->kind != JSON_STRING)
		return refuse_operand(arena, action, "the new path");
	return doc_path_parse(arena, action->operand->text, DATA_UNSUPPORTED_UPDATE_OPERATION_PATH,
			      &action->destination);
}

static struct error *
apply_rename(struct editor *editor, const struct update_action *action)
{
	struct slot from, to;
	TRY(locate(editor, &action->path, false, &from));
	if (from.value == NULL)
		return NULL;
	json_remove(from.parent, from.link);
	TRY(locate(editor, &action->destination, true, &to));
	if (from.parent->kind == JSON_ARRAY || to.parent->kind == JSON_ARRAY)
		return data_error(editor->arena, DATA_UNSUPPORTED_UPDATE_OPERATION_PATH,
				  "$rename cannot move %s from or to an element of an array",
				  data_quote(editor->arena, action->path.text));
	fill(&to, from.value);
	return NULL;
}

static struct error *
read_current_date(struct arena *arena, struct update_action *action)
{
	const struct json *operand = action->operand;
	const struct json *type = operand->count == 1 ? json_member(operand, "$type") : NULL;
	if (type != NULL ? slice_equal(type->text, SLICE_LITERAL("date")) : json_is_true(operand))
		return NULL;
	return refuse_operand(arena, action, "true or {\"$type\": \"date\"}");
}

static struct error *
apply_current_date(struct editor *editor, const struct update_action *action)
{
	struct arena *arena = editor->arena;
	struct slot slot;
	TRY(locate(editor, &action->path, true, &slot));
	struct slice now = slice_of_string(arena_printf(arena, "%" PRId64, editor->now));
	fill(&slot, json_wrap(arena, "$date", json_new(arena, JSON_NUMBER, now)));
	return NULL;
}

static struct error *
read_addition(struct arena *arena, struct update_action *action, bool takes_position)
{
	const struct json *modifiers = action->operand;
	action->position = INT64_MAX;
	if (doc_kind_of(modifiers) == DOC_OBJECT && modifiers->count > 0 &&
	    doc_is_special_name(modifiers->first->key)) {
		const struct json *position =
			takes_position ? json_member(modifiers, "$position") : NULL;
		action->operand = json_member(modifiers, "$each");
		action->has_each = true;
		if (action->operand == NULL || action->operand->kind != JSON_ARRAY ||
		    modifiers->count != 1U + (position != NULL) ||
		    (position != NULL && !json_to_integer(position, &action->position)))
			return refuse_operand(arena, action,
					      takes_position
						      ? "a value, or $each with an array and "
							"perhaps $position with a whole number"
						      : "a value, or $each with an array");
	}
	return read_value(arena, action);
}

static struct error *
read_push(struct arena *arena, struct update_action *action)
{
	return read_addition(arena, action, true);
}

static struct error *
read_add_to_set(struct arena *arena, struct update_action *action)
{
	return read_addition(arena, action, false);
}

static struct error *
add_elements(struct editor *editor, const struct update_action *action, bool skips_present)
{
	struct arena *arena = editor->arena;
	struct slot slot;
	TRY(locate(editor, &action->path, true, &slot));
	if (slot.value == NULL)
		fill(&slot, json_new(arena, JSON_ARRAY, SLICE_NULL));
	struct json *array = slot.value;
	TRY(require_kind(editor, action, array, JSON_ARRAY));
	SCOPED(hash_map_free) struct hash_map present = {0};
	for (struct json *element = array->first; skips_present && element; element = element->next)
		hash_map_put(&present, doc_form(arena, element), element);

	int64_t at = action->position < 0 ? MAX((int64_t)array->count + action->position, 0)
					  : action->position;
	struct json **link = json_find_element(array, (size_t)at);
	for (const struct json *value = action->has_each ? action->operand->first : action->operand;
	     value != NULL; value = action->has_each ? value->next : NULL)
		if (!skips_present || hash_map_put(&present, doc_form(arena, value), array) == NULL)
			link = json_insert(array, link, SLICE_NULL, json_copy(arena, value));
	return NULL;
}

static struct error *
apply_push(struct editor *editor, const struct update_action *action)
{
	return add_elements(editor, action, false);
}

static struct error *
apply_add_to_set(struct editor *editor, const struct update_action *action)
{
	return add_elements(editor, action, true);
}

static struct error *
read_pop(struct arena *arena, struct update_action *action)
{
	if (json_to_integer(action->operand, &action->position) &&
	    (action->position == 1 || action->position == -1))
		return NULL;
	return refuse_operand(arena, action, "1 for the last element or -1 for the first");
}

static struct error *
apply_pop(struct editor *editor, const struct update_action *action)
{
	struct slot slot;
	TRY(locate(editor, &action->path, false, &slot));
	struct json *array = slot.value;
	if (array == NULL)
		return NULL;
	TRY(require_kind(editor, action, array, JSON_ARRAY));
	if (array->count > 0)
		json_remove(array,
			    json_find_element(array, action->position < 0 ? 0 : array->count - 1));
	return NULL;
}

const struct update_operator *
update_operator_find(struct slice name)
{
	static const struct update_operator operators[] = {
		{"$set", read_value, apply_set, .takes_special = true},
		{"$setOnInsert", read_value, apply_set, .takes_special = true,
		 .is_for_insert = true},
		{"$unset", NULL, apply_unset, .takes_special = true},
		{"$inc", read_number, apply_increment},
		{"$mul", read_number, apply_multiply},
		{"$min", read_value, apply_min},
		{"$max", read_value, apply_max},
		{"$rename", read_rename, apply_rename},
		{"$currentDate", read_current_date, apply_current_date},
		{"$push", read_push, apply_push},
		{"$addToSet", read_add_to_set, apply_add_to_set},
		{"$pop", read_pop, apply_pop},
	};
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (slice_equal(name, slice_of_string(operators[i].name)))
			return &operators[i];
	return NULL;
}
