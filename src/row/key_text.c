#include "row/key_text.h"

#include "types/literal.h"

/** The text up to the next colon that has no backslash before it; NULL after the last. */
static const char *
next_component(struct arena *arena, const char **rest)
{
	if (*rest == NULL)
		return NULL;
	struct buffer component = buffer_in(arena);
	const char *at = *rest;
	for (; *at != '\0' && *at != ':'; at++) {
		at += at[0] == '\\' && at[1] == ':';
		buffer_put_u8(&component, (uint8_t)*at);
	}
	*rest = *at == ':' ? at + 1 : NULL;
	return buffer_string(&component);
}

struct error *
partition_parse(struct arena *arena, enum partitioner partitioner, const struct table *table,
		const char *text, struct slice *partition)
{
	uint32_t count = table->partition_key_count;
	struct slice *values = arena_array(arena, struct slice, count);
	for (uint32_t index = 0; index < count; index++) {
		const struct column *column = &table->columns[index];
		const char *component = count == 1 ? text : next_component(arena, &text);
		if (component == NULL || (count > 1 && index == count - 1 && text != NULL))
			return error_invalid(arena,
					     "the partition key of %s.%s has %u parts; put colons "
					     "between them, and write \\: for a colon in one",
					     table->keyspace, table->name, count);
		if (column->type->parameter_count > 0)
			return error_invalid(arena, "key column %s is not of a native type",
					     column->name);
		TRY(value_parse(arena, column->type, slice_of_string(component), &values[index]));
	}
	return partition_encode(arena, partitioner, table, values, partition);
}

const char *
partition_text(struct arena *arena, enum partitioner partitioner, const struct table *table,
	       struct slice partition)
{
	struct buffer out = buffer_in(arena), part = buffer_in(arena);
	struct slice *values = arena_array(arena, struct slice, table->partition_key_count);
	if (!partition_decode(partitioner, table, partition, values))
		return NULL;
	for (uint32_t index = 0; index < table->partition_key_count; index++) {
		part.len = 0;
		value_put_text(&part, table->columns[index].type, values[index]);
		buffer_put_string(&out, index > 0 ? ":" : "");
		for (size_t at = 0; at < part.len; at++) {
			buffer_put_string(
				&out,
				part.data[at] == ':' && table->partition_key_count > 1 ? "\\" : "");
			buffer_put_u8(&out, part.data[at]);
		}
	}
	return buffer_string(&out);
}
