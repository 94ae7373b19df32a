#include "query/expr/parts.h"

#include "base/vec.h"
#include "types/collection_search.h"

/* A run of the entries of a set or map. */
struct selection {
	bool has_collection;
	VEC(struct slice) chosen; /* Elements, or keys and values in turn. */
	size_t first;
	size_t count;
};

static struct error *
evaluate_key(const struct expr *expr, size_t operand, const struct expr_context *context,
	     struct slice *key)
{
	TRY(expr_evaluate(expr->operands[operand], context, key));
	bool is_slice = expr->kind == EXPR_SLICE;
	if (!slice_is_null(*key) && (is_slice || !value_is_unset(*key)))
		return NULL;
	return error_invalid(context->arena, "Invalid %s value for %s selection on %s",
			     slice_is_null(*key) ? "null" : "unset", is_slice ? "slice" : "element",
			     expr->name);
}

static struct composite_iterator
entries_near(const struct expr *owner, const struct expr_context *context, struct slice collection,
	     struct slice key)
{
	if (context->searches == NULL || owner->kind != EXPR_COLUMN || value_is_unset(key))
		return composite_iterate(owner->type, collection);
	struct collection_search *search = &context->searches[owner->index];
	if (search->type == NULL)
		*search = (struct collection_search){context->arena, owner->type, collection};
	return collection_search_seek(search, key);
}

static struct error *
select_entries(const struct expr *expr, const struct expr_context *context,
	       struct selection *selection)
{
	struct slice collection;
	struct slice from;
	struct slice to;
	TRY(evaluate_key(expr, 1, context, &from));
	TRY(evaluate_key(expr, expr->operand_count - 1, context, &to));
	TRY(expr_evaluate(expr->operands[0], context, &collection));
	*selection = (struct selection){0};
	if (collection.len == 0)
		return NULL;

	const struct type *type = expr->operands[0]->type;
	selection->has_collection = true;
	struct composite_iterator items =
		entries_near(expr->operands[0], context, collection, from);
	selection->first = items.index / type->parameter_count;
	for (struct slice key, mapped; composite_next(&items, &key);) {
		bool has_mapped = type->kind == TYPE_MAP && composite_next(&items, &mapped);
		if (!value_is_unset(from) && value_compare(type->parameters[0], key, from) < 0) {
			selection->first++;
			continue;
		}
		if (!value_is_unset(to) && value_compare(type->parameters[0], key, to) > 0)
			break;
		selection->count++;
		vec_push(context->arena, &selection->chosen, key);
		if (has_mapped)
			vec_push(context->arena, &selection->chosen, mapped);
	}
	return NULL;
}

struct error *
evaluate_elements(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	struct selection selection;
	TRY(select_entries(expr, context, &selection));
	const struct type *type = expr->operands[0]->type;
	*value = SLICE_NULL;
	if (expr->kind == EXPR_ELEMENT && selection.count > 0)
		*value = selection.chosen.items[type->parameter_count - 1];
	if (expr->kind == EXPR_SLICE && selection.has_collection &&
	    (selection.count > 0 || type->frozen))
		*value = composite_build(context->arena, type, selection.chosen.items,
					 selection.chosen.count);
	return NULL;
}

static struct cell_span
field_cell(struct cell_span span, size_t field)
{
	for (size_t i = 0; i < span.count; i++) {
		if (span.cells[i].path.len == 2 && load_be16(span.cells[i].path.ptr) == field)
			return (struct cell_span){&span.cells[i], 1};
	}
	return (struct cell_span){0};
}

/* The cells that hold @part, a column or a part of one. A collection's follow its entries. */
static struct error *
cells_of(const struct expr *part, const struct expr_context *context, struct cell_span *span)
{
	if (part->kind == EXPR_COLUMN) {
		*span = context->cells[part->index];
		return NULL;
	}
	TRY(cells_of(part->operands[0], context, span));
	bool multi_cell = type_is_multi_cell(part->operands[0]->type);
	if (part->kind == EXPR_FIELD) {
		struct slice field;
		TRY(expr_evaluate(part, context, &field));
		if (slice_is_null(field))
			*span = (struct cell_span){0};
		else if (multi_cell)
			*span = field_cell(*span, part->index);
		return NULL;
	}
	struct selection selection;
	TRY(select_entries(part, context, &selection));
	if (selection.count == 0) {
		*span = (struct cell_span){0};
	} else if (multi_cell) {
		ASSERT(selection.first + selection.count <= span->count);
		*span = (struct cell_span){span->cells + selection.first, selection.count};
	}
	return NULL;
}

/* One TTL or timestamp for @span; the latest timestamp if it has several cells. */
static struct slice
time_of(const struct expr *expr, const struct expr_context *context, struct cell_span span)
{
	if (span.count == 0)
		return SLICE_NULL;
	if (expr->kind == EXPR_TTL) {
		int64_t left = MIN(span.cells[0].time - context->now, INT32_MAX);
		return span.cells[0].ttl > 0 ? value_of_int(context->arena, (int32_t)left)
					     : SLICE_NULL;
	}
	int64_t latest = INT64_MIN;
	for (size_t i = 0; i < span.count; i++)
		latest = MAX(latest, span.cells[i].timestamp);
	return value_of_bigint(context->arena, latest);
}

struct error *
evaluate_cell_times(const struct expr *expr, const struct expr_context *context,
		    struct slice *value)
{
	struct cell_span span;
	TRY(cells_of(expr->operands[0], context, &span));
	if (expr->type->kind != TYPE_LIST || span.count == 0) {
		*value = time_of(expr, context, span);
		return NULL;
	}
	const struct type *whole = expr->operands[0]->type;
	bool is_udt = whole->kind == TYPE_UDT;
	struct buffer out = buffer_in(context->arena);
	struct composite_builder times = composite_begin(&out, expr->type);
	for (size_t i = 0; i < (is_udt ? whole->parameter_count : span.count); i++)
		composite_add(&times, time_of(expr, context,
					      is_udt ? field_cell(span, i)
						     : (struct cell_span){&span.cells[i], 1}));
	*value = composite_end(&times);
	return NULL;
}
