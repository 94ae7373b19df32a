#include "http/data/collections/document.h"

#include "http/base64.h"
#include "http/data/collections/fields.h"
#include "http/data/collections/identifier.h"
#include "http/data/collections/tree.h"
#include "row/search/nearest.h"

enum {
	DOCUMENT_CHARACTERS_MAX = 4000000,
	/* Every index entry repeats the key. */
	ID_BYTES_MAX_PLAIN = 64,
	MUTATION_OVERHEAD_BYTES = 1024,
};

struct stored_document
document_of_row(const struct collection *collection, struct slice partition, struct slice body)
{
	struct stored_document document = {partition, body};
	int64_t written[COLLECTION_COLUMN_COUNT] = {[COLUMN_OF_FIELDS] = NO_TIMESTAMP};
	struct row_reader row;
	row_reader_open(&row, body);
	for (struct cell cell; row_reader_next(&row, &cell);)
		for (size_t i = 0; i < COLLECTION_COLUMN_COUNT; i++)
			if (collection->columns[i] != NULL &&
			    collection->columns[i]->id == cell.column && cell.kind == CELL_VALUE) {
				document.cells[i] = cell.value;
				written[i] = cell.timestamp;
			}
	document.is_foreign = written[COLUMN_OF_DOCUMENT] != written[COLUMN_OF_FIELDS];
	return document;
}

struct stored_document
document_of_image(const struct collection *collection, struct slice partition, struct slice image)
{
	struct image_reader reader = image_reader_of(image);
	struct fragment row;
	if (!image_next_partition(&reader) || !image_next_fragment(&reader, &row))
		return (struct stored_document){partition};
	return document_of_row(collection, partition, row.body);
}

static struct error *
parse_object(struct arena *arena, struct slice text, struct json **object)
{
	if (json_parse(arena, text, (const struct json **)object) == NULL &&
	    (*object)->kind == JSON_OBJECT)
		return NULL;
	return error_new(arena, ERROR_SERVER,
			 "A stored document is not a JSON object: it was written through CQL");
}

struct error *
document_parse(struct arena *arena, const struct stored_document *stored, bool is_whole,
	       struct json **document)
{
	const struct slice *cells = stored->cells;
	TRY(parse_object(arena, cells[COLUMN_OF_DOCUMENT], document));
	if (!is_whole)
		return NULL;
	if (!slice_is_null(cells[COLUMN_OF_EXTRAS])) {
		struct json *extras;
		TRY(parse_object(arena, cells[COLUMN_OF_EXTRAS], &extras));
		while (extras->first != NULL) {
			struct json *member = json_remove(extras, &extras->first);
			json_set(*document, member->key, member);
		}
	}
	if (!slice_is_null(cells[COLUMN_OF_VECTOR]) && !*json_find_member(*document, VECTOR_KEY)) {
		struct buffer text = buffer_in(arena);
		base64_put(&text, cells[COLUMN_OF_VECTOR]);
		json_set(*document, VECTOR_KEY,
			 json_wrap(arena, "$binary",
				   json_new(arena, JSON_STRING, buffer_slice(&text))));
	}
	if (!slice_is_null(cells[COLUMN_OF_LEXICAL]))
		json_set(*document, LEXICAL_KEY,
			 json_new(arena, JSON_STRING, cells[COLUMN_OF_LEXICAL]));
	return NULL;
}

struct error *
document_partition(struct arena *arena, const struct collection *collection, const struct json *id,
		   struct slice *partition)
{
	if (doc_is_container(id))
		return data_error(arena, DATA_SHRED_BAD_DOCID_TYPE, "An _id cannot be %s",
				  json_kind_name(id->kind));
	size_t count = 0;
	TRY(doc_check_value(arena, id, 1, &count));
	struct buffer key = buffer_in(arena);
	doc_put_form(&key, id);
	if (key.len > ID_BYTES_MAX_PLAIN) {
		doc_digest_tail(&key, 0);
		memmove(key.data + 1, key.data, key.len++);
		key.data[0] = 0; /* No form begins so. */
	}
	struct slice value = buffer_slice(&key);
	return partition_encode(arena, collection->partitioner, collection->table, &value,
				partition);
}

const struct json *
document_give_id(struct arena *arena, const struct collection *collection, struct json *document)
{
	struct json *id = *json_find_member(document, ID_KEY);
	if (id == NULL) {
		id = identifier_new(arena, collection->settings->id_type);
		json_insert(document, &document->first, ID_KEY, id);
	}
	return id;
}

static bool
read_floats(struct arena *arena, const struct json *array, struct slice *vector)
{
	struct buffer floats = buffer_in(arena);
	SCOPED(buffer_free) struct buffer text = {0};
	buffer_reserve(&floats, array->count * sizeof(float));
	json_for_each(element, array) {
		if (element->kind != JSON_NUMBER)
			return false;
		buffer_set(&text, element->text);
		float number = strtof(buffer_string(&text), NULL);
		uint32_t bits;
		memcpy(&bits, &number, sizeof(bits));
		buffer_put_be32(&floats, bits);
	}
	*vector = buffer_slice(&floats);
	return true;
}

struct error *
document_read_vector(struct arena *arena, const struct collection *collection,
		     const struct json *value, struct slice *vector)
{
	TRY(collection_require_vectors(collection, arena));
	bool is_read = value->kind == JSON_ARRAY
			       ? read_floats(arena, value, vector)
			       : doc_kind_of(value) == DOC_BINARY &&
					 value->first->kind == JSON_STRING &&
					 base64_parse(arena, value->first->text, vector) &&
					 vector->len % sizeof(float) == 0;
	if (!is_read)
		return data_error(arena, DATA_SHRED_BAD_VECTOR_VALUE,
				  "$vector must be an array of numbers, or a $binary of big-endian "
				  "32-bit floats");
	size_t dimension = collection->vector.column->type->dimension;
	if (vector->len != dimension * sizeof(float))
		return data_error(arena, DATA_INVALID_VECTOR_LENGTH,
				  "$vector has %zu numbers, and the collection's dimension is %zu",
				  vector->len / sizeof(float), dimension);
	struct error *error = nearest_check_vector(arena, &collection->vector, *vector);
	return error ? data_error(arena, DATA_SHRED_BAD_VECTOR_VALUE, "%s", error->message) : NULL;
}

struct error *
document_refuse_embedding(struct arena *arena, struct slice key)
{
	if (!slice_equal(key, SLICE_LITERAL("$vectorize")) &&
	    !slice_equal(key, SLICE_LITERAL("$hybrid")))
		return NULL;
	return data_error(arena, DATA_VECTORIZE_FEATURE_NOT_AVAILABLE,
			  "%.*s needs an embedding service, and this server calls none. Work out "
			  "the vector yourself, and send it as $vector",
			  SLICE_PRINT(key));
}

/* Sets @is_extra unless the member's own column gives it back as it is. */
static struct error *
encode_special(struct arena *arena, const struct collection *collection, const struct json *member,
	       struct slice *cells, bool *is_extra)
{
	*is_extra = member->kind == JSON_NULL || member->kind == JSON_ARRAY;
	if (slice_equal(member->key, VECTOR_KEY))
		return member->kind == JSON_NULL ? NULL
						 : document_read_vector(arena, collection, member,
									&cells[COLUMN_OF_VECTOR]);
	TRY(document_refuse_embedding(arena, member->key));
	if (!slice_equal(member->key, LEXICAL_KEY))
		return data_error(arena, DATA_SHRED_BAD_FIELD_NAME,
				  "The name of a field cannot begin with $: %s",
				  data_quote(arena, member->key));
	if (member->kind == JSON_NULL)
		return NULL;
	if (member->kind != JSON_STRING)
		return data_error(arena, DATA_SHRED_BAD_DOCUMENT_LEXICAL_TYPE,
				  "$lexical must be a string, not %s",
				  json_kind_name(member->kind));
	cells[COLUMN_OF_LEXICAL] = member->text;
	return collection_require_lexical(collection, arena);
}

static struct error *
check_size(struct arena *arena, const struct slice *cells)
{
	size_t bytes = MUTATION_OVERHEAD_BYTES, characters = 0;
	for (size_t i = 0; i < COLLECTION_COLUMN_COUNT; i++) {
		bytes += cells[i].len;
		bool is_text = i != COLUMN_OF_FIELDS && i != COLUMN_OF_VECTOR;
		for (size_t at = 0; is_text && at < cells[i].len; at++)
			characters += (cells[i].ptr[at] & 0xC0) != 0x80;
	}
	if (characters > DOCUMENT_CHARACTERS_MAX)
		return data_error(arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
				  "The document has %zu characters, and the limit is %d",
				  characters, DOCUMENT_CHARACTERS_MAX);
	if (bytes > MUTATION_MAX_BYTES)
		return data_error(arena, DATA_SHRED_DOC_LIMIT_VIOLATION,
				  "The document and the terms of its indexed fields take more than "
				  "%d MiB. Index fewer fields",
				  MUTATION_MAX_BYTES >> 20);
	return NULL;
}

struct error *
document_encode(struct arena *arena, const struct collection *collection,
		const struct json *document, struct stored_document *stored)
{
	*stored = (struct stored_document){0};
	TRY(document_partition(arena, collection, json_member(document, "_id"),
			       &stored->partition));
	struct buffer text = buffer_in(arena), extras = buffer_in(arena);
	json_open(&text, NULL, '{');
	json_open(&extras, NULL, '{');
	size_t count = 0;
	json_for_each(member, document) {
		bool is_special = doc_is_special_name(member->key), is_extra = false;
		TRY(is_special ? encode_special(arena, collection, member, stored->cells, &is_extra)
			       : doc_check_value(arena, member, 1, &count));
		if (is_special && !is_extra)
			continue;
		doc_put_key(is_extra ? &extras : &text, member->key);
		doc_put_json(is_extra ? &extras : &text, member);
	}
	json_close(&text, '}');
	json_close(&extras, '}');
	stored->cells[COLUMN_OF_DOCUMENT] = buffer_slice(&text);
	stored->cells[COLUMN_OF_EXTRAS] = extras.len > 2 ? buffer_slice(&extras) : SLICE_NULL;
	stored->cells[COLUMN_OF_FIELDS] = fields_of_document(arena, collection, document);
	return check_size(arena, stored->cells);
}

struct mutation
document_mutation(struct arena *arena, const struct collection *collection,
		  const struct stored_document *before, const struct stored_document *after,
		  int64_t timestamp)
{
	struct mutation_builder builder =
		mutation_begin(arena, collection->table, before->partition);
	int64_t now = collection->call->request.now;
	if (!document_exists(after)) {
		mutation_delete_partition(&builder, (struct tombstone){timestamp, now});
		return mutation_finish(&builder);
	}
	uint32_t ttl = collection->table->storage.default_time_to_live;
	struct cell cells[COLLECTION_COLUMN_COUNT];
	size_t count = 0;
	for (size_t i = 0; i < COLLECTION_COLUMN_COUNT; i++) {
		if (!slice_is_null(after->cells[i]))
			cells[count++] = (struct cell){collection->columns[i]->id,
						       CELL_VALUE,
						       timestamp,
						       ttl ? now + ttl : 0,
						       ttl,
						       SLICE_EMPTY,
						       after->cells[i]};
		else if (!slice_is_null(before->cells[i]))
			cells[count++] = (struct cell){collection->columns[i]->id,
						       CELL_TOMBSTONE,
						       timestamp,
						       now,
						       0,
						       SLICE_EMPTY,
						       SLICE_EMPTY};
	}
	mutation_add_row(&builder, POSITION_OF_ONLY_ROW, &ROW_HEADER_EMPTY, cells, count);
	return mutation_finish(&builder);
}

struct read_command
document_read_command(const struct collection *collection, struct slice partition)
{
	return (struct read_command){
		.table = collection->table->id,
		.generation = collection->table->generation,
		.now = collection->call->request.now,
		.partition = partition,
		.keys = KEY_RANGE_ALL,
		.ranges = &collection->all_rows,
		.range_count = 1,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
}
