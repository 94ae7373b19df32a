/* casts.c: the conversions that CAST makes. */
#include "query/functions/family.h"
#include "query/functions/numeric.h"
#include "types/literal.h"
#include "types/type_name.h"

#define PREFIX "cast_as_"

static struct error *
cast_to_text(const struct call *call, struct slice *result)
{
	struct buffer out = buffer_in(call->arena);
	value_put_text(&out, call->function->parameters[0], call->arguments[0]);
	*result = buffer_slice(&out);
	return NULL;
}

static struct error *
cast_real_to_big(const struct call *call, struct slice *result)
{
	const struct type *to = call->function->result;
	double real = value_as_double(call->arguments[0]);
	int64_t whole =
		value_as_integer(numeric_of_real(call->arena, type_native(TYPE_BIGINT), real));
	SCOPED(decimal_clear) struct decimal number = decimal_of_integer(whole);
	if (to->kind == TYPE_DECIMAL)
		TRY(numeric_spell_real(call->arena, real,
				       call->function->parameters[0]->kind == TYPE_FLOAT, &number));
	return numeric_of_exact(call->arena, to, &number, result);
}

static struct error *
cast_number(const struct call *call, struct slice *result)
{
	const struct type *from = call->function->parameters[0];
	const struct type *to = call->function->result;
	struct slice value = call->arguments[0];
	if (numeric_is_real(from) && numeric_is_big(to))
		return call_failure(call, cast_real_to_big(call, result));
	if (numeric_is_real(from) || numeric_is_real(to)) {
		*result = numeric_of_real(call->arena, to,
					  numeric_to_real(from, value, to->kind == TYPE_FLOAT));
		return NULL;
	}
	SCOPED(decimal_clear) struct decimal number = numeric_to_exact(from, value);
	return call_failure(call, numeric_of_exact(call->arena, to, &number, result));
}

/* The cast's evaluate is NULL if there is none. */
static void
choose_conversion(struct function *cast, const struct type *from, const struct type *to)
{
	enum type_kind source = from->kind;
	bool has_no_text = source == TYPE_BLOB || source == TYPE_DURATION || source == TYPE_EMPTY ||
			   source == TYPE_TEXT;
	bool is_instant =
		source == TYPE_TIMEUUID || source == TYPE_TIMESTAMP || source == TYPE_DATE;
	if (type_is_text(to) && !has_no_text)
		cast->evaluate = cast_to_text;
	else if (type_is_number(from) && type_is_number(to) && to->kind != TYPE_COUNTER)
		cast->evaluate = cast_number;
	else if (is_instant && (to->kind == TYPE_TIMESTAMP || to->kind == TYPE_DATE))
		cast->evaluate = convert_instant;
}

void
offer_casts(struct overloads *overloads)
{
	if (strncmp(overloads->name, PREFIX, strlen(PREFIX)) != 0)
		return;
	const struct type *to = type_native_named(overloads->name + strlen(PREFIX));
	for (size_t kind = 0; to != NULL && kind < TYPE_NATIVE_COUNT; kind++) {
		struct function cast = {overloads->name, .result = to,
					PARAMETERS(type_native(kind))};
		choose_conversion(&cast, type_native(kind), to);
		if (cast.evaluate != NULL && kind != to->kind)
			overloads_offer(overloads, &cast, 1);
	}
}
