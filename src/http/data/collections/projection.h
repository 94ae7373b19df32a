/* projection.h: the parts of a document that a command gives back. */
#pragma once
#include "http/data/collections/document.h"

struct projection {
	struct path_tree paths; /* An end's value is its $slice, if it has one. */
	bool includes;		/* Only the paths are given; else all but those. */
	bool shows_special;	/* $vector or $lexical. */
	bool is_default;
};

/** Of @call, in its arena. */
MUST_USE struct error *projection_read(struct data_call *call, struct projection *projection);
/** Append the object. Scratch and any error live in @arena. */
MUST_USE struct error *projection_put(struct buffer *out, struct arena *arena,
				      const struct projection *projection,
				      const struct stored_document *document);
