/* codec.h: compressing one block. */
#pragma once
#include "base/buffer.h"
#include "schema/table.h"

/** Zeroed, it is ready. One shard's fibers share it: nothing here yields. */
struct codecs {
	struct ZSTD_CCtx_s *zstd_compressor;
	struct ZSTD_DCtx_s *zstd_decompressor;
	void *lz4_high_state;
};

void codecs_free(struct codecs *codecs);

/**
 * Replace @out's contents. @level is as in storage_options. False if the result would be larger
 * than @limit.
 */
bool codec_compress(struct codecs *codecs, enum compression compression, int level,
		    struct slice bytes, size_t limit, struct buffer *out);
/** @out has room for *@size bytes, which becomes how many it holds. Safe on any bytes. */
bool codec_decompress_up_to(struct codecs *codecs, enum compression compression,
			    struct slice stored, uint8_t *out, size_t *size);
/** False unless @stored gives exactly @size bytes. Safe on any bytes. */
bool codec_decompress(struct codecs *codecs, enum compression compression, struct slice stored,
		      uint8_t *out, size_t size);
