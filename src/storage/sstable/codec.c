#include "storage/sstable/codec.h"

#include <lz4hc.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

void
codecs_free(struct codecs *codecs)
{
	ZSTD_freeCCtx(codecs->zstd_compressor);
	ZSTD_freeDCtx(codecs->zstd_decompressor);
	free(codecs->lz4_high_state);
}

/* 0 on failure. */
static size_t
compress_into(struct codecs *codecs, enum compression compression, int level, struct slice bytes,
	      uint8_t *out, size_t room)
{
	const char *chars = (const char *)bytes.ptr;
	switch (compression) {
	case COMPRESSION_NONE:
		return 0;
	case COMPRESSION_LZ4:
		if (level == 0)
			return (size_t)LZ4_compress_default(chars, (char *)out, (int)bytes.len,
							    (int)room);
		if (codecs->lz4_high_state == NULL)
			codecs->lz4_high_state = xmalloc((size_t)LZ4_sizeofStateHC());
		return (size_t)LZ4_compress_HC_extStateHC(codecs->lz4_high_state, chars,
							  (char *)out, (int)bytes.len, (int)room,
							  level);
	case COMPRESSION_ZSTD: {
		if (codecs->zstd_compressor == NULL)
			codecs->zstd_compressor = ZSTD_createCCtx();
		ASSERT(codecs->zstd_compressor != NULL);
		size_t size = ZSTD_compressCCtx(codecs->zstd_compressor, out, room, chars,
						bytes.len, level);
		return ZSTD_isError(size) ? 0 : size;
	}
	case COMPRESSION_SNAPPY:
		return snappy_compress(chars, bytes.len, (char *)out, &room) == SNAPPY_OK ? room
											  : 0;
	case COMPRESSION_DEFLATE: {
		uLongf size = room;
		return compress(out, &size, bytes.ptr, bytes.len) == Z_OK ? size : 0;
	}
	}
	UNREACHABLE();
}

bool
codec_compress(struct codecs *codecs, enum compression compression, int level, struct slice bytes,
	       size_t limit, struct buffer *out)
{
	/* Snappy insists on its worst case, the largest of the four; LZ4 is faster with its own. */
	size_t room = snappy_max_compressed_length(bytes.len);
	out->len = 0;
	out->len =
		compress_into(codecs, compression, level, bytes, buffer_reserve(out, room), room);
	return out->len > 0 && out->len <= limit;
}

bool
codec_decompress_up_to(struct codecs *codecs, enum compression compression, struct slice stored,
		       uint8_t *out, size_t *size)
{
	const char *chars = (const char *)stored.ptr;
	size_t room = *size;
	switch (compression) {
	case COMPRESSION_NONE:
		*size = stored.len;
		if (stored.len <= room)
			slice_store(out, stored);
		return stored.len <= room;
	case COMPRESSION_LZ4: {
		int got = LZ4_decompress_safe(chars, (char *)out, (int)stored.len, (int)room);
		*size = (size_t)got;
		return got >= 0;
	}
	case COMPRESSION_ZSTD:
		if (codecs->zstd_decompressor == NULL)
			codecs->zstd_decompressor = ZSTD_createDCtx();
		ASSERT(codecs->zstd_decompressor != NULL);
		*size = ZSTD_decompressDCtx(codecs->zstd_decompressor, out, room, chars,
					    stored.len);
		return !ZSTD_isError(*size);
	case COMPRESSION_SNAPPY:
		return snappy_uncompress(chars, stored.len, (char *)out, size) == SNAPPY_OK;
	case COMPRESSION_DEFLATE:
		return uncompress(out, size, stored.ptr, stored.len) == Z_OK;
	}
	UNREACHABLE();
}

bool
codec_decompress(struct codecs *codecs, enum compression compression, struct slice stored,
		 uint8_t *out, size_t size)
{
	size_t got = size;
	return codec_decompress_up_to(codecs, compression, stored, out, &got) && got == size;
}
