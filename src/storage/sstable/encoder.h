/* encoder.h: between a block's image and its stored form: packed, then compressed, if they pay. */
#pragma once
#include "storage/sstable/codec.h"
#include "storage/sstable/format.h"

/** What keeps failing is tried less and less often. */
struct backoff {
	unsigned skips_left;
	unsigned penalty;
};

/** For one file. Set the first four fields, and zero the rest. */
struct block_encoder {
	struct codecs *codecs;
	enum compression compression;
	int level;
	double min_ratio;
	struct backoff packing;
	struct backoff compressing;
	struct buffer packed;
	struct buffer compressed;
};

void block_encoder_free(struct block_encoder *encoder);

/**
 * The buffer that holds the stored form: the encoder's, or @image. Fills in the sizes and the
 * compression of @entry. @image and its records are as pack() takes them.
 */
struct buffer *block_encode(struct block_encoder *encoder, struct buffer *image,
			    const uint32_t *record_ends, size_t record_count,
			    struct index_entry *entry);
/** False unless @stored gives the bytes that @entry promises. Safe on any bytes. */
bool chunk_decode(struct codecs *codecs, const struct index_entry *entry, struct slice stored,
		  uint8_t *out);
