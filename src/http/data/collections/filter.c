#include "http/data/collections/filter.h"

#include "http/data/collections/fields.h"
#include "row/search/matcher.h"

#define INVALID DATA_FILTER_INVALID_EXPRESSION

enum {
	LIST_VALUES_MAX = 1000,
	FILTER_VALUES_MAX = 16000,
	/* The rest of a search's tests are for the sort. */
	FILTER_TESTS_MAX = PREDICATE_TESTS_MAX - 512,
};

/** Where a condition stands. */
enum stance {
	STANCE_REQUIRED, /* Every match satisfies it. */
	STANCE_NEGATED,
	STANCE_ALTERNATIVE,
};

struct compiler {
	struct arena *arena;
	struct collection *collection;
	struct doc_filter *filter;
	size_t conditions;
	size_t values;
};

struct condition {
	struct doc_path path;
	struct slice key;
	const struct json *operand;
	struct slice name;	    /* Of the operator. */
	enum comparison comparison; /* If that is a range. */
};

typedef VEC(struct slice) term_list;
typedef struct error *operator_fn(struct compiler *compiler, const struct condition *condition,
				  const struct predicate **test);

static struct error *
refuse_operand(struct compiler *compiler, const struct condition *condition, const char *wanted)
{
	return data_error(compiler->arena, INVALID, "%.*s on %s takes %s",
			  SLICE_PRINT(condition->name),
			  data_quote(compiler->arena, condition->path.text), wanted);
}

static struct error *
form_of(struct compiler *compiler, const struct json *value, struct slice *form)
{
	if (++compiler->values > FILTER_VALUES_MAX)
		return data_error(compiler->arena, INVALID,
				  "The filter is too large: it can have %d values",
				  FILTER_VALUES_MAX);
	size_t count = 0;
	struct error *error = doc_check_value(compiler->arena, value, 1, &count);
	if (error != NULL)
		return data_error(compiler->arena, INVALID, "The filter has a bad value. %s",
				  error->message);
	*form = doc_form(compiler->arena, value);
	return NULL;
}

/* A scalar also equals an array that holds it, and so does a container if @is_member. */
static struct error *
add_terms(struct compiler *compiler, struct slice key, const struct json *value, bool is_member,
	  term_list *terms)
{
	struct arena *arena = compiler->arena;
	struct slice form;
	TRY(form_of(compiler, value, &form));
	bool is_container = doc_is_container(value);
	vec_push(arena, terms,
		 field_term(arena, key, is_container ? ROLE_CONTAINER : ROLE_SCALAR, form));
	if (is_member || !is_container)
		vec_push(arena, terms, field_term(arena, key, ROLE_ELEMENT, form));
	return NULL;
}

static struct error *
compile_equal(struct compiler *compiler, const struct condition *condition,
	      const struct predicate **test)
{
	term_list terms = {0};
	TRY(add_terms(compiler, condition->key, condition->operand, false, &terms));
	*test = field_in(compiler->arena, compiler->collection, terms.items, terms.count);
	return NULL;
}

static bool
is_list(const struct json *operand)
{
	return operand->kind == JSON_ARRAY && operand->count <= LIST_VALUES_MAX;
}

static struct error *
refuse_list(struct compiler *compiler, const struct condition *condition)
{
	return refuse_operand(
		compiler, condition,
		arena_printf(compiler->arena, "an array of up to %d values", LIST_VALUES_MAX));
}

static struct error *
compile_in(struct compiler *compiler, const struct condition *condition,
	   const struct predicate **test)
{
	if (!is_list(condition->operand))
		return refuse_list(compiler, condition);
	term_list terms = {0};
	json_for_each(value, condition->operand)
		TRY(add_terms(compiler, condition->key, value, true, &terms));
	*test = field_in(compiler->arena, compiler->collection, terms.items, terms.count);
	return NULL;
}

static struct error *
compile_all(struct compiler *compiler, const struct condition *condition,
	    const struct predicate **test)
{
	if (!is_list(condition->operand))
		return refuse_list(compiler, condition);
	if (condition->operand->count == 0)
		return refuse_operand(compiler, condition, "at least one value");
	predicate_list tests = {0};
	json_for_each(value, condition->operand) {
		term_list terms = {0};
		TRY(add_terms(compiler, condition->key, value, true, &terms));
		vec_push(compiler->arena, &tests,
			 field_in(compiler->arena, compiler->collection, terms.items, terms.count));
	}
	*test = predicate_all(compiler->arena, tests.items, tests.count);
	return NULL;
}

static struct error *
compile_range(struct compiler *compiler, const struct condition *condition,
	      const struct predicate **test)
{
	struct slice form;
	TRY(form_of(compiler, condition->operand, &form));
	if (doc_is_container(condition->operand) || condition->operand->kind == JSON_NULL)
		return refuse_operand(compiler, condition,
				      "a number, a string, a date or a boolean");
	if (form.len > 1 + DOC_ORDERED_BYTES_MAX)
		return refuse_operand(compiler, condition,
				      arena_printf(compiler->arena, "a string of up to %d bytes",
						   DOC_ORDERED_BYTES_MAX));
	*test = field_compare(compiler->arena, compiler->collection, condition->key,
			      condition->comparison, form, false);
	return NULL;
}

static const struct predicate *
presence(struct compiler *compiler, const struct json *truth, const struct predicate *exists)
{
	return json_is_true(truth) ? exists : predicate_not(compiler->arena, exists);
}

static struct error *
compile_exists(struct compiler *compiler, const struct condition *condition,
	       const struct predicate **test)
{
	if (condition->operand->kind != JSON_BOOLEAN)
		return refuse_operand(compiler, condition, "true or false");
	*test = presence(compiler, condition->operand,
			 field_exists(compiler->arena, compiler->collection, condition->key));
	return NULL;
}

static struct error *
compile_size(struct compiler *compiler, const struct condition *condition,
	     const struct predicate **test)
{
	struct arena *arena = compiler->arena;
	int64_t size;
	if (!json_to_integer(condition->operand, &size) || size < 0)
		return refuse_operand(compiler, condition, "a whole number that is not negative");
	struct buffer prefix = buffer_in(arena);
	doc_put_array_prefix(&prefix, (size_t)size);
	*test = predicate_range(
		arena, compiler->collection->fields,
		field_terms_from(arena, condition->key, ROLE_CONTAINER, buffer_slice(&prefix)));
	return NULL;
}

static const struct {
	const char *name;
	operator_fn *compile;
	bool negates;
	enum comparison comparison;
} operators[] = {
	{"$eq", compile_equal},
	{"$ne", compile_equal, .negates = true},
	{"$in", compile_in},
	{"$nin", compile_in, .negates = true},
	{"$gt", compile_range, .comparison = COMPARE_GT},
	{"$gte", compile_range, .comparison = COMPARE_GE},
	{"$lt", compile_range, .comparison = COMPARE_LT},
	{"$lte", compile_range, .comparison = COMPARE_LE},
	{"$exists", compile_exists},
	{"$all", compile_all},
	{"$size", compile_size},
};

static struct error *
name_id(struct compiler *compiler, const struct json *id)
{
	struct doc_filter *filter = compiler->filter;
	struct slice partition;
	TRY(document_partition(compiler->arena, compiler->collection, id, &partition));
	vec_for_each(named, &filter->partitions)
		if (slice_equal(*named, partition))
			return NULL;
	vec_push(compiler->arena, &filter->partitions, partition);
	filter->id = filter->partitions.count == 1 ? id : NULL;
	return NULL;
}

static struct error *
name_ids(struct compiler *compiler, const struct condition *condition, bool is_equality)
{
	compiler->filter->names_ids = true;
	if (is_equality)
		return name_id(compiler, condition->operand);
	if (!is_list(condition->operand))
		return refuse_list(compiler, condition);
	json_for_each(id, condition->operand)
		TRY(name_id(compiler, id));
	return NULL;
}

static struct error *
refuse_size(struct arena *arena)
{
	return data_error(arena, INVALID,
			  "The filter is too large: it can have %d tests. Equality with a scalar, "
			  "also in $all or in an $in of up to 8 values, takes two",
			  FILTER_TESTS_MAX);
}

static struct error *
add_condition(struct compiler *compiler, struct condition *condition, enum stance stance,
	      predicate_list *tests)
{
	struct arena *arena = compiler->arena;
	struct doc_filter *filter = compiler->filter;
	bool is_id = slice_equal(condition->path.text, ID_KEY);
	bool is_equality = slice_equal(condition->name, SLICE_LITERAL("$eq"));
	if (is_id && stance == STANCE_ALTERNATIVE)
		return data_error(arena, INVALID, "_id cannot be used under $or; use $in");
	if (is_id && stance == STANCE_REQUIRED && !filter->names_ids &&
	    (is_equality || slice_equal(condition->name, SLICE_LITERAL("$in"))))
		return name_ids(compiler, condition, is_equality);

	TRY(collection_load_settings(compiler->collection));
	if (!indexing_covers_path(compiler->collection->settings, &condition->path))
		return data_error(arena, DATA_FILTER_PATH_UNINDEXED,
				  "The filter cannot use %s, which the collection does not index",
				  data_quote(arena, condition->path.text));
	if (is_equality && stance == STANCE_REQUIRED && !is_id)
		vec_push(arena, &filter->pinned, {condition->path, condition->operand});
	condition->key = field_key(arena, &condition->path);
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (!slice_equal(condition->name, slice_of_string(operators[i].name)))
			continue;
		const struct predicate *test;
		condition->comparison = operators[i].comparison;
		TRY(operators[i].compile(compiler, condition, &test));
		vec_push(arena, tests, operators[i].negates ? predicate_not(arena, test) : test);
		return NULL;
	}
	return data_error(arena, DATA_FILTER_UNSUPPORTED_OPERATOR,
			  "%s is not an operator for a field. There are $eq, $ne, $gt, $gte, $lt, "
			  "$lte, $in, $nin, $exists, $all and $size",
			  data_quote(arena, condition->name));
}

static struct error *
add_field(struct compiler *compiler, const struct json *member, enum stance stance,
	  predicate_list *tests)
{
	struct condition condition = {.operand = member, .name = SLICE_LITERAL("$eq")};
	TRY(doc_path_parse(compiler->arena, member->key, INVALID, &condition.path));
	if (doc_kind_of(member) != DOC_OBJECT || member->count == 0 ||
	    !doc_is_special_name(member->first->key))
		return add_condition(compiler, &condition, stance, tests);
	json_for_each(operation, member) {
		condition.operand = operation;
		condition.name = operation->key;
		TRY(add_condition(compiler, &condition, stance, tests));
	}
	return NULL;
}

static struct error *
compile_vector(struct compiler *compiler, const struct json *member, const struct predicate **test)
{
	const struct json *truth = member->count == 1 ? json_member(member, "$exists") : NULL;
	if (truth == NULL || truth->kind != JSON_BOOLEAN)
		return data_error(compiler->arena, INVALID,
				  "The only filter on $vector is {\"$exists\": true or false}");
	TRY(collection_require_vectors(compiler->collection, compiler->arena));
	struct term_source unindexed = {compiler->collection->vector.column, PART_WHOLE};
	*test = presence(
		compiler, truth,
		predicate_range(compiler->arena, unindexed, (struct term_range){SLICE_EMPTY}));
	return NULL;
}

static struct error *
compile_lexical(struct compiler *compiler, const struct json *member, const struct predicate **test)
{
	const struct json *words = member->count == 1 ? json_member(member, "$match") : NULL;
	if (words == NULL || words->kind != JSON_STRING)
		return data_error(compiler->arena, INVALID,
				  "The only filter on $lexical is {\"$match\": \"some words\"}");
	TRY(collection_require_lexical(compiler->collection, compiler->arena));
	*test = predicate_compare(compiler->arena, compiler->collection->lexical, SLICE_NULL,
				  COMPARE_EQ, words->text);
	return NULL;
}

static struct error *compile_object(struct compiler *compiler, const struct json *object,
				    enum stance stance, const struct predicate **test);

static struct error *
compile_branches(struct compiler *compiler, const struct json *list, enum stance stance,
		 const struct predicate **test)
{
	bool is_or = json_key_is(list, "$or");
	if (list->kind != JSON_ARRAY)
		return data_error(compiler->arena, INVALID, "%.*s takes an array of filters",
				  SLICE_PRINT(list->key));
	predicate_list branches = {0};
	json_for_each(branch, list) {
		TRY(compile_object(compiler, branch, is_or ? STANCE_ALTERNATIVE : stance, test));
		vec_push(compiler->arena, &branches, *test);
	}
	*test = (is_or ? predicate_any : predicate_all)(compiler->arena, branches.items,
							branches.count);
	return NULL;
}

static struct error *
compile_special(struct compiler *compiler, const struct json *member, enum stance stance,
		const struct predicate **test)
{
	if (json_key_is(member, "$and") || json_key_is(member, "$or"))
		return compile_branches(compiler, member, stance, test);
	if (slice_equal(member->key, VECTOR_KEY))
		return compile_vector(compiler, member, test);
	if (slice_equal(member->key, LEXICAL_KEY))
		return compile_lexical(compiler, member, test);
	TRY(document_refuse_embedding(compiler->arena, member->key));
	if (!json_key_is(member, "$not"))
		return data_error(
			compiler->arena, INVALID,
			"%s cannot begin a condition: that takes a field, $and, $or, $not, "
			"$vector or $lexical",
			data_quote(compiler->arena, member->key));
	TRY(compile_object(compiler, member, MAX(stance, STANCE_NEGATED), test));
	*test = predicate_not(compiler->arena, *test);
	return NULL;
}

static struct error *
compile_object(struct compiler *compiler, const struct json *object, enum stance stance,
	       const struct predicate **test)
{
	if (object->kind != JSON_OBJECT)
		return data_error(compiler->arena, INVALID, "A filter must be an object, not %s",
				  json_kind_name(object->kind));
	compiler->conditions += MAX(object->count, 1U);
	if (compiler->conditions > PREDICATE_TESTS_MAX)
		return refuse_size(compiler->arena);
	predicate_list tests = {0};
	json_for_each(member, object) {
		if (!doc_is_special_name(member->key)) {
			TRY(add_field(compiler, member, stance, &tests));
			continue;
		}
		TRY(compile_special(compiler, member, stance, test));
		vec_push(compiler->arena, &tests, *test);
	}
	*test = predicate_all(compiler->arena, tests.items, tests.count);
	return NULL;
}

struct error *
doc_filter_read(struct collection *collection, struct doc_filter *filter)
{
	static const struct json everything = {JSON_OBJECT};
	struct compiler compiler = {collection->call->arena, collection, filter};
	const struct json *given =
		data_member(collection->call->arguments, "filter") ?: &everything;
	*filter = (struct doc_filter){.is_empty = given->count == 0};
	TRY(compile_object(&compiler, given, STANCE_REQUIRED, &filter->predicate));
	return predicate_count_tests(filter->predicate) > FILTER_TESTS_MAX
		       ? refuse_size(compiler.arena)
		       : NULL;
}

bool
doc_filter_holds(const struct collection *collection, const struct doc_filter *filter,
		 const struct stored_document *document)
{
	if (!document_exists(document))
		return false;
	if (filter->predicate->kind == PREDICATE_ALL && filter->predicate->child_count == 0)
		return true;
	struct search search = {collection->table, collection->partitioner};
	struct keyed_row row = {
		document->partition, SLICE_EMPTY, {POSITION_OF_ONLY_ROW, document->body}};
	SCOPED(matcher_free) struct matcher matcher = {&search};
	matcher_enter(&matcher, &row);
	return matcher_holds(&matcher, filter->predicate);
}
