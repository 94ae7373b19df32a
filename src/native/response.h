/* response.h: the bodies of responses. It does no I/O. */
#pragma once
#include "base/buffer.h"
#include "query/query.h"

/** How rows describe their columns. */
enum rows_metadata {
	METADATA_FULL,
	METADATA_OMITTED,
	METADATA_CHANGED, /* In full, with the id that the client must send from now on. */
};

/** The tracing id and warnings that precede a body, and the envelope flags that announce them. */
uint8_t response_flags(const struct request *request);
void response_put_preamble(struct buffer *out, const struct request *request);

/** An error that @version lacks becomes its nearest kin. */
void response_put_error(struct buffer *out, unsigned version, const struct error *error);
void response_put_supported(struct buffer *out);
void response_put_prepared(struct buffer *out, unsigned version, const struct prepared *prepared);
/** @result_id is for METADATA_CHANGED. */
void response_put_result(struct buffer *out, unsigned version, const struct result *result,
			 enum rows_metadata metadata, struct slice result_id);
/** What a schema change's result and its event share. @name is NULL for a keyspace. */
void response_put_schema_change(struct buffer *out, const char *change, const char *target,
				const char *keyspace, const char *name);
