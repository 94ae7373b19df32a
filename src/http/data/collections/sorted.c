/*
 * A batch is fetched in the order of the first field. Each run of ties in it is whole, and is
 * sorted here, except the last. That one may be of any size, so it is fetched in the same way, in
 * the order of the next field. The documents that lack a field are one more such run.
 */
#include "http/data/collections/sorted.h"

#include "http/data/collections/fields.h"

enum {
	/* Once this many documents lack a field, any order soon meets some of them. */
	SHAPE_PROBES_MAX = 1024,
};

struct sorting {
	const struct collection *collection;
	struct arena *arena;
	const struct doc_filter *filter;
	const struct doc_sort *sort;
	size_t limit;
	found_list *found;
	size_t bytes;
};

static bool
is_full(const struct sorting *sorting)
{
	return sorting->found->count >= sorting->limit || sorting->bytes > FETCH_BYTES_MAX;
}

static struct slice
form_at(struct slice place, size_t level)
{
	struct reader in = reader_of(place);
	for (; level > 0; level--)
		reader_sized(&in);
	return reader_sized(&in);
}

bool
sorted_place_is_valid(const struct doc_sort *sort, struct slice place)
{
	struct reader in = reader_of(place);
	for (size_t level = 0; level < sort->field_count; level++)
		reader_sized(&in);
	return reader_finished(&in);
}

static struct slice
place_of(const struct sorting *sorting, const struct stored_document *document)
{
	struct buffer place = buffer_in(sorting->arena);
	for (size_t level = 0; level < sorting->sort->field_count; level++)
		buffer_put_sized(&place, fields_find_scalar(sorting->collection,
							    document->cells[COLUMN_OF_FIELDS],
							    sorting->sort->fields[level].key));
	return buffer_slice(&place);
}

static int
compare_documents(const void *a, const void *b, void *context)
{
	const struct doc_sort *sort = context;
	struct reader first = reader_of(((const struct found_document *)a)->place);
	struct reader second = reader_of(((const struct found_document *)b)->place);
	for (size_t level = 0; level < sort->field_count; level++) {
		int order = slice_compare(reader_sized(&first), reader_sized(&second));
		if (order != 0)
			return (order < 0) == sort->fields[level].descending ? 1 : -1;
	}
	return 0;
}

static const struct predicate *
both(struct arena *arena, const struct predicate *a, const struct predicate *b)
{
	return predicate_all(arena, (const struct predicate *[]){a, b}, 2);
}

/* With the shapes known, the index can tell how many documents have them, and list those. */
static struct error *
list_lacking_shapes(struct sorting *sorting, struct slice key, const struct predicate **shapes)
{
	struct arena *arena = sorting->arena;
	const struct collection *collection = sorting->collection;
	struct search search =
		fetch_search_of(collection, arena, NULL, field_shape_lacks(arena, collection, key),
				field_ordering_by_shape(arena, collection));
	VEC(struct slice) terms = {0};
	for (size_t probes = 0; probes < SHAPE_PROBES_MAX;) {
		SCOPED(arena_free) struct arena round = {0};
		found_list batch;
		TRY(error_copy(arena, fetch_next(collection, &round, &search, probes + 1, &batch)));
		struct slice last = SLICE_NULL;
		vec_for_each(document, &batch) {
			if (!slice_equal(last, entry_parse(document->place).term))
				vec_push(arena, &terms,
					 last = arena_copy(arena,
							   entry_parse(document->place).term));
		}
		if (slice_is_null(search.after)) {
			*shapes = field_in(arena, collection, terms.items, terms.count);
			return NULL;
		}
		probes += batch.count;
		struct predicate *rest = arena_new(arena, struct predicate);
		struct term_range *range = arena_new(arena, struct term_range);
		*range = (struct term_range){prefix_successor(arena, last),
					     search.predicate->ranges->end};
		*rest = *search.predicate;
		rest->ranges = range;
		search.predicate = rest;
		search.after = SLICE_NULL;
	}
	return NULL;
}

static bool
requires_scalar(const struct predicate *predicate, struct slice scope)
{
	if (predicate->kind == PREDICATE_TEST)
		return slice_equal(predicate->scope, scope);
	for (size_t i = 0; predicate->kind == PREDICATE_ALL && i < predicate->child_count; i++)
		if (requires_scalar(predicate->children[i], scope))
			return true;
	return false;
}

/* NULL if no document that satisfies @within lacks @field. */
static struct error *
narrow_to_lacking(struct sorting *sorting, const struct sort_field *field,
		  const struct predicate *within, const struct predicate **run)
{
	struct arena *arena = sorting->arena;
	struct term_range scalars = field_terms_from(arena, field->key, ROLE_SCALAR, SLICE_EMPTY);
	const struct predicate *shapes = NULL;
	*run = NULL;
	if (requires_scalar(within, scalars.start))
		return NULL;
	if (!field->may_be_within_array && !sorting->filter->names_ids)
		TRY(list_lacking_shapes(sorting, field->key, &shapes));
	if (shapes != NULL && shapes->kind == PREDICATE_ANY && shapes->child_count == 0)
		return NULL;
	*run = both(
		arena, shapes != NULL ? both(arena, within, shapes) : within,
		predicate_not(arena, predicate_range(arena, sorting->collection->fields, scalars)));
	return NULL;
}

static struct error *gather(struct sorting *sorting, size_t level, const struct predicate *within,
			    struct slice after);

/* The ties whose field at @level has @form. */
static struct error *
gather_run(struct sorting *sorting, size_t level, const struct predicate *within, struct slice form,
	   struct slice after)
{
	struct arena *arena = sorting->arena;
	const struct sort_field *field = &sorting->sort->fields[level];
	if (is_full(sorting) || level + 1 == sorting->sort->field_count)
		return NULL;
	const struct predicate *run;
	if (form.len == 0)
		TRY(narrow_to_lacking(sorting, field, within, &run));
	else
		run = both(arena, within,
			   predicate_term(arena, sorting->collection->fields,
					  field_term(arena, field->key, ROLE_SCALAR, form)));
	return run != NULL ? gather(sorting, level + 1, run, after) : NULL;
}

/* One batch of those whose field comes after *@form, which is empty at first and null at the end.
 */
static struct error *
gather_batch(struct sorting *sorting, size_t level, const struct predicate *within,
	     struct slice *form)
{
	struct arena *arena = sorting->arena;
	const struct collection *collection = sorting->collection;
	const struct sort_field *field = &sorting->sort->fields[level];
	const struct predicate *rest = within;
	if (form->len > 0)
		rest = both(arena, within,
			    field_compare(arena, collection, field->key,
					  field->descending ? COMPARE_LT : COMPARE_GT, *form,
					  true));
	struct search search =
		fetch_search_of(collection, arena, sorting->filter, rest,
				field_ordering(arena, collection, field->key, field->descending));
	bool can_tie = level + 1 < sorting->sort->field_count;
	found_list batch;
	TRY(fetch_next(collection, arena, &search, sorting->limit - sorting->found->count + can_tie,
		       &batch));
	vec_for_each(document, &batch)
		document->place = place_of(sorting, &document->stored);
	*form = slice_is_null(search.after) ? SLICE_NULL
					    : form_at(batch.items[batch.count - 1].place, level);
	bool ends_in_run = can_tie && form->len > 0;
	while (ends_in_run && batch.count > 0 &&
	       slice_equal(form_at(batch.items[batch.count - 1].place, level), *form))
		batch.count--;
	if (batch.count > 1)
		qsort_r(batch.items, batch.count, sizeof(*batch.items), compare_documents,
			(void *)sorting->sort);
	for (size_t i = 0; i < batch.count && !is_full(sorting); i++) {
		vec_push(arena, sorting->found, batch.items[i]);
		sorting->bytes += batch.items[i].stored.body.len;
	}
	return ends_in_run ? gather_run(sorting, level, within, *form, SLICE_NULL) : NULL;
}

/* Those that satisfy @within tie in the fields before @level, also with the place @after. */
static struct error *
gather(struct sorting *sorting, size_t level, const struct predicate *within, struct slice after)
{
	bool descends = sorting->sort->fields[level].descending, resumes = !slice_is_null(after);
	struct slice form = resumes ? form_at(after, level) : SLICE_EMPTY;
	if (resumes || !descends)
		TRY(gather_run(sorting, level, within, form, after));
	if (resumes && descends && form.len == 0)
		return NULL;
	while (!slice_is_null(form) && !is_full(sorting))
		TRY(gather_batch(sorting, level, within, &form));
	return descends ? gather_run(sorting, level, within, SLICE_EMPTY, SLICE_NULL) : NULL;
}

struct error *
sorted_fetch(const struct collection *collection, struct arena *arena,
	     const struct doc_filter *filter, const struct doc_sort *sort, struct slice after,
	     size_t limit, found_list *found, bool *has_ended)
{
	*found = (found_list){0};
	struct sorting sorting = {collection, arena, filter, sort, limit, found};
	TRY(gather(&sorting, 0, filter->predicate, after));
	*has_ended = !is_full(&sorting);
	return NULL;
}
