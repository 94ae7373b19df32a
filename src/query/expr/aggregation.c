#include "query/expr/aggregation.h"

#include "query/computed.h"
#include "query/functions/aggregate.h"
#include "query/functions/function.h"

/* An aggregate and a result for each of the selectors' inputs. */
struct aggregation {
	const struct selectors *selectors;
	struct aggregate *aggregates;
	struct slice *results;
};

struct aggregation *
aggregation_new(struct arena *arena, const struct selectors *selectors)
{
	size_t count = selectors->inputs.count;
	struct aggregation *aggregation = arena_new(arena, struct aggregation);
	*aggregation = (struct aggregation){selectors, arena_array(arena, struct aggregate, count),
					    arena_array(arena, struct slice, count)};
	for (size_t i = 0; i < count; i++) {
		const struct expr *input = selectors->inputs.items[i];
		enum aggregate_kind kind =
			input->kind == EXPR_AGGREGATE ? input->function->variant : AGGREGATE_FIRST;
		aggregation->aggregates[i] = aggregate_of(arena, kind, input->type);
	}
	return aggregation;
}

struct error *
aggregation_add(struct aggregation *aggregation, const struct expr_context *context)
{
	ASSERT(context->group == NULL);
	size_t bytes_kept = 0;
	for (size_t i = 0; i < aggregation->selectors->inputs.count; i++) {
		const struct expr *input = aggregation->selectors->inputs.items[i];
		struct aggregate *aggregate = &aggregation->aggregates[i];
		struct slice value = SLICE_EMPTY; /* What count(*) counts. */
		if (input->kind != EXPR_AGGREGATE) {
			if (aggregate->count > 0) {
				bytes_kept += aggregate->kept.capacity;
				continue;
			}
			TRY(expr_evaluate(input, context, &value));
		} else if (input->operand_count > 0) {
			TRY(expr_evaluate(input->operands[0], context, &value));
		}
		TRY(aggregate_add(aggregate, context->arena, value));
		bytes_kept += aggregate->kept.capacity;
		if (unlikely(bytes_kept > COMPUTED_MEMORY_BYTES_MAX))
			return computed_too_much(context->arena);
	}
	return NULL;
}

bool
selectors_only_count_rows(const struct selectors *selectors)
{
	vec_for_each(input, &selectors->inputs)
		if ((*input)->kind != EXPR_AGGREGATE || (*input)->operand_count > 0)
			return false;
	return true;
}

void
aggregation_add_count(struct aggregation *aggregation, uint32_t count)
{
	for (size_t i = 0; i < aggregation->selectors->inputs.count; i++)
		aggregation->aggregates[i].count += count;
}

struct expr_context
aggregation_finish(struct aggregation *aggregation, const struct expr_context *context)
{
	for (size_t i = 0; i < aggregation->selectors->inputs.count; i++)
		aggregation->results[i] =
			aggregate_finish(&aggregation->aggregates[i], context->arena);
	struct expr_context finished = *context;
	finished.group = aggregation->results;
	finished.searches = NULL;
	return finished;
}
