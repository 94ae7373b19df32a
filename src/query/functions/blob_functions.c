/* blob_functions.c: T_as_blob() and blob_as_T(), for each native type. */
#include <stdio.h>

#include "query/functions/family.h"
#include "types/literal.h"
#include "types/type_name.h"

#define BLOB type_native(TYPE_BLOB)

static struct error *
reinterpret(const struct call *call, struct slice *result)
{
	const struct function *function = call->function;
	*result = call->arguments[0];
	if (value_validate(call->arena, function->result, *result) == NULL)
		return NULL;
	return error_invalid(call->arena,
			     "In call to function system.%s, value %s is not a valid binary "
			     "representation for type %s",
			     function->name, value_literal(call->arena, BLOB, *result),
			     type_name(call->arena, function->result));
}

static void
offer_pair(struct overloads *overloads, const char *spelling)
{
	const struct type *type = type_native_named(spelling);
	char to_blob[32];
	char from_blob[32];
	snprintf(to_blob, sizeof(to_blob), "%s_as_blob", spelling);
	snprintf(from_blob, sizeof(from_blob), "blob_as_%s", spelling);
	unsigned flags = FUNCTION_HAS_OLD_NAME | FUNCTION_TAKES_NULLS;
	const struct function pair[] = {
		{to_blob, flags, 0, reinterpret, BLOB, PARAMETERS(type)},
		{from_blob, flags, 0, reinterpret, type, PARAMETERS(BLOB)},
	};
	overloads_offer(overloads, pair, ARRAY_SIZE(pair));
}

void
offer_blob_functions(struct overloads *overloads)
{
	for (size_t kind = 0; kind < TYPE_NATIVE_COUNT; kind++) {
		if (kind != TYPE_BLOB && kind != TYPE_EMPTY)
			offer_pair(overloads, type_kind_name(kind));
	}
	offer_pair(overloads, "varchar");
}
