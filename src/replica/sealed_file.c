#include "replica/sealed_file.h"

#include <errno.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/reader.h"
#include "runtime/disk.h"

/* file = le32(version) le64(XXH3 of the body, seeded with the version) body */
enum {
	VERSION = 1
};

struct error *
sealed_file_write(struct arena *arena, const char *path, struct slice body)
{
	struct buffer out = buffer_in(arena);
	buffer_put_le32(&out, VERSION);
	buffer_put_le64(&out, XXH3_64bits_withSeed(body.ptr, body.len, VERSION));
	buffer_put(&out, body);
	return disk_replace_file(arena, path, buffer_slice(&out));
}

struct error *
sealed_file_read(struct arena *arena, const char *path, struct slice *body)
{
	TRY(disk_read_file(arena, path, body));
	if (slice_is_null(*body))
		return NULL;
	struct reader in = reader_of(*body);
	uint32_t version = reader_le32(&in);
	uint64_t checksum = reader_le64(&in);
	*body = reader_bytes(&in, reader_left(&in));
	if (in.failed || version != VERSION ||
	    checksum != XXH3_64bits_withSeed(body->ptr, body->len, VERSION))
		return error_corrupt(arena, "%s is damaged, or from a newer Manto", path);
	return NULL;
}
