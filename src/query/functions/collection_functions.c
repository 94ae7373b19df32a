/* collection_functions.c: the parts of a map, and aggregates over one collection. */
#include "query/functions/aggregate.h"
#include "query/functions/family.h"
#include "types/composite.h"

/* Which of a map's type parameters. */
enum map_side {
	KEYS,
	VALUES
};

static struct error *
take_side(const struct call *call, struct slice *result)
{
	struct buffer out = buffer_in(call->arena);
	struct composite_builder builder = composite_begin(&out, call->function->result);
	struct composite_iterator items =
		composite_iterate(call->function->parameters[0], call->arguments[0]);
	for (struct slice item; composite_next(&items, &item);) {
		if ((int)((items.index - 1) % 2) == call->function->variant)
			composite_add(&builder, item);
	}
	*result = composite_end(&builder);
	return NULL;
}

static struct error *
returns_side(struct function *function, const struct type *receiver)
{
	(void)receiver;
	struct arena *arena = function->site->arena;
	const struct type *side = function->parameters[0]->parameters[function->variant];
	function->result = function->variant == KEYS ? type_set(arena, side, false)
						     : type_list(arena, side, false);
	return NULL;
}

static struct error *
count_elements(const struct call *call, struct slice *result)
{
	*result = slice_of(call->arguments[0].ptr, sizeof(int32_t));
	return NULL;
}

static struct error *
aggregate_elements(const struct call *call, struct slice *result)
{
	struct aggregate aggregate =
		aggregate_of(call->arena, call->function->variant, call->function->result);
	struct composite_iterator items =
		composite_iterate(call->function->parameters[0], call->arguments[0]);
	for (struct slice item; composite_next(&items, &item);)
		TRY(aggregate_add(&aggregate, call->arena, item));
	*result = aggregate_finish(&aggregate, call->arena);
	return NULL;
}

static struct error *
returns_element(struct function *function, const struct type *receiver)
{
	(void)receiver;
	function->result = function->parameters[0]->parameters[0];
	return NULL;
}

static const struct function functions[] = {
	{"map_keys", 0, KEYS, take_side, RULES(PARAMETER_MAP), .specialize = returns_side},
	{"map_values", 0, VALUES, take_side, RULES(PARAMETER_MAP), .specialize = returns_side},
	{"collection_count", 0, 0, count_elements, type_native(TYPE_INT),
	 RULES(PARAMETER_COLLECTION), .specialize = returns_as_declared},
	{"collection_min", 0, AGGREGATE_MIN, aggregate_elements, RULES(PARAMETER_SET_OR_LIST),
	 .specialize = returns_element},
	{"collection_max", 0, AGGREGATE_MAX, aggregate_elements, RULES(PARAMETER_SET_OR_LIST),
	 .specialize = returns_element},
	{"collection_sum", 0, AGGREGATE_SUM, aggregate_elements, RULES(PARAMETER_NUMBERS),
	 .specialize = returns_element},
	{"collection_avg", 0, AGGREGATE_AVG, aggregate_elements, RULES(PARAMETER_NUMBERS),
	 .specialize = returns_element},
};

void
offer_collection_functions(struct overloads *overloads)
{
	overloads_offer(overloads, functions, ARRAY_SIZE(functions));
}
