/* rank.h: the candidates of all of a vector index's sections, merged. For index_kind. */
#pragma once
#include "storage/index/kind.h"

MUST_USE struct error *vector_view_rank(struct arena *arena, const struct index_view *view,
					const struct search *search, struct key_stream *filter,
					struct candidates **candidates);
