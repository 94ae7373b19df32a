#include "base/vec.h"
#include "schema/change.h"
#include "schema/role.h"
#include "support/check.h"
#include "types/type_name.h"

/* A schema that changes step by step, with the differences that the last step made. */
struct history {
	struct arena arena;
	struct buffer change;
	const struct schema *previous;
	const struct schema *schema;
	struct buffer differences;
};

static void
note_difference(void *context, const struct schema_difference *difference)
{
	buffer_printf(context, "%s %s %s;", difference->change, difference->target,
		      difference->name ? difference->name : difference->keyspace);
}

static struct error *
commit(struct history *history)
{
	struct slice change = buffer_slice(&history->change);
	history->change.len = history->differences.len = 0;
	const struct schema *next;
	TRY(schema_apply(&history->arena, history->schema, change, history->schema->position + 1,
			 &next));
	schema_compare(history->schema, next, note_difference, &history->differences);
	schema_unref(history->previous);
	history->previous = history->schema;
	history->schema = next;
	return NULL;
}

static void
put_table(struct history *history, const char *name, const char *columns)
{
	struct table_draft draft = table_draft_describe(&history->arena, "ks", name, columns);
	schema_put_table(&history->change, &draft);
}

static void
begin(struct history *history)
{
	*history = (struct history){.schema = schema_new()};
	schema_put_keyspace(&history->change, "ks", (struct option_map){0}, true);
	put_table(history, "a", "k int key, v text");
	put_table(history, "b", "k int key, v map<int, frozen<list<text>>>");
	assert_ok(commit(history));
}

static void
end(struct history *history)
{
	schema_unref(history->previous);
	schema_unref(history->schema);
	buffer_free(&history->change);
	buffer_free(&history->differences);
	arena_free(&history->arena);
}

TEST(columns_come_in_select_order)
{
	SCOPED(table_release)
	const struct table *table = table_describe(
		"system", "local", "z int, y int key, d int desc, s int static, x int key, a int");
	const char *expected[] = {"y", "x", "d", "s", "a", "z"};
	for (uint32_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(table->columns[i].name, expected[i]);
		assert_ptr_equal(table_column(table, expected[i]), &table->columns[i]);
		assert_ptr_equal(table_column_by_id(table, table->columns[i].id),
				 &table->columns[i]);
	}
	assert_null(table_column(table, "b"));
	assert_int_equal(table->columns[1].position, 1);
	assert_true(table->columns[2].descending);
	assert_string_equal(uuid_format(table->id).text, "7ad54392-bcdd-35a6-8417-4e047860b377");
}

TEST(only_changed_tables_are_new)
{
	SCOPED(end) struct history history;
	begin(&history);
	struct table_draft draft =
		table_draft_of(&history.arena, schema_table(history.schema, "ks", "a"));
	table_draft_drop_column(&draft, "v", 7);
	table_draft_add_column(&draft, "v", type_native(TYPE_TEXT), COLUMN_REGULAR);
	schema_put_table(&history.change, &draft);
	assert_ok(commit(&history));
	assert_string_equal(buffer_string(&history.differences), "UPDATED TABLE a;");
	assert_ptr_equal(schema_table(history.schema, "ks", "b"),
			 schema_table(history.previous, "ks", "b"));
	const struct table *altered = schema_table_by_id(history.schema, draft.id);
	assert_int_equal(altered->generation, 1);
	assert_true(table_column_is_dropped(altered, 1));
	assert_int_equal(table_column(altered, "v")->id, 2);
	assert_int_equal(table_dropped_column(altered, "v")->dropped_at, 7);

	schema_truncate_table(&history.change, draft.id);
	assert_ok(commit(&history));
	assert_int_equal(history.differences.len, 0);
	assert_int_equal(schema_table(history.schema, "ks", "a")->generation, 3);

	schema_drop_keyspace(&history.change, "ks");
	assert_ok(commit(&history));
	assert_string_equal(buffer_string(&history.differences),
			    "DROPPED TABLE a;DROPPED TABLE b;DROPPED KEYSPACE ks;");
	assert_null(schema_table_by_id(history.schema, draft.id));
}

TEST(an_altered_type_reaches_its_users)
{
	SCOPED(end) struct history history;
	begin(&history);
	struct arena *arena = &history.arena;
	const char *names[] = {"x", "y"};
	const struct type *fields[] = {type_native(TYPE_INT), type_native(TYPE_TEXT)};
	const struct type *inner = type_udt(arena, "ks", "inner", names, fields, 1, false);
	const struct type *frozen = type_freeze(arena, inner);
	const struct type *outer = type_udt(arena, "ks", "outer", names, &frozen, 1, false);
	struct table_draft draft = table_draft_describe(arena, "ks", "c", "k int key");
	table_draft_add_column(&draft, "v", outer, COLUMN_REGULAR);
	schema_put_type(&history.change, inner);
	schema_put_type(&history.change, outer);
	schema_put_table(&history.change, &draft);
	assert_ok(commit(&history));

	schema_put_type(&history.change, type_udt(arena, "ks", "inner", names, fields, 2, false));
	assert_ok(commit(&history));
	assert_string_equal(buffer_string(&history.differences),
			    "UPDATED TYPE inner;UPDATED TYPE outer;UPDATED TABLE c;");
	const struct type *used = schema_table(history.schema, "ks", "c")->columns[1].type;
	assert_int_equal(used->parameters[0]->parameter_count, 2);
	assert_true(used->parameters[0]->frozen);
}

TEST(a_change_that_does_not_fit_is_refused_whole)
{
	SCOPED(end) struct history history;
	begin(&history);
	put_table(&history, "c", "k int key");
	struct table_draft twin = table_draft_describe(&history.arena, "ks", "d", "k int key");
	twin.name = "a";
	schema_put_table(&history.change, &twin);
	assert_error(commit(&history), ERROR_INVALID, "Another table");
	assert_null(schema_table(history.schema, "ks", "c"));
}

static void
put_roles(struct history *history)
{
	struct name_list staff = name_list_with(&history->arena, (struct name_list){0}, "staff");
	schema_put_protection(&history->change, &(struct protection){PROTECTION_LOGINS, {7}});
	schema_put_role(&history->change, &(struct role_definition){"staff", ""});
	schema_put_role(&history->change,
			&(struct role_definition){"ann", "hash", false, true, staff});
	schema_put_grant(&history->change, "ann",
			 (struct grant){resource_table("ks", "a"), PERMISSION_SELECT});
	schema_put_grant(&history->change, "ann",
			 (struct grant){resource_role("staff"), PERMISSION_DROP});
	assert_ok(commit(history));
}

TEST(no_two_roles_share_an_id_and_an_older_schema_keeps_its_grants)
{
	SCOPED(end) struct history history;
	begin(&history);
	put_roles(&history);
	uint64_t ann = schema_role(history.schema, "ann")->id;
	uint64_t staff = schema_role(history.schema, "staff")->id;
	assert_int_not_equal(ann, staff);

	schema_drop_keyspace(&history.change, "ks");
	schema_drop_role(&history.change, "staff");
	schema_put_role(&history.change, &(struct role_definition){"staff", ""});
	assert_ok(commit(&history));
	const struct role *before = schema_role(history.previous, "ann");
	const struct role *after = schema_role(history.schema, "ann");
	assert_int_not_equal(schema_role(history.schema, "staff")->id, staff);
	assert_int_equal(after->id, ann);
	assert_int_equal(after->grants.count + after->definition.member_of.count, 0);
	assert_int_equal(before->grants.count + before->definition.member_of.count, 3);
}

TEST(a_schema_survives_encoding_and_damage_is_refused)
{
	SCOPED(end) struct history history;
	begin(&history);
	put_roles(&history);
	struct buffer bytes = buffer_in(&history.arena), again = buffer_in(&history.arena);
	schema_write(&bytes, history.schema);
	SCOPED(schema_release) const struct schema *copy = NULL;
	assert_ok(schema_read(&history.arena, buffer_slice(&bytes), history.schema, &copy));
	schema_write(&again, copy);
	assert_slice_equal(buffer_slice(&bytes), buffer_slice(&again));
	assert_ptr_equal(copy->tables[1], history.schema->tables[1]);

	size_t refused = 0;
	for (size_t i = 0; i < bytes.len; i++) {
		bytes.data[i] ^= 0x55;
		SCOPED(schema_release) const struct schema *damaged = NULL;
		refused +=
			schema_read(&history.arena, buffer_slice(&bytes), NULL, &damaged) != NULL;
		bytes.data[i] ^= 0x55;
	}
	assert_in_range(refused, 20, bytes.len);
}

TEST(options_are_parsed_for_the_layers_below)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table_options options = table_options_default;
	option_map_set(&arena, &options.compaction, "enabled", "false");
	option_map_set(&arena, &options.compaction, "min_threshold", "6");
	option_map_set(&arena, &options.compression, "class", "ZstdCompressor");
	options.speculative_retry = "MAX(95.5p,20ms)";
	struct storage_options storage = storage_options_parse(&options);
	assert_false(storage.compaction_enabled);
	assert_int_equal(storage.min_threshold, 6);
	assert_int_equal(storage.compression, COMPRESSION_ZSTD);
	struct coordination_options coordination = coordination_options_parse(&options);
	assert_int_equal(coordination.speculation, SPECULATE_MAX);
	assert_true(coordination.speculation_percentile == 95.5);
	assert_true(coordination.speculation_delay_ms == 20);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_come_in_select_order),
		cmocka_unit_test(only_changed_tables_are_new),
		cmocka_unit_test(an_altered_type_reaches_its_users),
		cmocka_unit_test(a_change_that_does_not_fit_is_refused_whole),
		cmocka_unit_test(no_two_roles_share_an_id_and_an_older_schema_keeps_its_grants),
		cmocka_unit_test(a_schema_survives_encoding_and_damage_is_refused),
		cmocka_unit_test(options_are_parsed_for_the_layers_below),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
