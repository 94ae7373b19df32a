/* builder.h: making a vector index's file, a section at a time. For index_kind. */
#pragma once
#include "storage/index/kind.h"

struct index_builder *vector_builder_new(struct index_builder base);
MUST_USE struct error *vector_builder_add(struct index_builder *builder, struct arena *arena,
					  const struct keyed_row *row);
MUST_USE struct error *vector_builder_finish(struct index_builder *builder, struct arena *arena,
					     struct buffer *root);
void vector_builder_free(struct index_builder *builder);
