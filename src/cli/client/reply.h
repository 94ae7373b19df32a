/* reply.h: what a server answered, as a client reads it. It does no I/O. */
#pragma once
#include "base/error.h"
#include "base/vec.h"
#include "native/wire/protocol.h"
#include "types/type.h"

struct reply_column {
	const char *name;
	const struct type *type;
};

/** Slices borrow from the envelope's body. */
struct reply {
	int16_t stream;
	enum opcode opcode;
	struct error *error; /* The code and message of an ERROR. */
	VEC(const char *) warnings;

	enum wire_result kind; /* Of a RESULT. */
	size_t column_count;
	const struct reply_column *columns; /* NULL if the server left them out. */
	size_t row_count;
	struct slice rows;	   /* Read each value with wire_read_bytes(). */
	struct slice paging_state; /* Null on the last page. */

	struct slice statement_id;
	struct slice result_id;
};

/** Read the unpacked @envelope. Fails if it is malformed, not if it is an ERROR. */
MUST_USE struct error *reply_parse(struct arena *arena, const struct envelope *envelope,
				   struct reply *reply);
/** All the values, row after row. Fails unless each row has @column_count of them. */
MUST_USE struct error *reply_values(struct arena *arena, const struct reply *reply,
				    size_t column_count, const struct slice **values);
