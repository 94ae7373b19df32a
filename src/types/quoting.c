/* quoting.c: names and strings as CQL must spell them. */
#include <ctype.h>

#include "types/type_name.h"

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
