/* What the parser says about bad statements, and its limits. */
#include "base/buffer.h"
#include "cql/parser.h"
#include "support/check.h"
#include "support/simulate.h"

static struct arena arena;

static struct error *
parse(const char *text)
{
	struct ast_statement *statement;
	return cql_parse(&arena, slice_of_string(text), &statement);
}

TEST(an_error_gives_the_place_the_token_and_what_would_fit)
{
	assert_string_equal(parse("SELECT *\n /* é */ FORM t")->message,
			    "line 2:9 mismatched input 'FORM' expecting FROM "
			    "(SELECT *  /* é */ [FORM]...)");
	assert_string_equal(parse("DELETE a[1] FROM t USING TIMESTAMP")->message,
			    "line 1:34 no viable alternative at input '<EOF>' expecting an integer "
			    "or a bind marker (DELETE a[1] FROM t USING TIMESTAMP[])");
}

TEST(errors_name_the_cause)
{
	static const char *const cases[][2] = {
		{"", "'<EOF>' expecting SELECT, INSERT"},
		{"SELECT 'abc FROM t", "line 1:7 the string that starts here has no closing quote"},
		{"SELECT $$a FROM t", "no closing $$"},
		{"SELECT \"a FROM t", "the name that starts here"},
		{"SELECT * FROM t /* a", "no closing */"},
		{"SELECT 'a\xff' FROM t", "line 1:9 the statement is not valid UTF-8"},
		{"SELECT '\xed\xa0\x80' FROM t", "not valid UTF-8"},
		{"UPDATE t SET u.f = 1, u.g = 1, u.f = 2 WHERE k = 1",
		 "incompatible setting of column u"},
		{"SELECT * FROM t WHERE (c) IN (?, (1))", "expecting a bind marker"},
		{"SELECT * FROM t WHERE (c) IN ((1), ?)", "expecting '('"},
		{"USE ?", "Bind variables cannot be used for keyspace names"},
		{"ALTER TABLE t WITH comment = ?", "Bind variables are not supported in DDL"},
		{"ALTER TABLE t DROP a USING TIMESTAMP ?", "expecting an integer"},
		{"ALTER TABLE t ALTER a", "MASKED"},
		{"ALTER INDEX i", "at input 'INDEX'"},
		{"CREATE TABLE t (a vector<int, n>)", "expecting the vector's dimension"},
		{"GRANT SELECT, INSERT ON t TO r", "at input 'INSERT'"},
		{"SELECT * FROM k.?", "Bind variables cannot be used for table names"},
		{"CREATE KEYSPACE WITH durable_writes = true",
		 "no viable alternative at input 'WITH'"},
		{"ALTER TABLE t WITH comment = 'a' AND comment = 'b'", "Multiple definition"},
		{"ALTER TABLE t WITH caching = {'a': 1, 'a': 2}", "Multiple definition"},
		{"ALTER TABLE t WITH read_repair = NONE", "single quotes"},
		{"CREATE TABLE t (a frozen<text>)", "frozen<> is only allowed on collections"},
		{"CREATE TABLE t (a vector<int, 4294967296>)", "does not fit"},
		{"CREATE TYPE byte (a int)", "Invalid (reserved) user type name byte"},
		{"CREATE TYPE t (\"\" int)", "expecting a field name"},
		{"UPDATE t SET a = b + 1 WHERE k = 1", "form X = X +<value>"},
		{"UPDATE t SET a = [1] + b WHERE k = 1", "form X = <value> + X"},
		{"UPDATE t SET a = [], a[0] = 1 WHERE k = 1",
		 "Multiple incompatible setting of column a"},
		{"UPDATE t SET a = 1 WHERE k = 1 IF a IN null", "expecting '(' or a bind marker"},
		{"UPDATE t SET a = 1 WHERE k = 1 IF a[1] CONTAINS 1", "at input 'CONTAINS'"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(parse(cases[i][0]), ERROR_SYNTAX, cases[i][1]);

	struct ast_statement *statement;
	assert_error(cql_parse(&arena, SLICE_LITERAL("USE \"a\0b\""), &statement), ERROR_SYNTAX,
		     "NUL");
}

TEST(habits_of_sql_get_advice)
{
	static const char *const cases[][2] = {
		{"CREATE TABLE t (a timestamp without time zone)", "Leave out the time zone"},
		{"CREATE TABLE t (a timestamp with time zone)", "Leave out the time zone"},
		{"CREATE TABLE t (a varchar(20))", "no length or precision"},
		{"CREATE TABLE t (a numeric(10, 2))", "Use decimal"},
		{"CREATE TABLE t (a json)", "no JSON type"},
		{"CREATE TABLE t (a interval)", "Use duration"},
		{"CREATE TABLE t (a text[])", "list<type>"},
		{"CREATE TABLE t (a int NOT NULL)", "no constraints"},
		{"CREATE TABLE t (a int DEFAULT 1)", "no constraints"},
		{"CREATE TABLE t (a int, FOREIGN KEY (a) REFERENCES u)", "no foreign keys"},
		{"CREATE TABLE t (a int\n b int)", "comma missing"},
		{"CREATE TABLE t (a int, b int PRIMARY KEY (a, b))", "comma missing"},
		{"CREATE TABLE t (a int, from text)", "FROM is a reserved word"},
		{"CREATE DATABASE d", "KEYSPACE"},
		{"ALTER TABLE t ADD COLUMN a int", "no COLUMN keyword"},
		{"ALTER TABLE t DROP COLUMN a", "no COLUMN keyword"},
		{"SELECT * FROM a JOIN b ON a.x = b.x", "no JOIN"},
		{"SELECT * FROM a x LEFT JOIN b y", "no JOIN"},
		{"SELECT * FROM a, b", "no JOIN"},
		{"SELECT a b FROM t", "comma missing"},
		{"SELECT a, FROM t", "Remove the comma"},
		{"SELECT a::text FROM t", "CAST"},
		{"SELECT a-1 FROM t", "space after the minus"},
		{"DELETE FROM t WHERE k = 1 IF a = 1 OR a = 2", "OR only in the WHERE"},
		{"SELECT * FROM t WHERE a <> 1", "!="},
		{"SELECT * FROM t WHERE a = \"text\"", "single quotes"},
		{"SELECT * FROM t WHERE a = $1", "Bind markers"},
		{"SELECT * FROM t WHERE a IN (SELECT a FROM u)", "no subqueries"},
		{"SELECT * FROM t LIMIT 1 OFFSET 2", "no OFFSET"},
		{"INSERT INTO t VALUES (1)", "must name its columns"},
		{"INSERT INTO t (a) VALUES (1), (2)", "one row"},
		{"INSERT INTO t (a) VALUES (1) ON CONFLICT DO NOTHING", "IF NOT EXISTS"},
		{"DELETE FROM t", "TRUNCATE"},
		{"BEGIN;", "no transactions"},
		{"USE a; USE b", "one statement at a time"},
		{"SELECT `a` FROM t", "quoted with double quotes"},
		{"SELECT a || b FROM t", "joins text with +"},
		{"SELECT _id FROM t", "underscore needs double quotes"},
		{"SELECT a FROM t # all", "Comments start with --"},
		{"SELECT \u201ca\u201d FROM t", "outside ASCII"},
		{"SELECT a FROM t u WHERE a = 1", "no table aliases"},
		{"CREATE TABLE t (a double precision)", "double alone"},
		{"CREATE TABLE t (a int AUTO_INCREMENT)", "uuid"},
		{"ALTER TABLE t ADD a int, b int", "several columns in parentheses"},
		{"ALTER TABLE t RENAME TO u", "cannot be renamed"},
		{"ALTER TABLE t WITH cdc = true, comment = ''", "joined with AND"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error(parse(cases[i][0]), ERROR_SYNTAX, cases[i][1]);
}

/** @shape is the start, what opens a level, the core, what closes a level, and the end. */
static const char *
repeat(const char *const shape[5], size_t times)
{
	struct buffer text = buffer_in(&arena);
	for (size_t part = 0; part < 5; part++)
		for (size_t i = 0; i < (part % 2 ? times : 1); i++)
			buffer_put_string(&text, shape[part]);
	return buffer_string(&text);
}

/* On a fiber, whose stack must hold the deepest statement. */
FIBER_TEST(every_kind_of_nesting_stops_at_the_limit)
{
	static const char *const shapes[][5] = {
		{"SELECT ", "(", "a", ")", " FROM t"},
		{"SELECT ", "f(", "a", ")", " FROM t"},
		{"SELECT ", "CAST(", "a", " AS int)", " FROM t"},
		{"SELECT ", "(int)", "a", "", " FROM t"},
		{"SELECT ", "- ", "a", "", " FROM t"},
		{"SELECT ", "", "a", " + a", " FROM t"},
		{"SELECT ", "", "a", " * a", " FROM t"},
		{"SELECT ", "", "a", ".f", " FROM t"},
		{"SELECT ", "", "a", "[1]", " FROM t"},
		{"INSERT INTO t (a) VALUES (", "[", "1", "]", ")"},
		{"INSERT INTO t (a) VALUES (", "{1, ", "1", "}", ")"},
		{"INSERT INTO t (a) VALUES (", "{f: ", "1", "}", ")"},
		{"SELECT * FROM t WHERE ", "(", "a IS NOT NULL", ")", ""},
		{"CREATE TYPE t (a ", "list<", "int", ">", ")"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		assert_ok(parse(repeat(shapes[i], CQL_NESTING_MAX)));
		assert_error(parse(repeat(shapes[i], CQL_NESTING_MAX + 1)), ERROR_SYNTAX,
			     "100 levels");
		assert_error(parse(repeat(shapes[i], 20000)), ERROR_SYNTAX, "100 levels");
	}
}

TEST(markers_stop_at_what_the_protocol_can_bind)
{
	static const char *const shape[5] = {"SELECT * FROM t WHERE k IN (?", ",?", "", "", ")"};
	assert_ok(parse(repeat(shape, CQL_MARKERS_MAX - 1)));
	assert_error(parse(repeat(shape, CQL_MARKERS_MAX)), ERROR_INVALID, "Too many markers");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_gives_the_place_the_token_and_what_would_fit),
		cmocka_unit_test(errors_name_the_cause),
		cmocka_unit_test(habits_of_sql_get_advice),
		cmocka_unit_test(every_kind_of_nesting_stops_at_the_limit),
		cmocka_unit_test(markers_stop_at_what_the_protocol_can_bind),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	arena_free(&arena);
	return failed;
}
