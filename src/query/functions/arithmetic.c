/* arithmetic.c: + - * / and % on numbers, + and - of durations, and + on strings. */
#include <math.h>

#include "query/functions/decimal_arithmetic.h"
#include "query/functions/family.h"
#include "query/functions/numeric.h"
#include "types/calendar.h"
#include "types/literal.h"
#include "types/type_name.h"

static const char symbols[] = "+-*/%";
static const char *const names[] = {"_add", "_substract", "_multiply", "_divide", "_modulo"};

const char *
operator_function_name(char symbol)
{
	return names[strchr(symbols, symbol) - symbols];
}

static struct error *
operation_failure(const struct call *call, struct error *cause)
{
	if (cause == NULL)
		return NULL;
	const struct function *function = call->function;
	struct arena *arena = call->arena;
	struct error *error = call_failure(call, cause);
	error->message = arena_printf(arena, "the operation '%s %c %s' failed: %s",
				      type_name(arena, function->parameters[0]), function->variant,
				      type_name(arena, function->parameters[1]), cause->message);
	return error;
}

/* Overflow wraps. */
static struct error *
compute_integers(const struct call *call, struct slice *result)
{
	__int128 a = value_as_integer(call->arguments[0]);
	__int128 b = value_as_integer(call->arguments[1]);
	int symbol = call->function->variant;
	if (b == 0 && (symbol == '/' || symbol == '%'))
		return error_invalid(call->arena, "/ by zero");
	__int128 exact = symbol == '+'	 ? a + b
			 : symbol == '-' ? a - b
			 : symbol == '*' ? a * b
			 : symbol == '/' ? a / b
					 : a % b;
	*result = value_of_integer(call->arena, (int64_t)exact,
				   type_integer_size(call->function->result));
	return NULL;
}

/* A double has the bits to spare that make rounding twice, for a float result, harmless. */
static struct slice
compute_reals(const struct call *call)
{
	const struct function *function = call->function;
	bool single = function->result->kind == TYPE_FLOAT;
	double a = numeric_to_real(function->parameters[0], call->arguments[0], single);
	double b = numeric_to_real(function->parameters[1], call->arguments[1], single);
	int symbol = function->variant;
	double real = symbol == '+'   ? a + b
		      : symbol == '-' ? a - b
		      : symbol == '*' ? a * b
		      : symbol == '/' ? a / b
				      : fmod(a, b);
	return numeric_of_real(call->arena, function->result, real);
}

static struct error *
compute_varints(struct arena *arena, int symbol, mpz_t a, const mpz_t b)
{
	if (mpz_sgn(b) == 0 && (symbol == '/' || symbol == '%'))
		return error_invalid(arena, "BigInteger divide by zero");
	static void (*const operations[])(mpz_ptr, mpz_srcptr, mpz_srcptr) = {
		mpz_add, mpz_sub, mpz_mul, mpz_tdiv_q, mpz_tdiv_r};
	operations[strchr(symbols, symbol) - symbols](a, a, b);
	return NULL;
}

static struct error *
compute_decimals(struct arena *arena, int symbol, struct decimal *a, struct decimal *b)
{
	if (symbol == '/' || symbol == '%') {
		if (mpz_sgn(b->unscaled) == 0)
			return error_invalid(arena, "BigInteger divide by zero");
		return symbol == '/' ? decimal_divide(arena, a, b) : decimal_remainder(arena, a, b);
	}
	if (symbol == '-')
		mpz_neg(b->unscaled, b->unscaled);
	if (symbol == '*')
		decimal_multiply(a, b);
	else
		decimal_add(a, b);
	return NULL;
}

/* Beside a decimal, Cassandra spells a small number as a double, which sets the result's scale. */
static struct error *
load_operand(const struct call *call, size_t index, struct decimal *decimal)
{
	const struct type *type = call->function->parameters[index];
	struct slice value = call->arguments[index];
	if (call->function->result->kind == TYPE_DECIMAL && !numeric_is_big(type)) {
		double real = numeric_to_real(type, value, false);
		if (numeric_is_real(type) || fabs(real) < 0x1p53)
			return numeric_spell_real(call->arena, real, false, decimal);
	}
	decimal_clear(decimal);
	*decimal = numeric_to_exact(type, value);
	return NULL;
}

static struct error *
compute_big_numbers(const struct call *call, struct slice *result)
{
	const struct function *function = call->function;
	SCOPED(decimal_clear) struct decimal a = decimal_of_integer(0);
	SCOPED(decimal_clear) struct decimal b = decimal_of_integer(0);
	TRY(load_operand(call, 0, &a));
	TRY(load_operand(call, 1, &b));
	if (function->result->kind == TYPE_VARINT)
		TRY(compute_varints(call->arena, function->variant, a.unscaled, b.unscaled));
	else
		TRY(compute_decimals(call->arena, function->variant, &a, &b));
	return numeric_of_exact(call->arena, function->result, &a, result);
}

static struct error *
compute(const struct call *call, struct slice *result)
{
	if (numeric_is_real(call->function->result)) {
		*result = compute_reals(call);
		return NULL;
	}
	bool big = numeric_is_big(call->function->result);
	return operation_failure(call, big ? compute_big_numbers(call, result)
					   : compute_integers(call, result));
}

static struct error *
move_instant(const struct call *call, struct slice *result)
{
	const struct type *type = call->function->result;
	struct duration duration = value_as_duration(call->arguments[1]);
	bool is_date = type->kind == TYPE_DATE;
	if (is_date ? duration.nanoseconds != 0 : duration.nanoseconds % 1000000 != 0)
		return operation_failure(
			call,
			error_invalid(call->arena, "The duration must have a %s precision. Was: %s",
				      is_date ? "day" : "millisecond",
				      value_literal(call->arena, type_native(TYPE_DURATION),
						    call->arguments[1])));
	int64_t millis = calendar_add(instant_millis(type, call->arguments[0]), duration,
				      call->function->variant == '+' ? 1 : -1);
	*result = instant_value(call->arena, type, millis);
	return NULL;
}

static struct error *
concatenate(const struct call *call, struct slice *result)
{
	size_t size = call->arguments[0].len + call->arguments[1].len;
	uint8_t *text = arena_alloc(call->arena, size);
	slice_store(slice_store(text, call->arguments[0]), call->arguments[1]);
	*result = slice_of(text, size);
	return NULL;
}

/* As wide as the wider operand, and fractional if either is. */
static const struct type *
result_type(const struct type *a, const struct type *b)
{
	bool fractional = !type_is_integer(a) || !type_is_integer(b);
	if (numeric_is_big(a) || numeric_is_big(b))
		return type_native(fractional ? TYPE_DECIMAL : TYPE_VARINT);
	size_t size = MAX(MAX(type_integer_size(a), type_fixed_size(a)),
			  MAX(type_integer_size(b), type_fixed_size(b)));
	if (fractional)
		return type_native(size == 8 ? TYPE_DOUBLE : TYPE_FLOAT);
	return type_native(size == 8   ? TYPE_BIGINT
			   : size == 4 ? TYPE_INT
			   : size == 2 ? TYPE_SMALLINT
				       : TYPE_TINYINT);
}

#define ASCII type_native(TYPE_ASCII)
#define DATE type_native(TYPE_DATE)
#define DURATION type_native(TYPE_DURATION)
#define TEXT type_native(TYPE_TEXT)
#define TIMESTAMP type_native(TYPE_TIMESTAMP)

static const struct function other_operations[] = {
	{"_add", 0, '+', move_instant, TIMESTAMP, PARAMETERS(TIMESTAMP, DURATION)},
	{"_add", 0, '+', move_instant, DATE, PARAMETERS(DATE, DURATION)},
	{"_substract", 0, '-', move_instant, TIMESTAMP, PARAMETERS(TIMESTAMP, DURATION)},
	{"_substract", 0, '-', move_instant, DATE, PARAMETERS(DATE, DURATION)},
	{"_add", 0, '+', concatenate, TEXT, PARAMETERS(TEXT, TEXT)},
	{"_add", 0, '+', concatenate, ASCII, PARAMETERS(ASCII, ASCII)},
	{"_add", 0, '+', concatenate, TEXT, PARAMETERS(ASCII, TEXT)},
	{"_add", 0, '+', concatenate, TEXT, PARAMETERS(TEXT, ASCII)},
};

void
offer_arithmetic(struct overloads *overloads)
{
	for (size_t which = 0; which < ARRAY_SIZE(names); which++) {
		if (!overloads_seek(overloads, names[which], 0))
			continue;
		for (size_t pair = 0; pair < (size_t)NUMERIC_TYPE_COUNT * NUMERIC_TYPE_COUNT;
		     pair++) {
			const struct type *a = numeric_types[pair / NUMERIC_TYPE_COUNT];
			const struct type *b = numeric_types[pair % NUMERIC_TYPE_COUNT];
			struct function function = {names[which],      0,
						    symbols[which],    compute,
						    result_type(a, b), PARAMETERS(a, b)};
			overloads_offer(overloads, &function, 1);
		}
	}
	overloads_offer(overloads, other_operations, ARRAY_SIZE(other_operations));
}
