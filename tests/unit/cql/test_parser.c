/* The trees that valid statements give. */
#include "cql/parser.h"
#include "cql/print.h"
#include "support/check.h"

static struct arena arena;

static struct ast_statement *
parse(const char *text, enum ast_statement_kind kind)
{
	struct ast_statement *statement;
	assert_ok(cql_parse(&arena, slice_of_string(text), &statement));
	assert_int_equal(statement->kind, kind);
	return statement;
}

static struct ast_expr *
term(const char *text)
{
	struct ast_expr *expr;
	assert_ok(cql_parse_term(&arena, slice_of_string(text), &expr));
	return expr;
}

static struct ast_expr *
selector(const char *text)
{
	struct ast_statement *select =
		parse(arena_printf(&arena, "SELECT %s FROM t", text), AST_SELECT);
	assert_int_equal(select->select.selectors.count, 1);
	return select->select.selectors.items[0].expr;
}

#define assert_prints(expr, text) assert_string_equal(cql_expr_text(&arena, expr), text)

TEST(constants_get_their_kind_and_text)
{
	static const struct {
		const char *written;
		enum ast_constant_kind kind;
		const char *text; /* NULL if as written. */
	} cases[] = {
		{"'it''s'", AST_CONSTANT_STRING, "it's"},
		{"''", AST_CONSTANT_STRING, ""},
		{"$$a '' -- b$$", AST_CONSTANT_STRING, "a '' -- b"},
		{"/* a */ -12 // b", AST_CONSTANT_INTEGER, "-12"},
		{"1.", AST_CONSTANT_FLOAT},
		{"-1.5E+3", AST_CONSTANT_FLOAT},
		{"1e5", AST_CONSTANT_FLOAT},
		{"-nan", AST_CONSTANT_FLOAT, "NaN"},
		{"-INFINITY", AST_CONSTANT_FLOAT, "-Infinity"},
		{"TrUe", AST_CONSTANT_BOOLEAN, "true"},
		{"FALSE", AST_CONSTANT_BOOLEAN, "false"},
		{"0x", AST_CONSTANT_HEX},
		{"0XcAfE1", AST_CONSTANT_HEX},
		{"123e4567-e89b-12d3-a456-426614174000", AST_CONSTANT_UUID},
		{"abcdefAB-e89b-12d3-a456-426614174000", AST_CONSTANT_UUID},
		{"1234567d-e89b-12d3-a456-426614174000", AST_CONSTANT_UUID},
		{"-1y2mo3w4d5h6m7s8ms9us1µs2ns", AST_CONSTANT_DURATION},
		{"P1Y2M3DT4H5M6S", AST_CONSTANT_DURATION},
		{"-PT5M", AST_CONSTANT_DURATION},
		{"P2W", AST_CONSTANT_DURATION},
		{"P0001-02-03T04:05:06", AST_CONSTANT_DURATION},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ast_expr *constant = term(cases[i].written);
		assert_int_equal(constant->kind, AST_EXPR_CONSTANT);
		assert_int_equal(constant->constant, cases[i].kind);
		assert_slice_equal(constant->text,
				   slice_of_string(cases[i].text ?: cases[i].written));
	}
}

TEST(names_fold_unless_quoted)
{
	assert_string_equal(selector("MiXed_1")->name.name, "mixed_1");
	assert_string_equal(selector("\"Sel\"\"ect é\"")->name.name, "Sel\"ect é");
	const char *lookalikes[] = {"p1d",     "P1Dx",	   "P",	   "PT",       "nancy",
				    "trueish", "abcdefab", "json", "distinct", "ttl",
				    "count",   "as",	   "key",  "cast"};
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++)
		assert_int_equal(selector(lookalikes[i])->kind, AST_EXPR_COLUMN);
}

TEST(operators_bind_as_in_arithmetic)
{
	struct ast_expr *difference = selector("a - b - c * -d % 2");
	assert_int_equal(difference->symbol, '-');
	assert_prints(difference->operands.items[0], "a - b");
	struct ast_expr *remainder = difference->operands.items[1];
	assert_int_equal(remainder->symbol, '%');
	assert_prints(remainder->operands.items[0], "c * -d");
	assert_int_equal(selector("-u.f")->kind, AST_EXPR_NEGATE);
}

TEST(expressions_get_their_kind)
{
	static const struct {
		const char *text;
		enum ast_expr_kind kind;
		bool is_term;
	} cases[] = {
		{"NULL", AST_EXPR_NULL, true},
		{"[]", AST_EXPR_LIST, true},
		{"{}", AST_EXPR_SET, true},
		{"{1, 2}", AST_EXPR_SET, true},
		{"{'a': [1], ?: :b}", AST_EXPR_MAP, true},
		{"{now(): 1}", AST_EXPR_MAP, true},
		{"{a: 1, \"B\": {c: :d}}", AST_EXPR_USER_TYPE, true},
		{"(1)", AST_EXPR_TUPLE, true},
		{"('a', (2, 3))", AST_EXPR_TUPLE, true},
		{"(int)?", AST_EXPR_TYPE_HINT, true},
		{"(map<text, frozen<ks.u>>){}", AST_EXPR_TYPE_HINT, true},
		{"(vector<float, 2>)[1, 2]", AST_EXPR_TYPE_HINT, true},
		{"('Int32Type')1", AST_EXPR_TYPE_HINT, true},
		{"system.now()", AST_EXPR_CALL, true},
		{"token(1, 2)", AST_EXPR_CALL, true},
		{"CAST(1 AS text)", AST_EXPR_CAST, true},
		{"- 1", AST_EXPR_NEGATE, true},
		{"{a: 1, 2: b}", AST_EXPR_MAP},
		{"(a) - b", AST_EXPR_ARITHMETIC},
		{"(int)a", AST_EXPR_TYPE_HINT},
		{"count(*)", AST_EXPR_COUNT_ROWS},
		{"count(a)", AST_EXPR_CALL},
		{"writetime(m['k'])", AST_EXPR_WRITETIME},
		{"maxwritetime(u.f)", AST_EXPR_MAXWRITETIME},
		{"ttl(a)", AST_EXPR_TTL},
		{"f(a).b.c", AST_EXPR_FIELD},
		{"m[1][2]", AST_EXPR_ELEMENT},
		{"s[1..2]", AST_EXPR_SLICE},
		{"s[1...2]", AST_EXPR_SLICE},
		{"s[..2]", AST_EXPR_SLICE},
		{"s[1..]", AST_EXPR_SLICE},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(selector(cases[i].text)->kind, cases[i].kind);
		assert_prints(selector(cases[i].text), cases[i].text);
		if (cases[i].is_term)
			assert_int_equal(term(cases[i].text)->kind, cases[i].kind);
	}
}

TEST(select_keeps_every_clause)
{
	struct ast_statement *statement = parse(
		"select json distinct a as b, json from Ks.\"T\" where k = ? group by k, f(c) "
		"order by c desc, v ann of [1] per partition limit :n limit 3 allow filtering;;",
		AST_SELECT);
	struct ast_select *select = &statement->select;
	assert_string_equal(statement->name.keyspace, "ks");
	assert_string_equal(statement->name.name, "T");
	assert_true(select->json && select->distinct && select->allow_filtering);
	assert_string_equal(select->selectors.items[0].alias, "b");
	assert_prints(select->selectors.items[1].expr, "json");
	assert_prints(select->group_by.items[1], "f(c)");
	assert_true(select->order_by.items[0].descending);
	assert_prints(select->order_by.items[1].nearest_to, "[1]");
	assert_prints(select->limit, "3");
	assert_int_equal(statement->markers.count, 2);
	assert_ptr_equal(statement->markers.items[1], select->per_partition_limit);
	assert_int_equal(select->per_partition_limit->marker_index, 1);
	assert_false(parse("SELECT json AS j FROM t", AST_SELECT)->select.json);
}

TEST(relations_read_back)
{
	const char *relations[] = {
		"a != 1",
		"a IN ()",
		"a IN (1, ?)",
		"a IN :all",
		"a CONTAINS 1",
		"a CONTAINS KEY 1",
		"a LIKE 'x%'",
		"a IS NOT NULL",
		"m['k'] = 1",
		"token(a, b) >= ?",
		"(a, b) < (1, 2)",
		"(a) <= ?",
		"(a, b) IN ((1, 2))",
		"(a, b) IN (?, ?)",
		"(a, b) IN ?",
		"expr(i, 'q')",
	};
	for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
		const char *text = arena_printf(&arena, "SELECT * FROM t WHERE %s AND ((%s))",
						relations[i], relations[i]);
		ast_relations *where = &parse(text, AST_SELECT)->select.where;
		assert_int_equal(where->count, 2);
		vec_for_each(relation, where)
			assert_string_equal(cql_relation_text(&arena, relation), relations[i]);
	}
}

TEST(assignments_get_their_kind)
{
	static const struct {
		const char *text;
		enum ast_assignment_kind kind;
		const char *value;
	} cases[] = {
		{"c = 1 + f(2)", AST_ASSIGN_SET, "1 + f(2)"},
		{"c[0] = 1, c[1] = 2", AST_ASSIGN_SET, "1"},
		{"c.f = null, c.g = 1, d.f = 1", AST_ASSIGN_SET, "NULL"},
		{"c = c + 1 + 2", AST_ASSIGN_ADD, "1 + 2"},
		{"c = c -1", AST_ASSIGN_ADD, "-1"},
		{"c += {1}, c -= {2}", AST_ASSIGN_ADD, "{1}"},
		{"c = c - ?", AST_ASSIGN_SUBTRACT, "?"},
		{"c -= 1", AST_ASSIGN_SUBTRACT, "1"},
		{"c = [1] + c", AST_ASSIGN_PREPEND, "[1]"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text =
			arena_printf(&arena, "UPDATE t SET %s WHERE k = 1", cases[i].text);
		struct ast_assignment *first = parse(text, AST_UPDATE)->modify.assignments.items;
		assert_int_equal(first->kind, cases[i].kind);
		assert_prints(first->value, cases[i].value);
	}
}

TEST(a_batch_numbers_markers_across_its_statements)
{
	struct ast_statement *batch = parse(
		"BEGIN UNLOGGED BATCH USING TIMESTAMP ? "
		"INSERT INTO t (a, b) VALUES (?, 2) IF NOT EXISTS USING TTL 5 AND TIMESTAMP 6; "
		"INSERT INTO t JSON '{}' DEFAULT UNSET "
		"UPDATE t USING TTL 1 SET a = 1 WHERE k = 1 IF exists = 1 AND u.f IN (1) "
		"DELETE a, m[?], u.f FROM t USING TIMESTAMP -1 WHERE k = 1 IF EXISTS; "
		"APPLY BATCH",
		AST_BATCH);
	struct ast_statement **members = batch->batch.statements.items;
	assert_int_equal(batch->batch.kind, AST_BATCH_UNLOGGED);
	assert_int_equal(batch->batch.statements.count, 4);
	assert_true(members[0]->if_not_exists);
	assert_prints(members[0]->modify.using.ttl, "5");
	assert_prints(members[0]->modify.using.timestamp, "6");
	assert_true(members[1]->modify.default_unset);
	assert_false(members[2]->if_exists);
	assert_string_equal(members[2]->modify.conditions.items[1].target.field, "f");
	assert_true(members[3]->if_exists);
	assert_int_equal(members[3]->modify.deletions.items[1].element->marker_index, 2);
}

TEST(create_table_keeps_columns_key_and_options)
{
	struct ast_statement *create = parse(
		"CREATE COLUMNFAMILY IF NOT EXISTS t (a int, b frozen<list<frozen<u>>>, c date, "
		"s text STATIC MASKED WITH mask_inner(1, 2), PRIMARY KEY ((a, b), c),) WITH "
		"CLUSTERING ORDER BY (c DESC) AND COMPACT STORAGE AND comment = 'x' AND "
		"caching = {'keys': 'ALL', 'rows_per_partition': 10}",
		AST_CREATE_TABLE);
	struct ast_definition *table = &create->definition;
	assert_true(create->if_not_exists && table->compact_storage);
	assert_string_equal(cql_type_text(&arena, table->columns.items[1].type),
			    "frozen<list<frozen<u>>>");
	assert_true(table->columns.items[3].is_static && table->columns.items[3].mask != NULL);
	assert_int_equal(table->key.partition.count, 2);
	assert_string_equal(table->key.clustering.items[0], "c");
	assert_true(table->clustering_order.items[0].descending);
	assert_string_equal(table->options.items[0].value, "x");
	assert_string_equal(table->options.items[1].entries.items[1].value, "10");
}

TEST(alter_statements_get_their_action)
{
	static const struct {
		const char *text;
		enum ast_alter_action action;
		bool lenient;
	} cases[] = {
		{"ADD IF NOT EXISTS (a int, b set<int> STATIC)", AST_ALTER_ADD, true},
		{"ADD column int STATIC", AST_ALTER_ADD},
		{"DROP IF EXISTS (a, b) USING TIMESTAMP 1", AST_ALTER_DROP, true},
		{"DROP compact", AST_ALTER_DROP},
		{"DROP COMPACT STORAGE", AST_ALTER_DROP_COMPACT},
		{"RENAME a TO b AND c TO d", AST_ALTER_RENAME},
		{"ALTER a TYPE blob", AST_ALTER_COLUMN_TYPE},
		{"ALTER IF EXISTS a MASKED WITH DEFAULT", AST_ALTER_COLUMN_MASK, true},
		{"ALTER a MASKED WITH mask_null()", AST_ALTER_COLUMN_MASK},
		{"ALTER a DROP MASKED", AST_ALTER_COLUMN_MASK},
		{"WITH comment = key", AST_ALTER_OPTIONS},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = arena_printf(&arena, "ALTER TABLE t %s", cases[i].text);
		struct ast_alter *alter = &parse(text, AST_ALTER_TABLE)->alter;
		assert_int_equal(alter->action, cases[i].action);
		assert_int_equal(alter->lenient, cases[i].lenient);
	}
}

TEST(other_statements_get_their_kind_and_name)
{
	static const struct {
		const char *text;
		enum ast_statement_kind kind;
	} cases[] = {
		{"USE x", AST_USE},
		{"TRUNCATE TABLE k.x", AST_TRUNCATE},
		{"CREATE SCHEMA x WITH replication = {}", AST_CREATE_KEYSPACE},
		{"ALTER KEYSPACE IF EXISTS x WITH durable_writes = false", AST_ALTER_KEYSPACE},
		{"DROP KEYSPACE IF EXISTS x", AST_DROP_KEYSPACE},
		{"DROP TABLE x", AST_DROP_TABLE},
		{"CREATE TYPE k.x (a int, b text,)", AST_CREATE_TYPE},
		{"ALTER TYPE x RENAME IF EXISTS a TO b", AST_ALTER_TYPE},
		{"DROP TYPE x", AST_DROP_TYPE},
		{"CREATE CUSTOM INDEX i ON x (keys(m)) USING 'sai' WITH options = {}",
		 AST_CREATE_INDEX},
		{"CREATE INDEX IF NOT EXISTS ON x (values)", AST_CREATE_INDEX},
		{"DROP INDEX k.x", AST_DROP_INDEX},
		{"CREATE MATERIALIZED VIEW x AS SELECT * FROM t WHERE a IS NOT NULL PRIMARY KEY "
		 "(a)",
		 AST_CREATE_VIEW},
		{"ALTER MATERIALIZED VIEW x WITH comment = ''", AST_ALTER_VIEW},
		{"DROP MATERIALIZED VIEW x", AST_DROP_VIEW},
		{"DESC ONLY KEYSPACE x WITH INTERNALS", AST_DESCRIBE},
		{"DESCRIBE tables.x", AST_DESCRIBE},
		{"DESCRIBE TYPE k.x", AST_DESCRIBE},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(parse(cases[i].text, cases[i].kind)->name.name, "x");
	assert_string_equal(parse("DROP TRIGGER a ON t", AST_UNSUPPORTED)->unsupported, "Triggers");
	parse("CREATE OR REPLACE FUNCTION f() AS $$ ; $$", AST_UNSUPPORTED);
	parse("ADD IDENTITY 'i' TO ROLE r", AST_UNSUPPORTED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constants_get_their_kind_and_text),
		cmocka_unit_test(names_fold_unless_quoted),
		cmocka_unit_test(operators_bind_as_in_arithmetic),
		cmocka_unit_test(expressions_get_their_kind),
		cmocka_unit_test(select_keeps_every_clause),
		cmocka_unit_test(relations_read_back),
		cmocka_unit_test(assignments_get_their_kind),
		cmocka_unit_test(a_batch_numbers_markers_across_its_statements),
		cmocka_unit_test(create_table_keeps_columns_key_and_options),
		cmocka_unit_test(alter_statements_get_their_action),
		cmocka_unit_test(other_statements_get_their_kind_and_name),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);
	arena_free(&arena);
	return failed;
}
