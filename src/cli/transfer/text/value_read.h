/* value_read.h: values as Postgres, cqlsh, spreadsheets and JSON spell them. */
#pragma once
#include "types/json.h"
#include "types/type.h"

enum date_order {
	DATES_UNSAID,
	DATES_DAY_FIRST,
	DATES_MONTH_FIRST,
};

/** What the user has said of a file. Zeroed, what could mean two things is refused. */
struct spelling {
	enum date_order date_order;
	const char *time_zone; /* Of timestamps without one; NULL for UTC. */
	int64_t epoch_unit_ns; /* Of timestamps that are numbers. */
	bool has_decimal_comma;
	bool is_postgres; /* No single quote begins a string. */
};

struct reading {
	struct arena *arena;
	struct spelling spelling;
	uint32_t dropped_ns; /* Set by a timestamp that is finer than a millisecond. */
};

/* The value may borrow from the input. Errors quote it and say what would be right. */

/** Null or blank @text gives null, unless @type is text. */
MUST_USE struct error *value_read(struct reading *reading, const struct type *type,
				  struct slice text, struct slice *value);
MUST_USE struct error *value_read_json(struct reading *reading, const struct type *type,
				       const struct json *json, struct slice *value);

/** "'@text' @complaint", with long text cut short. */
MAKES_ERROR struct error *misspelled(struct arena *arena, struct slice text, const char *complaint);
struct slice without_blanks(struct slice text);
/** Whether they differ only in case, spaces and punctuation. */
bool names_are_alike(struct slice written, const char *name);
