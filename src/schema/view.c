#include "schema/view.h"

#include "base/text_codec.h"

void
view_definition_write(struct buffer *out, const struct view_definition *view)
{
	buffer_put_uuid(out, view->base);
	buffer_put_u8(out, view->has_all_columns);
	buffer_put_varint(out, view->key_column);
	buffer_put_text(out, view->where);
	buffer_put_varint(out, view->test_count);
	for (size_t i = 0; i < view->test_count; i++) {
		const struct view_test *test = &view->tests[i];
		buffer_put_varint(out, test->first);
		buffer_put_varint(out, test->width);
		buffer_put_u8(out, (uint8_t)test->admits);
		buffer_put_varint(out, test->tuple_count * test->width);
		for (size_t j = 0; j < test->tuple_count * test->width; j++)
			buffer_put_sized(out, test->values[j]);
	}
}

static struct view_test
read_test(struct reader *in, struct arena *arena)
{
	struct view_test test = {(uint32_t)reader_varint(in)};
	test.width = (uint32_t)reader_varint(in);
	test.admits = reader_u8(in);
	size_t count = reader_count(in);
	struct slice *values = arena_array(arena, struct slice, count);
	for (size_t i = 0; i < count; i++)
		values[i] = arena_copy(arena, reader_sized(in));
	test.values = values;
	if (test.width == 0 || count % test.width != 0)
		reader_fail(in);
	else
		test.tuple_count = count / test.width;
	return test;
}

const struct view_definition *
view_definition_read(struct reader *in, struct arena *arena)
{
	struct view_definition *view = arena_new(arena, struct view_definition);
	view->base = reader_uuid(in);
	view->has_all_columns = reader_u8(in);
	view->key_column = (uint32_t)reader_varint(in);
	view->where = reader_text(in, arena);
	view->test_count = reader_count(in);
	struct view_test *tests = arena_array(arena, struct view_test, view->test_count);
	for (size_t i = 0; i < view->test_count; i++)
		tests[i] = read_test(in, arena);
	view->tests = tests;
	return view;
}
