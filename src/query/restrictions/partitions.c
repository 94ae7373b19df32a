#include "query/restrictions/partitions.h"

/* An open bound has no token. */
struct token_bound {
	struct slice token;
	bool inclusive;
	bool is_minimum; /* The partitioner's least token, which no key has. */
};

static bool
is_minimum_token(enum partitioner partitioner, struct slice value)
{
	switch (partitioner) {
	case PARTITIONER_MURMUR3:
		return value_as_integer(value) == INT64_MIN;
	case PARTITIONER_RANDOM:
		return value.len == 1 && value_as_integer(value) == -1;
	default:
		return value.len == 0;
	}
}

static struct error *
bind_token_bound(enum partitioner partitioner, struct slice_bound bound,
		 const struct expr_context *context, struct token_bound *result)
{
	*result = (struct token_bound){.inclusive = bound.inclusive};
	if (bound.operand.width == 0)
		return NULL;
	struct slice value;
	TRY(expr_evaluate(bound.operand.terms[0], context, &value));
	if (slice_is_null(value) || value_is_unset(value))
		return error_invalid(context->arena, "Invalid %s token value",
				     slice_is_null(value) ? "null" : "unset");
	result->token = token_from_value(partitioner, context->arena, value);
	result->is_minimum = is_minimum_token(partitioner, value);
	return NULL;
}

static struct error *
bind_token_bounds(const struct restrictions *restrictions, const struct expr_context *context,
		  struct token_bound *lower, struct token_bound *upper)
{
	const struct restriction *token = restrictions->token;
	struct slice_bound from = token->lower, to = token->upper;
	if (token->kind == RESTRICTION_EQ)
		from = to = (struct slice_bound){token->operands.items[0], true};
	TRY(bind_token_bound(restrictions->partitioner, from, context, lower));
	return bind_token_bound(restrictions->partitioner, to, context, upper);
}

/* @side is 1 for a lower bound and -1 for an upper one. */
static bool
bound_admits(struct token_bound bound, int side, struct slice token)
{
	if (slice_is_null(bound.token))
		return true;
	int order = slice_compare(token, bound.token);
	return order == 0 ? bound.inclusive : (order > 0) == (side > 0);
}

/* Beside named partitions, a token range whose ends are crossed wraps around the ring. */
static bool
tokens_wrap(struct token_bound lower, struct token_bound upper)
{
	return !slice_is_null(upper.token) && slice_compare(lower.token, upper.token) > 0;
}

static struct error *
keep_within_tokens(const struct restrictions *restrictions, const struct expr_context *context,
		   struct slice *partitions, size_t *count)
{
	struct token_bound lower, upper;
	TRY(bind_token_bounds(restrictions, context, &lower, &upper));
	bool wraps = tokens_wrap(lower, upper);
	size_t kept = 0;
	for (size_t i = 0; i < *count; i++) {
		struct slice token = partition_token(restrictions->partitioner, partitions[i]);
		bool above = bound_admits(lower, 1, token), below = bound_admits(upper, -1, token);
		if (wraps ? above || below : above && below)
			partitions[kept++] = partitions[i];
	}
	*count = kept;
	return NULL;
}

/* The empty key sorts first and has the least token. It is no fault if the tokens leave it out. */
static struct error *
drop_excluded_empty_key(const struct restrictions *restrictions, const struct expr_context *context,
			struct value_rows *keys)
{
	if (keys->width != 1 || keys->count == 0 || keys->values->len > 0)
		return NULL;
	struct token_bound lower, upper;
	TRY(bind_token_bounds(restrictions, context, &lower, &upper));
	bool above = slice_is_null(lower.token) || (lower.is_minimum && lower.inclusive);
	bool below = !upper.is_minimum || upper.inclusive;
	if (!(tokens_wrap(lower, upper) ? below : above && below)) {
		keys->values++;
		keys->count--;
	}
	return NULL;
}

struct error *
restrictions_bind_partitions(const struct restrictions *restrictions,
			     const struct expr_context *context, struct partitions *partitions)
{
	const struct table *table = restrictions->table;
	if (restrictions->partition_terms != NULL) {
		struct slice *only = arena_alloc(context->arena, sizeof(*only));
		*partitions = (struct partitions){only, 1};
		return restrictions_bind_partition(restrictions, context, only);
	}

	struct value_rows keys;
	TRY(restrictions_combine((const struct restriction *const *)restrictions->by_column,
				 table->partition_key_count, context, &keys));
	if (restrictions->token != NULL)
		TRY(drop_excluded_empty_key(restrictions, context, &keys));
	struct slice *items = arena_array(context->arena, struct slice, keys.count);
	for (size_t i = 0; i < keys.count; i++)
		TRY(partition_encode(context->arena, restrictions->partitioner, table,
				     &keys.values[i * keys.width], &items[i]));
	*partitions = (struct partitions){items, keys.count};
	if (restrictions->token == NULL)
		return NULL;
	return keep_within_tokens(restrictions, context, items, &partitions->count);
}

/* As in Cassandra, the least token as the upper bound means the end of the ring. */
struct error *
restrictions_bind_key_range(const struct restrictions *restrictions,
			    const struct expr_context *context, struct key_range *keys,
			    bool *is_empty)
{
	*keys = KEY_RANGE_ALL;
	*is_empty = false;
	if (restrictions->token == NULL)
		return NULL;
	struct token_bound lower, upper;
	TRY(bind_token_bounds(restrictions, context, &lower, &upper));

	enum partitioner partitioner = restrictions->partitioner;
	if (!slice_is_null(lower.token) && !lower.is_minimum)
		keys->start = lower.inclusive
				      ? lower.token
				      : token_successor(partitioner, context->arena, lower.token);
	if (!slice_is_null(upper.token) && !upper.is_minimum)
		keys->end = upper.inclusive
				    ? token_successor(partitioner, context->arena, upper.token)
				    : upper.token;
	*is_empty = slice_is_null(keys->start) ||
		    (!slice_is_null(keys->end) && slice_compare(keys->start, keys->end) >= 0);
	return NULL;
}
