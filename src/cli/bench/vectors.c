/*
 * vectors.c: the workloads on a table with a vector index.
 *
 * Their files have the usual form of such data sets: each record is le32(count), then so many
 * floats (.fvecs) or row numbers (.ivecs), little-endian. Row n has the tag n % 100.
 */
#include "cli/bench/workload.h"
#include "native/wire/notation.h"
#include "runtime/disk.h"

#define TABLE "vectors (id bigint PRIMARY KEY, tag bigint, embedding vector<float, 384>)"
#define SELECT "SELECT id FROM vectors "
#define NEAREST "ORDER BY embedding ANN OF ? LIMIT ?"

enum {
	DIMENSION = 384,
	TAGS = 100,
	RECALLED = 10,
	WORD = 4,
};

struct records {
	const uint8_t *bytes;
	size_t width;
	size_t count;
};

struct input {
	struct records vectors;
	struct records truths; /* For each query, its nearest rows. */
	uint64_t step;	       /* Query n finds rows whose numbers are this far apart. */
	uint8_t vector[DIMENSION * WORD];
	uint8_t limit[WORD];
};

static const uint8_t *
record_at(const struct records *records, size_t at)
{
	return records->bytes + (at * (records->width + 1) + 1) * WORD;
}

static struct error *
read_records(struct workload_state *state, const char *name, size_t width, size_t least,
	     struct records *records)
{
	struct arena *arena = state->arena;
	const char *path = arena_printf(arena, "%s/%s", state->options->vectors, name);
	SCOPED(file_release) struct file *file = NULL;
	uint64_t size, record_bytes = (width + 1) * WORD;
	TRY(file_open(arena, path, FILE_READ, &file));
	TRY(file_size(file, arena, &size));
	uint8_t *bytes = arena_alloc(arena, size);
	for (uint64_t at = 0; at < size; at += GIB)
		TRY(file_read(file, arena, at, bytes + at, MIN(size - at, GIB)));
	*records = (struct records){bytes, width, size / record_bytes};
	bool is_valid = size % record_bytes == 0 && records->count >= least;
	for (size_t at = 0; is_valid && at < records->count; at++)
		is_valid = load_le32(record_at(records, at) - WORD) == width;
	return is_valid ? NULL
			: error_invalid(arena,
					"%s must have at least %zu records, each of %zu numbers",
					path, least, width);
}

static struct error *
read_rows(struct workload_state *state)
{
	struct input *input = state->own = arena_new(state->arena, struct input);
	state->pass_length = state->options->rows;
	return read_records(state, "base.fvecs", DIMENSION, state->pass_length, &input->vectors);
}

static struct error *
read_queries(struct workload_state *state, const char *truths, uint64_t step)
{
	struct input *input = state->own = arena_new(state->arena, struct input);
	input->step = step;
	store_be32(input->limit, (uint32_t)state->options->neighbours);
	TRY(read_records(state, "queries.fvecs", DIMENSION, 1, &input->vectors));
	return read_records(state, truths, RECALLED, input->vectors.count, &input->truths);
}

static struct error *
read_nearest(struct workload_state *state)
{
	return read_queries(state, "nearest.ivecs", 1);
}

static struct error *
read_nearest_tagged(struct workload_state *state)
{
	return read_queries(state, "nearest-tagged.ivecs", TAGS);
}

static struct error *
read_nearest_left(struct workload_state *state)
{
	return read_queries(state, "nearest-left.ivecs", 2);
}

static void
bind_vector(struct input *input, size_t at, struct bound_values *values)
{
	const uint8_t *floats = record_at(&input->vectors, at);
	for (size_t i = 0; i < sizeof(input->vector); i += WORD)
		store_be32(input->vector + i, load_le32(floats + i));
	bind_bytes(values, slice_of(input->vector, sizeof(input->vector)));
}

static void
bind_load(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	uint64_t id = operation->key = operation->number;
	values->timestamp = (int64_t)workload_next_stamp(state);
	bind_bigint(values, id);
	bind_bigint(values, id % TAGS);
	bind_vector(state->own, id, values);
}

static void
begin_delete(struct workload_state *state)
{
	state->pass_length = (state->options->rows + 1) / 2;
}

static void
bind_delete(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	values->timestamp = (int64_t)workload_next_stamp(state);
	bind_bigint(values, operation->key = 2 * operation->number + 1);
}

static void
bind_query(struct workload_state *state, struct operation *operation, struct bound_values *values)
{
	struct input *input = state->own;
	operation->key = operation->number % input->vectors.count;
	if (input->step == TAGS)
		bind_bigint(values, operation->key % TAGS);
	bind_vector(input, operation->key, values);
	bind_bytes(values, slice_of(input->limit, WORD));
}

/* A row that is missing only lowers the recall. */
static const char *
check_query(struct workload_state *state, struct operation *operation, const struct reply *reply)
{
	const struct input *input = state->own;
	const uint8_t *truth = record_at(&input->truths, operation->key);
	uint64_t first = input->step == TAGS ? operation->key % TAGS : 0, ids[RECALLED];
	if (reply->row_count > state->options->neighbours || !slice_is_null(reply->paging_state))
		return "there are more rows than the limit, or another page";
	struct reader reader = reader_of(reply->rows);
	for (size_t row = 0; row < MIN(reply->row_count, RECALLED); row++) {
		struct slice value = wire_read_bytes(&reader);
		uint64_t id = ids[row] = value.len == 8 ? load_be64(value.ptr) : UINT64_MAX;
		if (id >= state->options->rows || id % input->step != first)
			return "a row was not loaded, is deleted, or has another tag";
		for (size_t i = 0; i < RECALLED; i++) {
			if (i < row && ids[i] == id)
				return "a row came twice";
			state->found += load_le32(truth + i * WORD) == id;
		}
	}
	state->sought += RECALLED;
	state->rows += reply->row_count;
	return NULL;
}

const struct workload workload_load_vectors = {
	.name = "load-vectors",
	.help = "fill a table with a vector index from --vectors, for the next four",
	.table = TABLE,
	.indexes = {"vectors (embedding)", "vectors (tag)"},
	.statements = {"INSERT INTO vectors (id, tag, embedding) VALUES (?, ?, ?)"},
	.read_input = read_rows,
	.bind = bind_load,
	.check = workload_check_write,
};

const struct workload workload_nearest = {
	.name = "nearest",
	.help = "find the rows nearest to a vector (timed)",
	.table = TABLE,
	.statements = {SELECT NEAREST},
	.read_input = read_nearest,
	.bind = bind_query,
	.check = check_query,
};

const struct workload workload_nearest_tagged = {
	.name = "nearest-tagged",
	.help = "the same among the 1% of rows that have a tag (timed)",
	.table = TABLE,
	.statements = {SELECT "WHERE tag = ? " NEAREST},
	.read_input = read_nearest_tagged,
	.bind = bind_query,
	.check = check_query,
};

const struct workload workload_delete_vectors = {
	.name = "delete-vectors",
	.help = "delete every second row",
	.table = TABLE,
	.statements = {"DELETE FROM vectors WHERE id = ?"},
	.begin = begin_delete,
	.bind = bind_delete,
	.check = workload_check_write,
};

const struct workload workload_nearest_left = {
	.name = "nearest-left",
	.help = "find the nearest of the rows that are left (timed)",
	.table = TABLE,
	.statements = {SELECT NEAREST},
	.read_input = read_nearest_left,
	.bind = bind_query,
	.check = check_query,
};
