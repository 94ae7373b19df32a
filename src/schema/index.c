#include "base/text_codec.h"
#include "schema/table.h"
#include "types/type_name.h"

const struct table_index *
table_index_by_id(const struct table *table, uint32_t id)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (table->indexes[i].id == id)
			return &table->indexes[i];
	return NULL;
}

const struct table_index *
table_index_named(const struct table *table, const char *name)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (strcmp(table->indexes[i].name, name) == 0)
			return &table->indexes[i];
	return NULL;
}

const char *
table_index_target(struct arena *arena, const struct table *table, const struct table_index *index)
{
	static const char *const words[] = {"full", "values", "keys", "entries"};
	const struct column *column = table_column_by_id(table, index->column);
	const char *name = identifier_quote(arena, column->name);
	return type_is_collection(column->type)
		       ? arena_printf(arena, "%s(%s)", words[index->part], name)
		       : name;
}

void
table_index_write(struct buffer *out, const struct table_index *index)
{
	buffer_put_text(out, index->name);
	buffer_put_varint(out, index->id);
	buffer_put_varint(out, index->column);
	buffer_put_u8(out, (uint8_t)index->part);
	buffer_put_u8(out, (uint8_t)index->dialect);
	buffer_put_u8(out, (uint8_t)index->method);
	buffer_put_u8(out, (uint8_t)index->partitioner);
	buffer_put_u8(out, (uint8_t)index->analysis.tokenizer);
	buffer_put_varint(out, index->analysis.filters);
	buffer_put_varint(out, index->analysis.delimiter);
	buffer_put_text(out, index->analysis.stemmer ?: "");
	option_map_write(out, index->options);
	if (index->method != METHOD_VECTORS)
		return;
	buffer_put_u8(out, (uint8_t)index->vectors.similarity);
	buffer_put_le16(out, (uint16_t)index->vectors.connections);
	buffer_put_le16(out, (uint16_t)index->vectors.build_beam);
	buffer_put_u8(out, index->vectors.favours_recall);
}

static struct vector_rules
read_vector_rules(struct reader *in)
{
	struct vector_rules rules = {reader_u8_up_to(in, SIMILARITY_EUCLIDEAN)};
	rules.connections = reader_le16(in);
	rules.build_beam = reader_le16(in);
	rules.favours_recall = reader_u8(in);
	if (rules.connections - 1 >= VECTOR_CONNECTIONS_MAX ||
	    rules.build_beam - 1 >= VECTOR_BUILD_BEAM_MAX)
		reader_fail(in);
	return rules;
}

struct table_index
table_index_read(struct reader *in, struct arena *arena)
{
	struct table_index index = {.name = reader_text(in, arena)};
	index.id = (uint32_t)reader_varint(in);
	index.column = (uint32_t)reader_varint(in);
	index.part = reader_u8_up_to(in, PART_ENTRIES);
	index.dialect = reader_u8_up_to(in, DIALECT_SASI);
	index.method = reader_u8_up_to(in, METHOD_COUNT - 1);
	index.partitioner = reader_u8(in);
	index.analysis.tokenizer = reader_u8_up_to(in, TOKENIZER_DELIMITER);
	index.analysis.filters = (unsigned)reader_varint(in);
	index.analysis.delimiter = (uint32_t)reader_varint(in);
	const char *stemmer = reader_text(in, arena);
	index.analysis.stemmer = stemmer[0] ? stemmer : NULL;
	index.options = option_map_read(in, arena);
	if (index.method == METHOD_VECTORS)
		index.vectors = read_vector_rules(in);
	return index;
}
