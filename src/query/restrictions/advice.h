/* advice.h: telling the user why a WHERE clause does not fit a table, and what would. */
#pragma once
#include "query/restrictions/restrictions.h"

/** The names of @count adjacent columns. */
const char *column_names(struct arena *arena, const struct column *first, size_t count,
			 const char *separator);
/** The names of the columns of @kind that have no restriction. */
const char *unrestricted_names(struct arena *arena, const struct restrictions *restrictions,
			       enum column_kind kind);

/** Add the table's key to @error's message, and return it. */
MAKES_ERROR struct error *advise_key(struct arena *arena, const struct table *table,
				     struct error *error);
/** The same, with the key columns that a SELECT lacks and the key that would serve it. */
MAKES_ERROR struct error *advise_query(struct arena *arena, const struct restrictions *restrictions,
				       struct error *error);

typedef VEC(const struct column *) column_list;

/** The columns of an ORDER BY or a GROUP BY. */
struct arrangement {
	column_list columns;
	bool groups;
};

/** advise_query() for a SELECT that has such a clause. */
MAKES_ERROR struct error *advise_arrangement(struct arena *arena,
					     const struct restrictions *restrictions,
					     const struct arrangement *arrangement,
					     struct error *error);
