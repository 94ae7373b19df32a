/* function.c: finding and calling functions. */
#include "query/functions/family.h"
#include "types/type_name.h"

bool
overloads_seek(const struct overloads *overloads, const char *name, unsigned flags)
{
	const char *sought = overloads->name;
	if (strcmp(sought, name) == 0)
		return true;
	if (!(flags & FUNCTION_HAS_OLD_NAME))
		return false;
	for (; *name != '\0'; name++) {
		if (*name != '_' && *name != *sought++)
			return false;
	}
	return *sought == '\0';
}

void
overloads_offer(struct overloads *overloads, const struct function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct function function = functions[i];
		if (!overloads_seek(overloads, function.name, function.flags))
			continue;
		function.name = overloads->name;
		struct slice parameters =
			slice_of(function.parameters, function.parameter_count * sizeof(void *));
		function.parameters = (const void *)arena_copy(overloads->arena, parameters).ptr;
		vec_push(overloads->arena, &overloads->functions, function);
	}
}

struct overloads
overloads_find(struct arena *arena, const char *name)
{
	static void (*const families[])(struct overloads *) = {
		offer_time_functions,
		offer_token,
		offer_aggregates,
		offer_arithmetic,
		offer_math,
		offer_json_functions,
		offer_collection_functions,
		offer_similarities,
		offer_masks,
		offer_casts,
		offer_blob_functions,
	};
	struct overloads overloads = {.arena = arena, .name = name};
	for (size_t i = 0; i < ARRAY_SIZE(families) && overloads.functions.count == 0; i++)
		families[i](&overloads);
	return overloads;
}

struct error *
returns_first_parameter(struct function *function, const struct type *receiver)
{
	(void)receiver;
	function->result = function->parameters[0];
	return NULL;
}

struct error *
returns_as_declared(struct function *function, const struct type *receiver)
{
	(void)receiver;
	ASSERT(function->result != NULL);
	return NULL;
}

static bool
lacks_argument(const struct call *call)
{
	for (size_t i = 0; i < call->function->parameter_count; i++) {
		const struct type *type = call->function->parameters[i];
		struct slice argument = call->arguments[i];
		if (argument.len == 0 && (slice_is_null(argument) || !type_is_byte_string(type)))
			return true;
	}
	return false;
}

struct error *
function_call(const struct call *call, struct slice *result)
{
	*result = SLICE_NULL;
	if (!(call->function->flags & FUNCTION_TAKES_NULLS) && lacks_argument(call))
		return NULL;
	return call->function->evaluate(call, result);
}

static const char *
parameter_list(struct arena *arena, const struct function *function)
{
	struct buffer out = buffer_in(arena);
	for (size_t i = 0; i < function->parameter_count; i++) {
		buffer_put_string(&out, i > 0 ? ", " : "");
		type_put_name(&out, function->parameters[i]);
	}
	return buffer_string(&out);
}

const char *
function_signature(struct arena *arena, const struct function *function)
{
	return arena_printf(arena, "system.%s : (%s) -> %s", function->name,
			    parameter_list(arena, function), type_name(arena, function->result));
}

struct error *
call_failure(const struct call *call, struct error *cause)
{
	if (cause == NULL)
		return NULL;
	const struct function *function = call->function;
	struct arena *arena = call->arena;
	struct error *error =
		error_new(arena, ERROR_FUNCTION_FAILURE, "execution of 'system.%s[%s]' failed: %s",
			  function->name, parameter_list(arena, function), cause->message);
	error->keyspace = "system";
	error->name = arena_strdup(arena, function->name);
	error->argument_count = function->parameter_count;
	error->argument_types = arena_array(arena, const char *, function->parameter_count);
	for (size_t i = 0; i < function->parameter_count; i++)
		error->argument_types[i] = type_name(arena, function->parameters[i]);
	return error;
}
