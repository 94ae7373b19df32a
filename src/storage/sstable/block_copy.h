/*
 * block_copy.h: a block is an image, as a read's result is. So where all of it is live, a stream
 * can copy it there as it lies. See struct bulk_copy.
 */
#pragma once
#include "storage/sstable/block.h"

/** Rows of @piece, from @fragment on. It leaves the piece's last. Returns the one after them. */
uint32_t block_copy_rows(const struct block *block, uint32_t piece, uint32_t fragment,
			 bool reversed, struct slice end, struct bulk_copy *copy);
/** Partitions, from @piece on. It leaves the block's last. Returns the piece after them. */
uint32_t block_copy_partitions(const struct block *block, uint32_t piece, struct slice end,
			       struct bulk_copy *copy);
