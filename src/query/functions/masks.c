/* masks.c: the functions that hide a value. */
#include "query/functions/masks.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include "base/utf8.h"
#include "query/functions/family.h"
#include "types/calendar.h"
#include "types/composite.h"
#include "types/timeuuid.h"

enum masked_part {
	INNER,
	OUTER
};

/* A vector's dimension is not bounded by any request, so its default must be. */
#define DEFAULT_ITEMS_MAX ((size_t)1 << 20)

static struct error *
mask_null(const struct call *call, struct slice *result)
{
	(void)call;
	*result = SLICE_NULL;
	return NULL;
}

static struct error *
mask_replace(const struct call *call, struct slice *result)
{
	*result = call->arguments[1];
	return NULL;
}

static struct slice
native_default(struct arena *arena, const struct type *type)
{
	static const uint8_t zeros[16];
	static const uint8_t other_sizes[TYPE_NATIVE_COUNT] = {
		[TYPE_DECIMAL] = 5, [TYPE_DURATION] = 3, [TYPE_INET] = 4, [TYPE_VARINT] = 1};
	if (type_is_text(type))
		return SLICE_LITERAL("****");
	if (type->kind == TYPE_DATE)
		return instant_value(arena, type, 0);
	if (type->kind == TYPE_TIMEUUID) {
		struct uuid uuid = timeuuid_min(0);
		return arena_copy(arena, uuid_slice(&uuid));
	}
	return slice_of(zeros, MAX(type_integer_size(type), type_fixed_size(type)) +
				       other_sizes[type->kind]);
}

static struct error *
default_of(struct arena *arena, const struct type *type, size_t *items_left, struct slice *value)
{
	if (type_is_native(type)) {
		*value = native_default(arena, type);
		return NULL;
	}
	size_t count = type->kind == TYPE_VECTOR  ? type->dimension
		       : type_is_collection(type) ? 0
						  : type->parameter_count;
	if (__builtin_sub_overflow(*items_left, count, items_left))
		return error_invalid(arena, "mask_default() makes values of at most %zu elements",
				     DEFAULT_ITEMS_MAX);
	struct slice *items = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++)
		TRY(default_of(arena, composite_item_type(type, i), items_left, &items[i]));
	*value = composite_build(arena, type, items, count);
	return NULL;
}

static struct error *
mask_default(const struct call *call, struct slice *result)
{
	size_t items_left = DEFAULT_ITEMS_MAX;
	return default_of(call->arena, call->function->result, &items_left, result);
}

static struct slice
optional_argument(const struct call *call, size_t index, struct slice otherwise)
{
	bool given =
		index < call->function->parameter_count && !slice_is_null(call->arguments[index]);
	return given ? call->arguments[index] : otherwise;
}

static int64_t
count_characters(struct slice text)
{
	int64_t count = 0;
	for (size_t i = 0; i < text.len; i++)
		count += utf8_starts_character(text.ptr[i]);
	return count;
}

static struct error *
mask_partly(const struct call *call, struct slice *result)
{
	struct slice text = call->arguments[0];
	struct slice padding = optional_argument(call, 3, SLICE_LITERAL("*"));
	if (count_characters(padding) != 1)
		return error_invalid(call->arena,
				     "The padding argument for function system.%s should be "
				     "single-character, but '%.*s' has %d characters.",
				     call->function->name, SLICE_PRINT(padding),
				     (int)count_characters(padding));
	if (slice_is_null(text))
		return NULL;

	int64_t inner_start = value_as_integer(call->arguments[1]);
	int64_t inner_end = count_characters(text) - value_as_integer(call->arguments[2]);
	struct buffer out = buffer_in(call->arena);
	int64_t position = -1;
	for (size_t i = 0; i < text.len; i++) {
		position += utf8_starts_character(text.ptr[i]);
		enum masked_part part =
			position >= inner_start && position < inner_end ? INNER : OUTER;
		if ((int)part != call->function->variant)
			buffer_put_u8(&out, text.ptr[i]);
		else if (utf8_starts_character(text.ptr[i]))
			buffer_put(&out, padding);
	}
	*result = buffer_slice(&out);
	return value_validate(call->arena, call->function->result, *result);
}

static struct error *
mask_hash(const struct call *call, struct slice *result)
{
	const char *algorithm =
		arena_string(call->arena, optional_argument(call, 1, SLICE_LITERAL("SHA-256")));
	struct slice value = call->arguments[0];
	uint8_t *digest = arena_alloc(call->arena, EVP_MAX_MD_SIZE);
	size_t size;
	if (!EVP_Q_digest(NULL, algorithm, NULL, value.ptr, value.len, digest, &size)) {
		ERR_clear_error();
		return error_invalid(call->arena, "Hash algorithm not found: %s", algorithm);
	}
	*result = slice_is_null(value) ? value : slice_of(digest, size);
	return NULL;
}

enum {
	MASK = FUNCTION_TAKES_NULLS,
	MASK_WITH_OPTION = FUNCTION_TAKES_NULLS | FUNCTION_LAST_OPTIONAL,
};

static const struct function functions[] = {
	{"mask_null", MASK, 0, mask_null, RULES(PARAMETER_ANY),
	 .specialize = returns_first_parameter},
	{"mask_default", MASK, 0, mask_default, RULES(PARAMETER_ANY),
	 .specialize = returns_first_parameter},
	{"mask_replace", MASK, 0, mask_replace,
	 RULES(PARAMETER_ANY_OR_RECEIVER, PARAMETER_LIKE_FIRST),
	 .specialize = returns_first_parameter},
	{"mask_inner", MASK_WITH_OPTION, INNER, mask_partly,
	 RULES(PARAMETER_TEXT, PARAMETER_INT, PARAMETER_INT, PARAMETER_TEXT),
	 .specialize = returns_first_parameter},
	{"mask_outer", MASK_WITH_OPTION, OUTER, mask_partly,
	 RULES(PARAMETER_TEXT, PARAMETER_INT, PARAMETER_INT, PARAMETER_TEXT),
	 .specialize = returns_first_parameter},
	{"mask_hash", MASK_WITH_OPTION, 0, mask_hash, type_native(TYPE_BLOB),
	 RULES(PARAMETER_ANY, PARAMETER_TEXT), .specialize = returns_as_declared},
};

void
offer_masks(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
}

static const struct function *
find_mask(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			return &functions[i];
	return NULL;
}

bool
function_is_mask(const struct function *function)
{
	return find_mask(function->name) != NULL;
}

const struct function *
column_mask_function(struct arena *arena, const struct column *column)
{
	const struct column_mask *mask = &column->mask;
	const struct type **parameters =
		arena_array(arena, const struct type *, 1 + mask->argument_count);
	parameters[0] = column->type;
	for (size_t i = 0; i < mask->argument_count; i++)
		parameters[1 + i] = mask->argument_types[i];
	const struct function *generic = find_mask(mask->function);
	ASSERT(generic != NULL);
	struct function *function = arena_new(arena, struct function);
	*function = *generic;
	function->result = column->type;
	function->parameters = parameters;
	function->parameter_count = 1 + mask->argument_count;
	return function;
}

struct error *
column_mask_apply(struct arena *arena, const struct column *column, struct slice *value)
{
	struct slice *arguments = arena_array(arena, struct slice, 1 + column->mask.argument_count);
	arguments[0] = *value;
	for (size_t i = 0; i < column->mask.argument_count; i++)
		arguments[1 + i] = column->mask.arguments[i];
	return function_call(&(struct call){column_mask_function(arena, column), arena, arguments},
			     value);
}
