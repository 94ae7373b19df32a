/* errors.h: the Data API's error codes. Any other struct error is given one by its CQL code. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

/** Each is an errorCode, its scope and its title. */
#define DATA_ERRORS(X)                                                                             \
	X(COMMAND_FIELD_UNKNOWN, "", "Unknown field in the command")                               \
	X(COMMAND_FIELD_VALUE_INVALID, "", "Invalid value in the command")                         \
	X(COMMAND_UNKNOWN, "", "Unknown command")                                                  \
	X(REQUEST_NOT_JSON, "", "The request is not valid JSON")                                   \
	X(REQUEST_STRUCTURE_MISMATCH, "", "The request has the wrong structure")                   \
	X(UNSUPPORTED_COLLECTION_COMMAND, "", "Not a command for collections")                     \
	X(UNSUPPORTED_CONTENT_TYPE, "", "The request's content type is not JSON")                  \
	X(UNSUPPORTED_RERANKING_COMMAND, "", "There is no reranking service")                      \
	X(UNSUPPORTED_TABLE_COMMAND, "", "Not a command for tables")                               \
	X(IN_MEMORY_SORTING_DUE_TO_NON_PARTITION_SORTING, "WARNING", "No index gives this order")  \
	X(MISSING_INDEX, "WARNING", "The filter's column has no index")                            \
	X(ZERO_FILTER_OPERATIONS, "WARNING", "There is no filter")                                 \
	X(INVALID_COLUMN_VALUES, "DOCUMENT", "A value does not fit its column")                    \
	X(MISSING_PRIMARY_KEY_COLUMNS, "DOCUMENT", "The row lacks its key")                        \
	X(UNKNOWN_TABLE_COLUMNS, "", "Unknown column")                                             \
	X(CANNOT_LEXICAL_FILTER_NON_INDEXED_COLUMNS, "FILTER", "There is no text index")           \
	X(INVALID_FILTER_COLUMN_VALUES, "FILTER", "A value does not fit its column")               \
	X(INVALID_PRIMARY_KEY_FILTER, "FILTER", "The filter does not go by key")                   \
	X(MISSING_FULL_PRIMARY_KEY_FOR_UPDATE_DELETE, "FILTER", "The filter names no row")         \
	X(INVALID_UPDATE_COLUMN_VALUES, "UPDATE", "A value does not fit its column")               \
	X(UNSUPPORTED_UPDATE_FOR_PRIMARY_KEY_COLUMNS, "UPDATE", "A key cannot change")             \
	X(UNSUPPORTED_COLUMN_TYPES, "PROJECTION", "The column must be asked for by name")          \
	X(CANNOT_ADD_EXISTING_COLUMNS, "SCHEMA", "The column exists")                              \
	X(CANNOT_ADD_EXISTING_INDEX, "SCHEMA", "The index exists")                                 \
	X(CANNOT_ADD_EXISTING_TABLE, "SCHEMA", "The table exists")                                 \
	X(CANNOT_ADD_EXISTING_TYPE, "SCHEMA", "The type exists")                                   \
	X(CANNOT_DROP_UNKNOWN_INDEX, "SCHEMA", "Unknown index")                                    \
	X(CANNOT_DROP_UNKNOWN_TABLE, "SCHEMA", "Unknown table")                                    \
	X(CANNOT_DROP_UNKNOWN_TYPE, "SCHEMA", "Unknown type")                                      \
	X(MISSING_DIMENSION_IN_VECTOR_COLUMN, "SCHEMA", "The vector has no dimension")             \
	X(PRIMARY_KEY_DEFINITION_INCORRECT, "SCHEMA", "Invalid primary key")                       \
	X(UNKNOWN_DATA_TYPE, "SCHEMA", "Invalid type")                                             \
	X(UNSUPPORTED_INDEXING_FOR_DATA_TYPES, "SCHEMA", "The index does not suit the column")     \
	X(DATABASE_WARNING, "WARNING", "A warning from the database")                              \
	X(UNAUTHENTICATED_REQUEST, "SECURITY", "Authentication failed")                            \
	X(UNAUTHORIZED_ACCESS, "SECURITY", "Permission denied")                                    \
	X(DOCUMENT_ALREADY_EXISTS, "DOCUMENT", "A document with this _id exists")                  \
	X(DOCUMENT_REPLACE_DIFFERENT_DOCID, "DOCUMENT", "The replacement has another _id")         \
	X(INVALID_VECTOR_LENGTH, "DOCUMENT", "The vector has the wrong dimension")                 \
	X(SHRED_BAD_DOCID_TYPE, "DOCUMENT", "Invalid _id")                                         \
	X(SHRED_BAD_DOCUMENT_LEXICAL_TYPE, "DOCUMENT", "Invalid $lexical")                         \
	X(SHRED_BAD_DOCUMENT_TYPE, "DOCUMENT", "A document is not an object")                      \
	X(SHRED_BAD_EJSON_VALUE, "DOCUMENT", "Invalid $date, $uuid, $objectId or $binary")         \
	X(SHRED_BAD_FIELD_NAME, "DOCUMENT", "Invalid field name")                                  \
	X(SHRED_BAD_VECTOR_VALUE, "DOCUMENT", "Invalid vector")                                    \
	X(SHRED_DOC_LIMIT_VIOLATION, "DOCUMENT", "The document is past a limit")                   \
	X(FILTER_INVALID_EXPRESSION, "FILTER", "Invalid filter")                                   \
	X(FILTER_PATH_UNINDEXED, "FILTER", "The filter's field is not indexed")                    \
	X(FILTER_UNSUPPORTED_OPERATOR, "FILTER", "Unknown filter operator")                        \
	X(UNSUPPORTED_UPDATE_OPERATION, "UPDATE", "Unknown update operator")                       \
	X(UNSUPPORTED_UPDATE_OPERATION_PARAM, "UPDATE", "Invalid operand in the update")           \
	X(UNSUPPORTED_UPDATE_OPERATION_PATH, "UPDATE", "Invalid path in the update")               \
	X(UNSUPPORTED_UPDATE_OPERATION_TARGET, "UPDATE", "The update does not fit the field")      \
	X(UNSUPPORTED_UPDATE_OPERATOR_FOR_DOC_ID, "UPDATE", "An update cannot change _id")         \
	X(UNSUPPORTED_PROJECTION_PARAM, "PROJECTION", "Invalid projection")                        \
	X(SORT_CLAUSE_INVALID, "SORT", "Invalid sort")                                             \
	X(SORT_CLAUSE_PATH_UNINDEXED, "SORT", "The sort's field is not indexed")                   \
	X(EXISTING_COLLECTION_DIFFERENT_SETTINGS, "SCHEMA", "The collection has other settings")   \
	X(EXISTING_TABLE_NOT_DATA_API_COLLECTION, "SCHEMA", "The name is a table's")               \
	X(INVALID_CREATE_COLLECTION_OPTIONS, "SCHEMA", "Invalid options for a collection")         \
	X(LEXICAL_NOT_ENABLED_FOR_COLLECTION, "SCHEMA", "The collection has no lexical index")     \
	X(UNKNOWN_COLLECTION_OR_TABLE, "SCHEMA", "Unknown collection or table")                    \
	X(UNKNOWN_KEYSPACE, "SCHEMA", "Unknown keyspace")                                          \
	X(UNSUPPORTED_SCHEMA_NAME, "SCHEMA", "Invalid name")                                       \
	X(VECTOR_SEARCH_NOT_SUPPORTED, "SCHEMA", "The collection has no vectors")                  \
	X(VECTORIZE_FEATURE_NOT_AVAILABLE, "SCHEMA", "There is no embedding service")

enum data_error_code {
#define X(code, scope, title) DATA_##code,
	DATA_ERRORS(X)
#undef X
};

/** An ERROR_INVALID whose name is the errorCode. */
MAKES_ERROR PRINTF(3, 4) struct error *data_error(struct arena *arena, enum data_error_code code,
						  const char *format, ...);
bool data_error_is(const struct error *error, enum data_error_code code);
/** Users' @text for a message: in JSON's quotes, and cut short if it is long. */
const char *data_quote(struct arena *arena, struct slice text);

/** Add the members of an error's object to @out, where it is open. */
void data_error_put(struct buffer *out, const struct error *error);
