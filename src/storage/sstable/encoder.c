#include "storage/sstable/encoder.h"

#include "storage/sstable/pack.h"

enum {
	/* Each must save one part in this many. */
	PACKING_DIVISOR = 64,
	COMPRESSION_DIVISOR = 16,
	SKIPS_MAX = 128,
};

void
block_encoder_free(struct block_encoder *encoder)
{
	buffer_free(&encoder->packed);
	buffer_free(&encoder->compressed);
}

static bool
is_due(struct backoff *backoff)
{
	if (backoff->skips_left == 0)
		return true;
	backoff->skips_left--;
	return false;
}

/* Returns @paid. A few odd blocks cost their neighbours nothing. */
static bool
record_outcome(struct backoff *backoff, bool paid)
{
	backoff->penalty = paid ? 0 : MIN(backoff->penalty * 2 + 1, SKIPS_MAX * 4);
	backoff->skips_left = backoff->penalty / 4;
	return paid;
}

struct buffer *
block_encode(struct block_encoder *encoder, struct buffer *image, const uint32_t *record_ends,
	     size_t record_count, struct index_entry *entry)
{
	struct buffer *stored = image;
	entry->bytes = (uint32_t)image->len;
	entry->packed_bytes = 0;
	entry->compression = COMPRESSION_NONE;
	bool wanted = encoder->compression != COMPRESSION_NONE;
	if (wanted && record_count > 1 && is_due(&encoder->packing)) {
		pack(buffer_slice(image), record_ends, record_count, &encoder->packed,
		     &encoder->compressed);
		if (record_outcome(&encoder->packing,
				   encoder->packed.len <
					   image->len - image->len / PACKING_DIVISOR)) {
			stored = &encoder->packed;
			entry->packed_bytes = (uint32_t)stored->len;
		}
	}
	size_t limit = MIN(stored->len - stored->len / COMPRESSION_DIVISOR,
			   (size_t)((double)image->len / encoder->min_ratio));
	if (wanted && is_due(&encoder->compressing) &&
	    record_outcome(&encoder->compressing,
			   codec_compress(encoder->codecs, encoder->compression, encoder->level,
					  buffer_slice(stored), limit, &encoder->compressed))) {
		stored = &encoder->compressed;
		entry->compression = encoder->compression;
	}
	entry->stored_bytes = (uint32_t)stored->len;
	return stored;
}

bool
chunk_decode(struct codecs *codecs, const struct index_entry *entry, struct slice stored,
	     uint8_t *out)
{
	if (entry->packed_bytes == 0)
		return codec_decompress(codecs, entry->compression, stored, out, entry->bytes);
	if (entry->compression == COMPRESSION_NONE)
		return unpack(stored, out, entry->bytes);
	uint8_t *packed = xmalloc(entry->packed_bytes);
	bool ok =
		codec_decompress(codecs, entry->compression, stored, packed, entry->packed_bytes) &&
		unpack(slice_of(packed, entry->packed_bytes), out, entry->bytes);
	free(packed);
	return ok;
}
