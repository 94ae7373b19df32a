/* question.h: a random indexed query, and what a full scan says that it should give. */
#pragma once
#include "sim/session.h"

enum {
	GROUPS = 3,  /* Values of each of the two partition key columns. */
	PLACES = 40, /* Rows of a partition. */
	VALUES = 12,
	WORDS = 5,
	DIMENSION = 3,
};

#define SELECTED_COLUMNS "g, p, c, s, a, b, m[0] AS m0, m[1] AS m1, t, v, w"

/** Each is a stem, and none holds another. */
extern const char *const question_words[WORDS];

/** Of whole numbers, so that distances are exact and often tie. */
const char *question_vector(struct session *session, int *elements);

/** Ask one of @table, in pages, then scan the table. The run fails if they differ. Yields. */
void question_check(struct session *session, const char *table, enum consistency consistency,
		    bool may_lack_index);
