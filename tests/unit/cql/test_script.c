/* Cutting scripts into statements. */
#include "cql/script.h"
#include "support/check.h"

static void
assert_next(struct cql_script *script, const char *text, size_t line, bool terminated)
{
	struct cql_script_statement statement;
	assert_true(cql_script_next(script, &statement));
	assert_slice_equal(statement.text, slice_of_string(text));
	assert_int_equal(statement.line, line);
	assert_int_equal(statement.terminated, terminated);
}

TEST(only_bare_semicolons_outside_batches_end_a_statement)
{
	struct cql_script script = {
		.rest = SLICE_LITERAL(
			"-- it's; a comment\n;USE \"a;\";;\n"
			"SELECT ';'';', $$;\n$$ /* ; */ FROM t;\n"
			"begin batch DELETE a; DELETE b; apply batch; BEGIN; USE b // end"),
		.line = 1,
	};
	assert_next(&script, "USE \"a;\";", 2, true);
	assert_next(&script, "SELECT ';'';', $$;\n$$ /* ; */ FROM t;", 3, true);
	assert_next(&script, "begin batch DELETE a; DELETE b; apply batch;", 5, true);
	assert_next(&script, "BEGIN;", 5, true);
	assert_next(&script, "USE b", 5, false);
	struct cql_script_statement statement;
	assert_false(cql_script_next(&script, &statement));
}

TEST(what_is_never_closed_takes_the_rest)
{
	const char *texts[] = {"SELECT 'a; USE b;", "/* a; USE b;", "BEGIN BATCH DELETE a; USE b;"};
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct cql_script script = {.rest = slice_of_string(texts[i]), .line = 1};
		assert_next(&script, texts[i], 1, false);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_bare_semicolons_outside_batches_end_a_statement),
		cmocka_unit_test(what_is_never_closed_takes_the_rest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
