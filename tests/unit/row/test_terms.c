/* From text to tokens, and the patterns that terms are tested with. */
#include "row/search/matcher.h"
#include "schema/draft.h"
#include "support/check.h"

/* @expected has a bar after each token. */
static void
check_tokens(unsigned filters, const char *text, const char *expected)
{
	SCOPED(analyzer_free) struct analyzer analyzer = {0};
	SCOPED(buffer_free) struct buffer tokens = {0};
	analyzer_begin(&analyzer, &(struct analysis_rules){TOKENIZER_WORDS, filters},
		       slice_of_string(text));
	for (struct slice token; analyzer_next(&analyzer, &token);) {
		buffer_put(&tokens, token);
		buffer_put_u8(&tokens, '|');
	}
	assert_string_equal(buffer_string(&tokens), expected);
}

TEST(punctuation_joins_only_like_characters)
{
	check_tokens(0, "snake_case x_1 end_ 1,000 a,b 3.14 v.2",
		     "snake_case|x_1|end|1,000|a|b|3.14|v|2|");
}

TEST(each_ideograph_and_pictograph_is_a_word)
{
	check_tokens(0, "db\u6570\u636e\U00020000ok\U0001F600",
		     "db|\u6570|\u636e|\U00020000|ok|\U0001F600|");
}

TEST(folding_to_ascii_keeps_what_has_no_such_form)
{
	check_tokens(FILTER_LOWER_CASE | FILTER_ASCII, "Stra\u00dfe Caf\u00e9 \u0416\u0443\u043a",
		     "strasse|cafe|\u0436\u0443\u043a|");
}

static bool
is_like(struct slice value, struct slice pattern)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(table_release)
	const struct table *table = table_describe("test", "terms", "k int key, v text");
	struct term_source source = {table_column_by_id(table, 1)};
	SCOPED(term_maker_free) struct term_maker maker = {0};
	terms_of_value(&maker, &source, SLICE_EMPTY, value);
	return pattern_admits(predicate_like(&arena, source, pattern), term_at(&maker, 0));
}

TEST(a_pattern_sees_text_as_it_was_written)
{
	assert_true(is_like(SLICE_LITERAL("a\0b"), SLICE_LITERAL("%\0b")));
	assert_true(is_like(SLICE_LITERAL("a\0b"), SLICE_LITERAL("%a\0%")));
	assert_false(is_like(SLICE_LITERAL("a\0b"), SLICE_LITERAL("%ab")));
	assert_false(is_like(SLICE_EMPTY, SLICE_LITERAL("%a%")));
	assert_true(is_like(SLICE_LITERAL("a"), SLICE_LITERAL("%")));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(punctuation_joins_only_like_characters),
		cmocka_unit_test(each_ideograph_and_pictograph_is_a_word),
		cmocka_unit_test(folding_to_ascii_keeps_what_has_no_such_form),
		cmocka_unit_test(a_pattern_sees_text_as_it_was_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
