/* operators.h: what each update operator does to one field. Private to update.c. */
#pragma once
#include "http/data/collections/path.h"

struct update_action {
	const struct update_operator *verb;
	struct doc_path path;
	const struct json *operand;
	bool has_each;		     /* The operand is an array of values to add. */
	int64_t position;	     /* Of $push; INT64_MAX for the end, and 1 or -1 for $pop. */
	struct doc_path destination; /* Of $rename. */
};

/** One document while it is being changed. */
struct editor {
	struct arena *arena;
	struct json *document;
	int64_t now;
	size_t padding; /* Nulls that have been put into arrays to reach an index. */
};

struct update_operator {
	const char *name;
	/* Check the operand, and fill in the rest of the action. May be NULL. */
	struct error *(*read)(struct arena *arena, struct update_action *action);
	struct error *(*apply)(struct editor *editor, const struct update_action *action);
	bool takes_special; /* It may change $vector and $lexical. */
	bool is_for_insert; /* It applies only to a new document, and may give its _id. */
};

/** NULL if there is none. */
const struct update_operator *update_operator_find(struct slice name);
