/* type_name.h: how types and identifiers are spelled. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "types/type.h"

/** As Cassandra prints it: frozen<map<text, frozen<tuple<int, int>>>>. A UDT has no keyspace. */
void type_put_name(struct buffer *out, const struct type *type);
const char *type_name(struct arena *arena, const struct type *type);
/** "int", "list" and so on. */
const char *type_kind_name(enum type_kind kind);
/** The native type with this lower-case name (varchar is text), or NULL. */
const struct type *type_native_named(const char *name);

/** Such as org.apache.cassandra.db.marshal.ListType(org.apache.cassandra.db.marshal.UTF8Type). */
const char *type_class_name(struct arena *arena, const struct type *type);
/** Read a class name, with or without its package: what CQL calls a custom type. */
MUST_USE struct error *type_parse_class_name(struct arena *arena, struct slice text,
					     const struct type **type);

/** Whether CQL reserves @word, in any case. */
bool identifier_is_reserved(struct slice word);
/** @name as CQL must spell it: in double quotes unless it is lower-case, plain and unreserved. */
void identifier_put(struct buffer *out, const char *name);
/** The same for a user type, whose name has more words to avoid. */
void udt_name_put(struct buffer *out, const char *name);
const char *identifier_quote(struct arena *arena, const char *name);
/** @text in single quotes, with those inside it doubled. */
void string_literal_put(struct buffer *out, struct slice text);
