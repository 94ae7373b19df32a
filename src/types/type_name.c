/* type_name.c: CQL's spelling of types, identifiers and strings. */
#include "types/type_name.h"

#include <ctype.h>

static const char *const kind_names[] = {
	[TYPE_ASCII] = "ascii",
	[TYPE_BIGINT] = "bigint",
	[TYPE_BLOB] = "blob",
	[TYPE_BOOLEAN] = "boolean",
	[TYPE_COUNTER] = "counter",
	[TYPE_DATE] = "date",
	[TYPE_DECIMAL] = "decimal",
	[TYPE_DOUBLE] = "double",
	[TYPE_DURATION] = "duration",
	[TYPE_EMPTY] = "empty",
	[TYPE_FLOAT] = "float",
	[TYPE_INET] = "inet",
	[TYPE_INT] = "int",
	[TYPE_SMALLINT] = "smallint",
	[TYPE_TEXT] = "text",
	[TYPE_TIME] = "time",
	[TYPE_TIMESTAMP] = "timestamp",
	[TYPE_TIMEUUID] = "timeuuid",
	[TYPE_TINYINT] = "tinyint",
	[TYPE_UUID] = "uuid",
	[TYPE_VARINT] = "varint",
	[TYPE_LIST] = "list",
	[TYPE_SET] = "set",
	[TYPE_MAP] = "map",
	[TYPE_TUPLE] = "tuple",
	[TYPE_UDT] = "udt",
	[TYPE_VECTOR] = "vector",
};

/* Sorted. */
static const char *const reserved_words[] = {
	"add",		"allow",    "alter",	"and",	       "apply",	       "asc",
	"authorize",	"batch",    "begin",	"by",	       "columnfamily", "create",
	"delete",	"desc",	    "describe", "drop",	       "entries",      "execute",
	"from",		"full",	    "grant",	"if",	       "in",	       "index",
	"infinity",	"insert",   "into",	"is",	       "keyspace",     "limit",
	"materialized", "modify",   "nan",	"norecursive", "not",	       "null",
	"of",		"on",	    "or",	"order",       "primary",      "rename",
	"revoke",	"schema",   "select",	"set",	       "table",	       "to",
	"token",	"truncate", "unlogged", "update",      "use",	       "using",
	"view",		"where",    "with",
};

const char *
type_kind_name(enum type_kind kind)
{
	return kind_names[kind];
}

static void
put_parameters(struct buffer *out, const struct type *type)
{
	for (size_t i = 0; i < type->parameter_count; i++) {
		buffer_put_string(out, i == 0 ? "<" : ", ");
		type_put_name(out, type->parameters[i]);
	}
	if (type->kind == TYPE_VECTOR)
		buffer_printf(out, ", %zu", type->dimension);
	if (type->parameter_count > 0)
		buffer_put_u8(out, '>');
}

void
type_put_name(struct buffer *out, const struct type *type)
{
	bool says_frozen = type->frozen && type->kind != TYPE_VECTOR;
	if (says_frozen)
		buffer_put_string(out, "frozen<");
	if (type->kind == TYPE_UDT) {
		udt_name_put(out, type->name);
	} else {
		buffer_put_string(out, kind_names[type->kind]);
		put_parameters(out, type);
	}
	if (says_frozen)
		buffer_put_u8(out, '>');
}

const char *
type_name(struct arena *arena, const struct type *type)
{
	if (type_is_native(type))
		return kind_names[type->kind];
	struct buffer out = buffer_in(arena);
	type_put_name(&out, type);
	return buffer_string(&out);
}

const struct type *
type_native_named(const char *name)
{
	for (size_t kind = 0; kind < TYPE_NATIVE_COUNT; kind++) {
		if (kind != TYPE_EMPTY && strcmp(name, kind_names[kind]) == 0)
			return type_native(kind);
	}
	return strcmp(name, "varchar") == 0 ? type_native(TYPE_TEXT) : NULL;
}

static int
compare_words(const void *word, const void *entry)
{
	return strcmp(word, *(const char *const *)entry);
}

bool
identifier_is_reserved(struct slice word)
{
	char lower[sizeof("materialized")] = {0};
	if (word.len >= sizeof(lower))
		return false;
	for (size_t i = 0; i < word.len; i++)
		lower[i] = (char)tolower(word.ptr[i]);
	return bsearch(lower, (const void *)reserved_words, ARRAY_SIZE(reserved_words),
		       sizeof(*reserved_words), compare_words) != NULL;
}

static void
put_quoted(struct buffer *out, struct slice text, uint8_t quote)
{
	buffer_put_u8(out, quote);
	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == quote)
			buffer_put_u8(out, quote);
		buffer_put_u8(out, text.ptr[i]);
	}
	buffer_put_u8(out, quote);
}

void
identifier_put(struct buffer *out, const char *name)
{
	struct slice word = slice_of_string(name);
	bool plain = islower((uint8_t)name[0]) &&
		     strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == word.len;
	/* The two booleans are not keywords, yet no name can be spelled like them. */
	if (plain && !identifier_is_reserved(word) && strcmp(name, "true") != 0 &&
	    strcmp(name, "false") != 0)
		buffer_put(out, word);
	else
		put_quoted(out, word, '"');
}

void
udt_name_put(struct buffer *out, const char *name)
{
	/* Sorted. Bare, these are keywords or are kept for future types. */
	static const char *const taken[] = {
		"bitstring", "byte", "cast",	"complex",	"count", "distinct", "enum",
		"interval",  "json", "macaddr", "maxwritetime", "ttl",	 "writetime"};
	if (type_native_named(name) != NULL ||
	    bsearch(name, (const void *)taken, ARRAY_SIZE(taken), sizeof(*taken), compare_words))
		put_quoted(out, slice_of_string(name), '"');
	else
		identifier_put(out, name);
}

const char *
identifier_quote(struct arena *arena, const char *name)
{
	struct buffer out = buffer_in(arena);
	identifier_put(&out, name);
	return buffer_string(&out);
}

void
string_literal_put(struct buffer *out, struct slice text)
{
	put_quoted(out, text, '\'');
}
