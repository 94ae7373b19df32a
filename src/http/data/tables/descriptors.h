/* descriptors.h: the types of columns and fields, as commands and replies spell them. */
#pragma once
#include "cql/ast.h"
#include "http/data/call.h"

/** The members of @object, each a name and its type. */
MUST_USE struct error *descriptors_read(struct arena *arena, const struct json *object,
					ast_columns *columns);
struct ast_type *type_syntax_frozen(struct arena *arena, struct ast_type *type);

/** Whether clients can make anything of @type: not of tuples, or of collections of collections. */
bool type_has_descriptor(const struct type *type);
/** Add a member for @column, which may be a narrowed copy of one of @table's. */
void descriptor_put(struct arena *arena, struct buffer *out, const struct table *table,
		    const struct column *column);
/** Add the members that describe @udt to an open object. */
void descriptor_put_udt(struct buffer *out, const struct type *udt);
/** Add "apiSupport" for the type that @cql spells; without a descriptor, also its "type". */
void descriptor_put_support(struct buffer *out, bool has_descriptor, const char *cql);
