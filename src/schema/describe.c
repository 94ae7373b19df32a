/* describe.c: tables from the short descriptions that are part of the program. */
#include "schema/draft.h"
#include "types/type_name.h"

enum {
	TUPLE_FIELDS_MAX = 8
};

static bool
take(const char **text, char symbol)
{
	*text += strspn(*text, " ");
	if (**text != symbol)
		return false;
	++*text;
	return true;
}

static const char *
take_word(struct arena *arena, const char **text)
{
	*text += strspn(*text, " ");
	size_t length = strcspn(*text, " ,<>");
	*text += length;
	return arena_string(arena, slice_of(*text - length, length));
}

static const struct type *
take_type(struct arena *arena, const char **text)
{
	const char *name = take_word(arena, text);
	if (!take(text, '<')) {
		const struct type *native = type_native_named(name);
		ASSERT(native != NULL);
		return native;
	}
	const struct type *inner[TUPLE_FIELDS_MAX] = {0};
	size_t count = 0;
	do {
		ASSERT(count < TUPLE_FIELDS_MAX);
		inner[count++] = take_type(arena, text);
	} while (take(text, ','));
	bool closed = take(text, '>');
	ASSERT(closed);
	if (strcmp(name, "frozen") == 0)
		return type_freeze(arena, inner[0]);
	if (strcmp(name, "list") == 0)
		return type_list(arena, inner[0], false);
	if (strcmp(name, "set") == 0)
		return type_set(arena, inner[0], false);
	if (strcmp(name, "map") == 0)
		return type_map(arena, inner[0], inner[1], false);
	ASSERT(strcmp(name, "tuple") == 0);
	return type_tuple(arena, inner, count);
}

static enum column_kind
kind_named(const char *word)
{
	if (strcmp(word, "key") == 0)
		return COLUMN_PARTITION_KEY;
	if (strcmp(word, "asc") == 0 || strcmp(word, "desc") == 0)
		return COLUMN_CLUSTERING;
	if (strcmp(word, "static") == 0)
		return COLUMN_STATIC;
	ASSERT(word[0] == '\0');
	return COLUMN_REGULAR;
}

struct table_draft
table_draft_describe(struct arena *arena, const char *keyspace, const char *name,
		     const char *columns)
{
	struct uuid id =
		uuid_from_name(slice_of_string(arena_printf(arena, "%s%s", keyspace, name)));
	struct table_draft draft = table_draft_new(arena, id, keyspace, name);
	draft.generation = 1;
	do {
		const char *column = take_word(arena, &columns);
		const struct type *type = take_type(arena, &columns);
		const char *role = take_word(arena, &columns);
		table_draft_add_column(&draft, column, type, kind_named(role))->descending =
			strcmp(role, "desc") == 0;
	} while (take(&columns, ','));
	ASSERT(*columns == '\0');
	return draft;
}

struct table *
table_describe(const char *keyspace, const char *name, const char *columns)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table_draft draft = table_draft_describe(&arena, keyspace, name, columns);
	return table_build(&draft);
}
