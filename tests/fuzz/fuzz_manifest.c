/* fuzz_manifest.c: the input as a whole manifest, and as the body of one with a right checksum. */
#include "storage/files/manifest.h"
#include "support/files_fixture.h"

#define STEM FIXTURE_DIRECTORY "/00000000-0000-0000-0000-000000000000-1"

static struct slice
seal(struct arena *arena, struct slice body)
{
	struct buffer out = buffer_in(arena);
	buffer_put_string(&out, "MANTOMAN");
	buffer_put_le32(&out, 1);
	buffer_put(&out, body);
	buffer_put_le64(&out, chunk_checksum(0, 0, buffer_slice(&out)));
	return buffer_slice(&out);
}

static void
open_shard(void *arg)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	assert_ok(disk_make_directory(&fixture.arena, FIXTURE_DIRECTORY));
	assert_ok(disk_replace_file(&fixture.arena, STEM ".manifest", *(struct slice *)arg));
	assert_ok(disk_replace_file(&fixture.arena, STEM "-2.sst", SLICE_LITERAL("MANTOSST")));
	struct error *error = fixture_open(&fixture);
	ASSERT(error == NULL || strstr(error->message, STEM) != NULL);
}

static void
check(struct arena *arena, struct slice bytes)
{
	struct manifest first;
	struct manifest second;
	struct error *error = manifest_decode(arena, STEM, bytes, &first);
	if (error != NULL) {
		ASSERT(error->os_error == EBADMSG && strstr(error->message, STEM) != NULL);
		return;
	}
	struct slice encoded = manifest_encode(arena, &first);
	ASSERT(manifest_decode(arena, STEM, encoded, &second) == NULL);
	ASSERT(slice_equal(encoded, manifest_encode(arena, &second)));
	simulate(1, 1, open_shard, &bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(arena_free) struct arena arena = {0};
	check(&arena, slice_of(data, size));
	check(&arena, seal(&arena, slice_of(data, size)));
	return 0;
}
