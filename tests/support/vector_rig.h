/* vector_rig.h: a store whose table has a vector index and an index on a tag, and a model of it. */
#pragma once
#include "row/search/nearest.h"
#include "support/store_rig.h"

enum {
	RIG_DIMENSION = 20,
	RIG_VECTORS_MAX = 8192,
	RIG_TAGS = 50,
	ANY_TAG = -1,
};

/** Row n is partition n. Make it with vector_rig_new(), change its config, then open its store. */
struct vector_rig {
	struct store_rig store;
	struct prng prng;
	struct modelled_vector {
		bool is_live;
		int tag;
		float elements[RIG_DIMENSION];
	} rows[RIG_VECTORS_MAX];
};

struct vector_rig *vector_rig_new(enum similarity similarity);
/** For SCOPED(). */
void vector_rig_free(struct vector_rig **rig);

/** Near one of a few centres. */
void vector_rig_draw(struct vector_rig *rig, float *elements);
/** Draw rows @first up to @end anew, each with a tag by its number. */
void vector_rig_fill(struct vector_rig *rig, uint32_t first, uint32_t end);
/** Write those rows as the model has them, deleting the dead. */
void vector_rig_write(struct vector_rig *rig, uint32_t first, uint32_t end);
/** Flush, and wait for the graphs. */
void vector_rig_settle(struct vector_rig *rig);

struct search vector_rig_search(struct vector_rig *rig, struct arena *arena, const float *query,
				int tag, uint32_t limit);
/**
 * The share of the model's @limit nearest rows that a search finds, in pages of @page_rows. Asserts
 * that it gives as many as there are, all live and with the @tag, and each once and in order.
 */
double vector_rig_recall(struct vector_rig *rig, const float *query, int tag, uint32_t limit,
			 uint32_t page_rows);
/** The mean recall of the first ten, over drawn queries. */
double vector_rig_mean_recall(struct vector_rig *rig, int tag);
