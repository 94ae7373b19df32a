/* json_functions.c: to_json() and from_json(). */
#include "query/computed.h"
#include "query/functions/family.h"
#include "types/type_name.h"
#include "types/value_json.h"

static struct error *
to_json(const struct call *call, struct slice *result)
{
	const struct type *type = call->function->parameters[0];
	struct slice value = call->arguments[0];
	if (value.len == 0 && !type_is_byte_string(type))
		value = SLICE_NULL;
	struct buffer out = buffer_in(call->arena);
	if (!value_put_json_within(&out, type, value, COMPUTED_VALUE_BYTES_MAX))
		return computed_too_much(call->arena);
	*result = buffer_slice(&out);
	return NULL;
}

static struct error *
from_json(const struct call *call, struct slice *result)
{
	const struct json *json;
	struct error *error = json_parse(call->arena, call->arguments[0], &json);
	if (error != NULL)
		error = error_prefix(call->arena, error, "Could not decode JSON string '%.*s'",
				     SLICE_PRINT(call->arguments[0]));
	else
		error = value_from_json(call->arena, call->function->result, json, result);
	/* As in Cassandra, a misspelled duration alone is an invalid request. */
	if (error != NULL && error->name == type_kind_name(TYPE_DURATION))
		return error;
	return call_failure(call, error);
}

static struct error *
returns_receiver(struct function *function, const struct type *receiver)
{
	if (receiver == NULL)
		return error_invalid(
			function->site->arena,
			"%s() cannot be used in the selection clause of a SELECT statement",
			function->name);
	static const struct type *const text = type_native(TYPE_TEXT);
	function->parameters = &text;
	function->result = receiver;
	return NULL;
}

static const struct function functions[] = {
	{"to_json", FUNCTION_HAS_OLD_NAME | FUNCTION_TAKES_NULLS, 0, to_json,
	 type_native(TYPE_TEXT), RULES(PARAMETER_ANY), .specialize = returns_as_declared},
	/* A timestamp may be given as "now". */
	{"from_json", FUNCTION_HAS_OLD_NAME | FUNCTION_VOLATILE, 0, from_json,
	 RULES(PARAMETER_TEXT), .specialize = returns_receiver},
};

void
offer_json_functions(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
}
