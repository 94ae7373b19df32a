/* recognize.h: telling what a chunk of an SSTable is from its bytes alone. Safe on any bytes. */
#pragma once
#include "storage/sstable/codec.h"
#include "storage/sstable/format.h"

/* The results borrow from @chunk, and @entries may be NULL. */

bool recognize_root(struct slice chunk, struct sstable_facts *facts, struct slice *entries);
bool recognize_page(struct slice chunk, struct slice *entries);

/** Whether a block's @image is well formed and comes after @after. @last is then its last key. */
bool block_image_is_sound(struct slice image, struct index_key after, struct index_key *last);
/** Try every way of storing a block until one gives a sound @image. */
bool recognize_block(struct codecs *codecs, struct slice chunk, struct index_key after,
		     struct buffer *image, struct index_key *last);
