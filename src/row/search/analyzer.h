/* analyzer.h: from text to the tokens that an index keeps of it. */
#pragma once
#include "base/buffer.h"
#include "schema/index.h"

/** Zeroed, it is ready. It is reused from text to text. */
struct analyzer {
	struct analysis_rules rules;
	struct slice rest; /* Null once all is given. */
	struct buffer token;
	struct buffer spare;
	struct sb_stemmer *stemmer;
	char algorithm[24]; /* The stemmer's. */
};

void analyzer_free(struct analyzer *analyzer);
bool analyzer_has_stemmer(const char *algorithm);

/** Borrows @text, which is valid UTF-8. Without a tokenizer it is one token, even if empty. */
void analyzer_begin(struct analyzer *analyzer, const struct analysis_rules *rules,
		    struct slice text);
/** False at the end. The token is valid until the next call. */
bool analyzer_next(struct analyzer *analyzer, struct slice *token);
